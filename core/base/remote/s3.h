/* S3's protocol: addresses, signed requests, errors and listings. */
#pragma once

#include "base/dict.h"
#include "base/remote/aws.h"
#include "base/remote/http.h"

#include <pthread.h>

#define S3_SCHEME "s3://"

static inline bool path_is_s3(const char *path)
{
    return str_starts_with(str_of(path), STR(S3_SCHEME));
}

/* What follows the bucket and its slash in s3://bucket/key. It may be empty. */
const char *s3_key_of(const char *path);

/* Any thread may send through it. The settings are read for its first request. */
struct s3 {
    struct http *http;
    pthread_mutex_t lock;
    struct arena arena;
    bool has_settings;
    struct aws_settings settings;
    struct dict regions;          /* of the buckets that have proved to be in another */
    atomic_bool abort_has_failed; /* of an upload, so that no more are tried */
};

void s3_release(struct s3 *s3);

struct s3_request {
    struct http_request
        http; /* with s3://bucket/key as its name, no URL, and at most two headers */
    /* In the order of their names, as the signature needs. One with a NULL value is left out. */
    struct s3_parameter {
        const char *name, *value;
    } query[5];
    bool is_for_bucket; /* and not for the key */
};

bool s3_send(struct s3 *s3, const struct s3_request *request, struct http_response *response,
             struct error *err);

/* The version is NULL for a folder, whose path ends in a slash. */
typedef bool s3_visitor(void *arg, const char *path, const struct http_version *version,
                        struct error *err);

/* Visit all whose path starts with a prefix. If shallow, what lies past a further slash is a
 * folder. */
bool s3_list(struct s3 *s3, const char *prefix, bool shallow, s3_visitor *visit, void *arg,
             struct error *err);
