#include "base/redact.h"

#include <strings.h>

/* The rest of the first Redis URL in text, after its scheme; or NULL bytes. */
static struct str find_url(struct str text)
{
    const char *end = text.bytes + text.len;

    for (const char *at = text.bytes; (at = memmem(at, (size_t)(end - at), "://", 3)); at += 3) {
        size_t before = (size_t)(at - text.bytes);
        size_t scheme = strlen(
            before && (at[-1] | 0x20) == 's' && before > 1 && (at[-2] | 0x20) == 's' ? "rediss"
                                                                                     : "redis");

        if (before < scheme || strncasecmp(at - scheme, "rediss", scheme))
            continue;

        char quote = before > scheme ? *(at - scheme - 1) : '\0';
        bool quoted = quote == '\'' || quote == '"';
        const char *stop = at + 3;

        while (stop < end && (quoted ? *stop != quote && *stop != '\n' : !is_space(*stop)))
            stop++;
        return str_between(at + 3, stop);
    }
    return (struct str){ 0 };
}

static bool is_host_and_port(struct str text)
{
    const char *colon = memrchr(text.bytes, ':', text.len), *end = text.bytes + text.len;

    if (!colon || end[-1] == ']')
        return true;
    for (const char *at = colon + 1; at < end; at++)
        if (!is_digit(*at))
            return false;
    return colon > text.bytes;
}

/* What stands before the host, without its @; or NULL bytes. */
static struct str find_credentials(struct str url)
{
    const char *slash = memchr(url.bytes, '/', url.len);
    struct str authority = slash ? str_between(url.bytes, slash) : url;
    const char *at = memrchr(authority.bytes, '@', authority.len);

    /* A key may hold an @. So may what follows a password with a slash that was not escaped. */
    if (!at && !is_host_and_port(authority))
        at = memrchr(url.bytes, '@', url.len);
    return at ? str_between(url.bytes, at) : (struct str){ 0 };
}

struct secret {
    struct str password;
    struct str removed; /* with the punctuation that would be left with no purpose */
};

static bool find_secret(struct str text, struct secret *secret)
{
    const char *end = text.bytes + text.len;

    for (struct str url; (url = find_url(text)).bytes; text = str_between(url.bytes, end)) {
        struct str credentials = find_credentials(url);

        if (!credentials.len)
            continue;

        const char *colon = memchr(credentials.bytes, ':', credentials.len);

        secret->password =
            colon ? str_after(credentials, (size_t)(colon + 1 - url.bytes)) : credentials;
        secret->removed = colon && colon > url.bytes
                              ? secret->password
                              : (struct str){ url.bytes, credentials.len + 1 };
        if (secret->password.len)
            return true;
    }
    return false;
}

void redact(struct buf *out, struct str text)
{
    for (struct secret secret; text.len && find_secret(text, &secret);) {
        buf_add_str(out, str_between(text.bytes, secret.removed.bytes));
        text = str_between(secret.removed.bytes + secret.removed.len, text.bytes + text.len);
    }
    buf_add_str(out, text);
}

void redact_in_place(char *text)
{
    for (struct secret secret; find_secret(str_of(text), &secret);) {
        text += secret.removed.bytes - text;
        memmove(text, text + secret.removed.len, strlen(text + secret.removed.len) + 1);
    }
}

void redact_with_stars(char *text, size_t len)
{
    const char *end = text + len;

    for (struct secret secret; text < end && find_secret(str_between(text, end), &secret);) {
        text += secret.password.bytes - text;
        text = (char *)memset(text, '*', secret.password.len) + secret.password.len;
    }
}
