/* A pipelined connection to Redis, through hiredis, whose waits can be cancelled. */
#pragma once

#include "base/arena.h"
#include "base/context.h"

#include <hiredis/hiredis.h>

/* redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]/KEYS. All its text ends in NUL. */
struct redis_url {
    struct str user, password, host;
    struct str database; /* its digits; or empty */
    struct str keys;     /* as a prefix */
    struct str pattern; /* the same for SCAN, where a byte that was written as %XX is no wildcard */
    int port;
    struct str shown; /* the whole, without the password */
};

/* The text starts with the scheme, and ends in NUL. */
bool redis_url_parse(struct redis_url *url, struct arena *arena, struct str text, struct span at,
                     struct error *err);

/* A zeroed connection is safe to close. */
struct redis {
    redisContext *link;
    const struct context *context;
    const struct redis_url *url;
    redisReply *reply; /* the last, until the next is received */
    bool dropped;      /* the server has closed or reset the connection */
};

/* Connect, log in and select the database. A node of a cluster is refused. */
bool redis_connect(struct redis *redis, const struct context *context, const struct redis_url *url,
                   struct error *err);
void redis_close(struct redis *redis);

enum { REDIS_WORDS_MAX = 6 };

/* Queue a command. It is sent while replies are awaited. */
bool redis_send(struct redis *redis, const struct str *words, size_t count, struct error *err);
#define REDIS_SEND(redis, err, ...)                                                                \
    redis_send(redis, (struct str[]){ __VA_ARGS__ }, COUNT_OF(((struct str[]){ __VA_ARGS__ })), err)

/* Wait for the next reply, which may be of REDIS_REPLY_ERROR. NULL if the connection fails. */
const redisReply *redis_receive(struct redis *redis, struct error *err);

/* Fail because of a reply that is an error, or is not of the type that was due. */
bool redis_refused(const struct redis *redis, const redisReply *reply, struct error *err);

static inline struct str redis_text(const redisReply *reply)
{
    return (struct str){ reply->str ? reply->str : "", reply->str ? reply->len : 0 };
}

/* Whether it is an error with that code, such as WRONGTYPE. */
static inline bool redis_is_error(const redisReply *reply, const char *code)
{
    return reply->type == REDIS_REPLY_ERROR && str_starts_with(redis_text(reply), str_of(code));
}
