#include "io/redis/client.h"

#include "base/number.h"
#include "base/percent.h"
#include "base/redact.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define PASSWORD_VARIABLE "WEIR_REDIS_PASSWORD"
#define SCHEME "redis://"
#define DIGITS "0123456789"

enum { DEFAULT_PORT = 6379, POLL_MILLISECONDS = 50, SILENCE_SECONDS = 60 };

/* URLs */

/* Cut text at a byte in it: give what is before, and leave what is after. */
static struct str take_until(struct str *text, const char *byte)
{
    struct str before = byte ? str_between(text->bytes, byte) : *text;

    *text = str_after(*text, before.len + (byte != NULL));
    return before;
}

/* Other clients take ?NAME=VALUE for options. Here it would be a wildcard, and match nothing. */
static bool has_options(const char *url)
{
    for (const char *mark = url; (mark = strchr(mark, '?')); mark++) {
        const char *end = mark + 1;

        while (is_word_byte(*end))
            end++;
        if (mark[-1] != '\\' && end > mark + 1 && *end == '=')
            return true;
    }
    return false;
}

static bool parse_address(struct redis_url *url, struct str address)
{
    const char *colon =
        str_ends_with(address, STR("]")) ? NULL : memrchr(address.bytes, ':', address.len);

    url->host = take_until(&address, colon);
    if (str_starts_with(url->host, STR("[")) && str_ends_with(url->host, STR("]")))
        url->host = (struct str){ url->host.bytes + 1, url->host.len - 2 };
    else if (memchr(url->host.bytes, ':', url->host.len))
        return false;
    url->port = DEFAULT_PORT;
    if (colon)
        url->port = address.len && address.len <= 5 && strspn(address.bytes, DIGITS) == address.len
                        ? (int)number_read(address).integer
                        : 0;
    return url->host.len && url->port > 0 && url->port <= UINT16_MAX;
}

bool redis_url_parse(struct redis_url *url, struct arena *arena, struct str text, struct span at,
                     struct error *err)
{
    struct str path = str_after(text, strlen(SCHEME));
    struct str address = take_until(&path, memchr(path.bytes, '/', path.len));
    const char *sign = memrchr(address.bytes, '@', address.len);
    struct str password = sign ? take_until(&address, sign) : STR("");
    const char *colon = memchr(password.bytes, ':', password.len);
    size_t digits = strspn(path.bytes, DIGITS);
    char *shown = (char *)arena_str(arena, text).bytes;

    if (!str_starts_with(text, STR(SCHEME)))
        return error_spell(err, at, "weir cannot reach Redis over TLS") ||
               error_hint(err, "run a tunnel such as stunnel, and give its address with redis://");
    if (has_options(address.bytes))
        return error_spell(err, at, "a Redis URL takes no options") ||
               error_hint(err, "write redis://HOST/DATABASE/KEYS, with %%3F for a ? in a key");
    if (!parse_address(url, address))
        return error_spell(err, at,
                           "expected a host and a port, as in redis://localhost:6379/KEYS") ||
               error_hint(err, "in a password, write / as %%2F and @ as %%40");
    if (digits && digits == path.len)
        return error_spell(err, at, "%.*s could be a database or a key", STR_ARG(path)) ||
               error_hint(err, "write /%.*s/KEYS for the database, or /0/%.*s for the key",
                          STR_ARG(path), STR_ARG(path));
    url->user = percent_decode(arena, colon ? take_until(&password, colon) : STR(""), "");
    url->password = percent_decode(arena, password, "");
    url->host = arena_str(arena, url->host);
    url->database = arena_str(arena, digits && path.bytes[digits] == '/'
                                         ? take_until(&path, path.bytes + digits)
                                         : STR(""));
    url->keys = percent_decode(arena, path, "");
    url->pattern = percent_decode(arena, path.len ? path : STR("*"), "*?[]\\");
    if (!shown || !url->user.bytes || !url->password.bytes || !url->host.bytes ||
        !url->database.bytes || !url->keys.bytes || !url->pattern.bytes)
        return error_memory(err);
    redact_in_place(shown);
    url->shown = str_of(shown);
    return true;
}

/* Connections */

bool redis_send(struct redis *redis, const struct str *words, size_t count, struct error *err)
{
    const char *bytes[REDIS_WORDS_MAX];
    size_t lens[REDIS_WORDS_MAX];

    for (size_t i = 0; i < count; i++) {
        bytes[i] = words[i].bytes;
        lens[i] = words[i].len;
    }
    return redisAppendCommandArgv(redis->link, (int)count, bytes, lens) == REDIS_OK ||
           error_memory(err);
}

static bool lost(const struct redis *redis, const char *why, struct error *err)
{
    /* Connecting is not awaited, so its failure comes in place of the first reply. */
    return error_failed(err, "%s Redis at %s:%d: %s",
                        redis->reply ? "lost the connection to" : "cannot connect to",
                        redis->url->host.bytes, redis->url->port, why);
}

static bool hung_up(struct redis *redis, struct error *err)
{
    redis->dropped = true;
    return lost(redis, redis->link->errstr, err);
}

/* Send what the socket will take, and read what has come. */
static bool exchange(struct redis *redis, struct error *err)
{
    redisContext *link = redis->link;

    for (unsigned waited = 0; waited < SILENCE_SECONDS * 1000; waited += POLL_MILLISECONDS) {
        int sent;

        if (!context_check(redis->context, err))
            return false;
        if (redisBufferWrite(link, &sent) != REDIS_OK)
            return hung_up(redis, err);

        struct pollfd socket = { link->fd, POLLIN | (sent ? 0 : POLLOUT) };
        int ready = poll(&socket, 1, POLL_MILLISECONDS);

        if (ready < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for Redis");
        if (ready > 0)
            return redisBufferRead(link) == REDIS_OK || hung_up(redis, err);
    }
    return lost(redis, "no answer for a minute", err);
}

const redisReply *redis_receive(struct redis *redis, struct error *err)
{
    void *reply = NULL;

    do {
        if (redisGetReplyFromReader(redis->link, &reply) != REDIS_OK) {
            lost(redis, "its answer is not in Redis's protocol", err);
            return NULL;
        }
    } while (!reply && exchange(redis, err));
    if (!reply)
        return NULL;
    if (redis->reply)
        freeReplyObject(redis->reply);
    redis->reply = reply;
    return reply;
}

bool redis_refused(const struct redis *redis, const redisReply *reply, struct error *err)
{
    const struct redis_url *url = redis->url;

    if (reply->type != REDIS_REPLY_ERROR)
        return error_failed(err, "Redis at %s:%d gave an answer of the wrong kind", url->host.bytes,
                            url->port);
    return error_failed(err, "Redis at %s:%d answered: %.*s", url->host.bytes, url->port,
                        STR_ARG(redis_text(reply)));
}

static bool log_in(struct redis *redis, struct error *err)
{
    const struct redis_url *url = redis->url;
    const char *variable = getenv(PASSWORD_VARIABLE);
    struct str password = url->password.len || !variable ? url->password : str_of(variable);

    if (!password.len && !url->user.len)
        return error_failed(err, "Redis at %s:%d wants a password", url->host.bytes, url->port) ||
               error_hint(err, "set " PASSWORD_VARIABLE ", or write redis://:PASSWORD@HOST");

    bool sent = url->user.len ? REDIS_SEND(redis, err, STR("AUTH"), url->user, password)
                              : REDIS_SEND(redis, err, STR("AUTH"), password);
    const redisReply *reply = sent ? redis_receive(redis, err) : NULL;

    /* The server's own words are not shown, as they may quote the command. */
    if (reply && reply->type == REDIS_REPLY_ERROR)
        return error_failed(err, "Redis at %s:%d refused the password", url->host.bytes,
                            url->port) ||
               error_hint(err, "it comes from the URL, or else from " PASSWORD_VARIABLE);
    return reply;
}

/*
 * PING comes first, so that a password goes only to a server that asks for one, and so that a
 * server that turns every client away, as at maxclients, can say why.
 */
static bool greet(struct redis *redis, struct error *err)
{
    const struct redis_url *url = redis->url;
    const redisReply *reply =
        REDIS_SEND(redis, err, STR("PING")) ? redis_receive(redis, err) : NULL;

    if (!reply)
        return false;
    if (redis_is_error(reply, "NOAUTH"))
        return log_in(redis, err);
    if (reply->type == REDIS_REPLY_ERROR && !redis_is_error(reply, "NOPERM"))
        return redis_refused(redis, reply, err);
    if (url->user.len)
        return log_in(redis, err);
    if (url->password.len)
        return error_failed(err, "Redis at %s:%d has no password", url->host.bytes, url->port) ||
               error_hint(err,
                          "leave it out of the URL, or name its user: redis://USER:PASSWORD@HOST");
    return true;
}

/*
 * Whether a reply to HELLO, which lists names and values, or to INFO comes from a cluster's node.
 */
static bool tells_of_cluster(const redisReply *reply)
{
    for (size_t i = 0; reply->type == REDIS_REPLY_ARRAY && i + 1 < reply->elements; i += 2)
        if (str_is(redis_text(reply->element[i]), "mode"))
            return str_is(redis_text(reply->element[i + 1]), "cluster");
    return reply->type == REDIS_REPLY_STRING && strstr(reply->str, "cluster_enabled:1");
}

/*
 * A node of a cluster scans only its own keys, and gives no sign that there are more. It is asked
 * twice, as servers before Redis 6 lack HELLO, and access rules often deny INFO.
 */
static bool check_alone(struct redis *redis, struct error *err)
{
    if (!REDIS_SEND(redis, err, STR("HELLO"), STR("2")) ||
        !REDIS_SEND(redis, err, STR("INFO"), STR("cluster")))
        return false;
    for (int asked = 2; asked; asked--) {
        const redisReply *reply = redis_receive(redis, err);

        if (!reply)
            return false;
        if (tells_of_cluster(reply))
            return error_failed(
                err, "Redis at %s:%d is a node of a Redis Cluster, which weir does not support",
                redis->url->host.bytes, redis->url->port);
    }
    return true;
}

bool redis_connect(struct redis *redis, const struct context *context, const struct redis_url *url,
                   struct error *err)
{
    *redis = (struct redis){ redisConnectNonBlock(url->host.bytes, url->port), context, url };
    if (!redis->link)
        return error_memory(err);
    if (redis->link->err)
        return lost(redis, redis->link->errstr, err);
    if (!greet(redis, err) || !check_alone(redis, err))
        return false;
    if (!url->database.len)
        return true;

    const redisReply *reply =
        REDIS_SEND(redis, err, STR("SELECT"), url->database) ? redis_receive(redis, err) : NULL;

    if (reply && reply->type == REDIS_REPLY_ERROR)
        return redis_refused(redis, reply, err) ||
               error_hint(err, "if %s/ is part of the keys, write /0/ before it",
                          url->database.bytes);
    return reply;
}

void redis_close(struct redis *redis)
{
    if (redis->reply)
        freeReplyObject(redis->reply);
    if (redis->link)
        redisFree(redis->link);
    *redis = (struct redis){ 0 };
}
