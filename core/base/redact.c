#include "base/redact.h"

#include <strings.h>

#define DIGITS "0123456789"

struct url {
    struct str scheme;
    struct str rest; /* after :// */
};

struct secret {
    struct str text;
    struct str removed; /* if it leaves no star: with the punctuation that then has no purpose */
};

typedef bool secret_finder(const struct url *url, struct secret *secret);

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static struct str before_any(struct str text, const char *stops)
{
    size_t len = 0;

    while (len < text.len && !is_one_of(text.bytes[len], stops))
        len++;
    return (struct str){ text.bytes, len };
}

static bool scheme_ends_with(const struct url *url, const char *name)
{
    size_t len = strlen(name);

    return url->scheme.len >= len &&
           !strncasecmp(url->scheme.bytes + url->scheme.len - len, name, len);
}

/* The scheme is compared by its end, as a terse operator may stand right before it. */
static bool is_web(const struct url *url)
{
    return scheme_ends_with(url, "http") || scheme_ends_with(url, "https");
}

static bool is_redis(const struct url *url)
{
    return scheme_ends_with(url, "redis") || scheme_ends_with(url, "rediss");
}

/* In ni's addresses, such as zipentry://icons.zip:home@2x.png, a colon marks no password. */
static bool is_local(const struct url *url)
{
    return scheme_ends_with(url, "entry") ||
           str_in_list(url->scheme,
                       "file fileseek filepart pipe ls dir tar zip 7z rar ar xlsx xlsxsheet");
}

/* A shell's variable, such as $TOKEN or ${token}, is no secret: it keeps one out of the command. */
static bool is_variable(struct str text)
{
    if (str_starts_with(text, STR("${")))
        return before_any(text, "}").len + 1 == text.len;
    if (text.len < 2 || text.bytes[0] != '$' || is_digit(text.bytes[1]))
        return false;
    for (size_t i = 1; i < text.len; i++)
        if (!is_one_of(text.bytes[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS))
            return false;
    return true;
}

static bool is_host_and_port(struct str text)
{
    const char *colon = memrchr(text.bytes, ':', text.len), *end = text.bytes + text.len;

    if (!colon || (text.bytes[0] == '[' && end[-1] == ']'))
        return true;

    struct str port = str_between(colon + 1, end);

    for (size_t i = 0; i < port.len; i++)
        if (!is_digit(port.bytes[i]))
            return is_variable(port);
    return colon > text.bytes && port.len;
}

static bool ends_within_password(struct str start)
{
    return before_any(start, "@").len == start.len && !is_host_and_port(before_any(start, "/?#"));
}

/*
 * A URL ends at a blank outside quotes, or at a quote that closes around it. Within a password, or
 * where a value starts, a quote is part of the word instead, as in redis://:'a b'@host.
 */
static struct str cut_url(struct str text, char quote)
{
    size_t at = 0;

    for (; at < text.len && text.bytes[at] != '\n'; at++) {
        struct str start = { text.bytes, at };
        char byte = text.bytes[at];

        if (byte == '\\' && at + 1 < text.len) {
            at++;
        } else if (quote && byte == quote) {
            if (!ends_within_password(start))
                break;
            quote = '\0';
        } else if (!quote && is_one_of(byte, "'\"")) {
            if (at && !is_one_of(text.bytes[at - 1], "?=&") && !ends_within_password(start))
                break;
            quote = byte;
        } else if (!quote && is_space(byte)) {
            break;
        }
    }
    return (struct str){ text.bytes, at };
}

static bool find_url(struct str text, struct url *url)
{
    const char *end = text.bytes + text.len;

    for (const char *at = text.bytes; (at = memmem(at, (size_t)(end - at), "://", 3)); at += 3) {
        const char *start = at;

        while (start > text.bytes && (is_letter(start[-1]) || is_one_of(start[-1], DIGITS "+:")))
            start--;

        bool quoted = start > text.bytes && is_one_of(start[-1], "'\"`");

        url->scheme = str_between(start, at);
        if (url->scheme.len && !is_local(url)) {
            url->rest = cut_url(str_between(at + 3, end), quoted ? start[-1] : '\0');
            return true;
        }
    }
    return false;
}

/*
 * Find the user and password before the host, without the @. They are empty where there are none.
 */
static struct str find_credentials(const struct url *url)
{
    struct str rest = url->rest, authority = before_any(rest, is_redis(url) ? "/" : "/?#");
    const char *at = memrchr(authority.bytes, '@', authority.len);

    /* A path may hold an @. So may what follows a password whose / or ? was not escaped. */
    if (!at && !is_host_and_port(authority))
        at = memrchr(rest.bytes, '@', rest.len);
    /* A user's name never starts with a character that would start a regular expression for one. */
    if (!at || is_one_of(rest.bytes[0], "([.\\"))
        at = rest.bytes;
    return str_between(rest.bytes, at);
}

static bool find_password(const struct url *url, struct secret *secret)
{
    struct str credentials = find_credentials(url), user = before_any(credentials, ":");
    struct str password = str_after(credentials, min_size(user.len + 1, credentials.len));

    /* A lone name, with no colon, is the password for Redis, and a token on the web. */
    if (!password.len && (is_web(url) || (is_redis(url) && user.len == credentials.len)))
        password = user;
    if (!password.len || is_variable(password) || before_any(user, " ").len < user.len)
        return false;
    /* A quote that closes only after the @ must stay open. */
    if (is_one_of(password.bytes[0], "'\"") &&
        !memchr(password.bytes + 1, password.bytes[0], password.len - 1))
        password = str_after(password, 1);
    *secret = (struct secret){ password };
    if (is_redis(url))
        secret->removed = password.bytes > credentials.bytes + is_one_of(*credentials.bytes, ":")
                              ? password
                              : (struct str){ credentials.bytes, credentials.len + 1 };
    return password.len;
}

static bool find_query(const struct url *url, struct secret *secret)
{
    struct str place = str_after(url->rest, find_credentials(url).len);
    struct str query = str_after(place, min_size(before_any(place, "?#").len + 1, place.len));

    /* What closes a bracket or a clause around the URL is not part of it. */
    while (query.len && is_one_of(query.bytes[query.len - 1], "]),:;."))
        query.len--;
    *secret = (struct secret){ query };
    /* Only the web has queries. In other schemes a ? may be a glob's wildcard. */
    return query.len && (is_web(url) || memchr(query.bytes, '=', query.len));
}

static bool find_password_parameter(const struct url *url, struct secret *secret)
{
    static const char *const names[] = { "password=", "passwd=", "pwd=", "sslpassword=" };

    for (struct str rest = url->rest; rest.len;) {
        rest = str_after(rest, min_size(before_any(rest, "?&;").len + 1, rest.len));
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            size_t len = strlen(names[i]);

            if (rest.len > len && !strncasecmp(rest.bytes, names[i], len)) {
                *secret = (struct secret){ before_any(str_after(rest, len), "&") };
                return secret->text.len && !is_variable(secret->text);
            }
        }
    }
    return false;
}

static bool find_secret(struct str text, secret_finder *find, struct secret *secret)
{
    const char *end = text.bytes + text.len;

    for (struct url url; text.len && find_url(text, &url); text = str_between(url.rest.bytes, end))
        if (find(&url, secret))
            return true;
    return false;
}

static secret_finder *const finders[] = { find_password, find_password_parameter, find_query };

enum { STORED = 2, SHOWN = 3 }; /* how many of the finders apply */

/* Remove the secrets in place, as the text only shrinks, and give its new length. */
static size_t cut_secrets(char *text, size_t len, size_t finder_count)
{
    for (size_t i = 0; i < finder_count; i++) {
        struct secret secret;

        for (char *at = text; find_secret(str_between(at, text + len), finders[i], &secret);) {
            struct str cut = secret.removed.len ? secret.removed : secret.text;
            const char *after = cut.bytes + cut.len;

            at = text + (cut.bytes - text);
            if (!secret.removed.len)
                *at++ = '*';
            memmove(at, after, (size_t)(text + len - after));
            len -= (size_t)(after - at);
        }
    }
    return len;
}

static void append_without_secrets(struct buf *out, struct str text, size_t finder_count)
{
    size_t start = out->len;

    buf_add_str(out, text);
    if (text.len && !out->failed)
        out->len = start + cut_secrets(out->bytes + start, text.len, finder_count);
}

void redact(struct buf *out, struct str text)
{
    append_without_secrets(out, text, STORED);
}

void redact_shown(struct buf *out, struct str text)
{
    append_without_secrets(out, text, SHOWN);
}

void redact_in_place(char *text)
{
    text[cut_secrets(text, strlen(text), STORED)] = '\0';
}

static bool has_password(struct str text, bool only_star)
{
    const char *end = text.bytes + text.len;
    struct secret secret;

    for (size_t i = 0; i < STORED; i++)
        for (const char *at = text.bytes; find_secret(str_between(at, end), finders[i], &secret);
             at = secret.text.bytes)
            if (!only_star || str_is(secret.text, "*"))
                return true;
    return false;
}

bool redact_finds_password(struct str text)
{
    return has_password(text, false);
}

bool redact_left_star(struct str text)
{
    return has_password(text, true);
}

void redact_with_stars(char *text, size_t len)
{
    struct secret secret;

    for (size_t i = 0; i < SHOWN; i++) {
        for (char *at = text; find_secret(str_between(at, text + len), finders[i], &secret);) {
            at = text + (secret.text.bytes - text);
            memset(at, '*', secret.text.len);
        }
    }
}
