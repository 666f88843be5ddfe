/*
 * The HTTP client, on libcurl, which is loaded on first use. It keeps its connections, gives up on
 * a silent server, and retries what may be a passing fault. Any thread may send through it.
 */
#pragma once

#include "base/buf.h"
#include "base/context.h"

#define HTTP_UNKNOWN UINT64_MAX

/* What tells one state of a resource from the next. The validators are hashed, and 0 if absent. */
struct http_version {
    uint64_t size; /* or HTTP_UNKNOWN */
    uint64_t etag, modified;
};

uint64_t http_hash_etag(struct str etag);

struct http_response {
    long status; /* 0 if there was no answer */
    struct http_version version;
    uint64_t offset;     /* of the body within the resource */
    bool is_range;       /* it has a Content-Range, which some servers send with the status 200 */
    bool is_resumable;   /* it has a strong ETag, and is not encoded for this transfer */
    bool accepts_ranges; /* so the server says */
    unsigned retry_after;
    char etag[128], encoding[16], region[32];
    struct buf body; /* unless a sink took it. The caller releases it. */
};

struct http_request {
    const char *url;
    const char *name;   /* for messages: it holds no secret */
    const char *method; /* NULL for GET */
    const char *headers[6];
    struct str body;

    /* A GET gives each byte from `from` up to `to` to the sink once, however often it is retried.
     */
    bool (*sink)(void *arg, const struct http_response *response, struct str bytes,
                 struct error *err);
    void *arg;
    uint64_t from, to;                  /* `to` may lie past the end, and is 0 for all of it */
    const struct http_version *version; /* that it must still have; or NULL */

    bool follows_redirects;
    const char *signature, *key_id, *secret; /* as CURLOPT_AWS_SIGV4 takes them; or NULL */
    const char *certificates;                /* a file of those to trust; or NULL */
    const atomic_bool *stop;                 /* ends it as cancellation does; or NULL */
    bool is_brief;                           /* it has one attempt, and a few seconds of silence */
    bool outlasts_cancellation;              /* which only makes it brief */
};

struct http;

struct http *http_new(struct context *context, struct error *err);
void http_free(struct http *http);

/* Any answer but success is a failure too, which the response then describes. */
bool http_send(struct http *http, const struct http_request *request,
               struct http_response *response, struct error *err);

/* A sink that appends to the struct buf at `arg`. */
bool http_collect(void *arg, const struct http_response *response, struct str bytes,
                  struct error *err);
