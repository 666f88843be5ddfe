#include "base/redact.h"

#include <strings.h>

/*
 * The first password in text, with the colon before it; or NULL bytes. One that was typed without
 * its percent escapes may hold a slash or an @, so it is taken to run to the last @ of the word.
 */
static struct str find_password(struct str text)
{
    const struct str scheme = STR("redis://");
    const char *end = text.bytes + text.len;

    for (const char *at = text.bytes; (size_t)(end - at) > scheme.len; at++) {
        if (strncasecmp(at, scheme.bytes, scheme.len))
            continue;

        const char *user = at + scheme.len, *stop = user;
        bool quoted = at > text.bytes && (at[-1] == '\'' || at[-1] == '"');

        while (stop < end && (quoted ? *stop != at[-1] && *stop != '\n' : !is_space(*stop)))
            stop++;

        const char *host = memrchr(user, '@', (size_t)(stop - user));
        const char *colon = host ? memchr(user, ':', (size_t)(host - user)) : NULL;

        if (colon)
            return str_between(colon, host);
    }
    return (struct str){ 0 };
}

/* What is left of text after a password; without the @, if no user stood before it. */
static struct str text_after(struct str text, struct str password)
{
    return str_between(password.bytes + password.len + (password.bytes[-1] == '/'),
                       text.bytes + text.len);
}

void redact(struct buf *out, struct str text)
{
    for (struct str password; (password = find_password(text)).bytes;) {
        buf_add_str(out, str_between(text.bytes, password.bytes));
        text = text_after(text, password);
    }
    buf_add_str(out, text);
}

void redact_in_place(char *text)
{
    for (struct str password; (password = find_password(str_of(text))).bytes;) {
        struct str rest = text_after(str_of(text), password);

        text += password.bytes - text;
        memmove(text, rest.bytes, rest.len + 1);
    }
}

void redact_with_stars(char *text, size_t len)
{
    const char *end = text + len;

    for (struct str password; (password = find_password(str_between(text, end))).bytes;) {
        text += password.bytes - text;
        memset(text + 1, '*', password.len - 1);
        text += password.len;
    }
}
