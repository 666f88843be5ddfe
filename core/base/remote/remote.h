/*
 * Objects on servers, which stand in for files. Binding finds an object and gives it a name; from
 * then on, input_open knows that name. All of it lasts for one statement, in its context.
 */
#pragma once

#include "base/remote/extents.h"
#include "base/remote/s3.h"

struct object {
    struct remote *remote;
    const char *name; /* s3://bucket/key, or a URL without its secrets */
    const char *url;  /* NULL on S3 */
    struct http_version version;
    struct extent_list extents;
    struct object *older;
};

struct remote {
    struct http *http;
    struct s3 s3;
    struct extent_cache cache;
    pthread_mutex_t lock;
    struct arena arena;
    struct dict names;      /* each to its object */
    struct object *objects; /* the newest of all, named or not */
};

struct remote *remote_of(struct context *context, struct error *err); /* made on first use */
void remote_release(struct context *context);

/* The object that has been given a name; or NULL, as for any file. */
struct object *object_named(const struct context *context, const char *name);

/* An object that is read through its pointer only. NULL where memory runs out. */
struct object *object_new(struct remote *remote, const char *name, const char *url,
                          struct http_version version);

/* The same, but named. A name keeps its object, and the bytes of that, if nothing has changed. */
struct object *object_enter(struct remote *remote, const char *name, const char *url,
                            struct http_version version);

/*
 * Fetch the first bytes of an object, to learn its version, and enter it. *status is the server's.
 * A URL is entered only if it can be read in ranges.
 */
bool object_probe(struct remote *remote, const char *name, const char *url, long *status,
                  struct error *err);

/* Append some bytes, from the server. It is an error if the object has changed. */
bool object_fetch(const struct object *object, uint64_t offset, size_t len, struct buf *into,
                  const atomic_bool *stop, struct error *err);
