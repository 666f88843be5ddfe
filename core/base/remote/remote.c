#include "base/remote/remote.h"

#include <stdlib.h>

static void remote_free(struct remote *remote)
{
    extents_release(&remote->cache);
    for (struct object *object = remote->objects; object; object = object->older)
        free(object->extents.items);
    dict_release(&remote->names, NULL);
    s3_release(&remote->s3);
    http_free(remote->http);
    arena_release(&remote->arena);
    free(remote);
}

struct remote *remote_of(struct context *context, struct error *err)
{
    struct remote *first = context->remote;

    if (first)
        return first;

    struct http *http = http_new(context, err);
    struct remote *remote = http ? malloc(sizeof *remote) : NULL;

    if (!remote) {
        if (http)
            error_memory(err);
        http_free(http);
        return NULL;
    }
    *remote = (struct remote){ http,
                               { http, PTHREAD_MUTEX_INITIALIZER },
                               { context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                 PTHREAD_COND_INITIALIZER },
                               PTHREAD_MUTEX_INITIALIZER };
    if (atomic_compare_exchange_strong(&context->remote, &first, remote))
        return remote;
    remote_free(remote); /* another thread was quicker */
    return first;
}

void remote_release(struct context *context)
{
    if (context->remote)
        remote_free(context->remote);
    context->remote = NULL;
}

/* Objects */

struct object *object_named(const struct context *context, const char *name)
{
    struct remote *remote = context->remote;

    if (!remote)
        return NULL;
    pthread_mutex_lock(&remote->lock);

    struct object *object = dict_get(&remote->names, name);

    pthread_mutex_unlock(&remote->lock);
    return object;
}

/* Call this with the lock held. */
static struct object *add_object(struct remote *remote, const char *name, const char *url,
                                 struct http_version version)
{
    struct object *object = ARENA_NEW(&remote->arena, struct object);
    const char *own_name = arena_str(&remote->arena, str_of(name)).bytes;
    const char *own_url = url ? arena_str(&remote->arena, str_of(url)).bytes : NULL;

    if (!object || !own_name || (url && !own_url))
        return NULL;
    *object = (struct object){ remote, own_name, own_url, version, .older = remote->objects };
    remote->objects = object;
    return object;
}

struct object *object_new(struct remote *remote, const char *name, const char *url,
                          struct http_version version)
{
    pthread_mutex_lock(&remote->lock);

    struct object *object = add_object(remote, name, url, version);

    pthread_mutex_unlock(&remote->lock);
    return object;
}

struct object *object_enter(struct remote *remote, const char *name, const char *url,
                            struct http_version version)
{
    pthread_mutex_lock(&remote->lock);

    struct object *object = dict_get(&remote->names, name);

    if (!object || object->version.size != version.size || object->version.etag != version.etag) {
        object = add_object(remote, name, url, version);
        if (object && !dict_put(&remote->names, name, object))
            object = NULL;
    }
    pthread_mutex_unlock(&remote->lock);
    return object;
}

static bool get_range(struct remote *remote, struct http_request request,
                      struct http_response *response, struct error *err)
{
    request.follows_redirects = request.url;

    bool ok = request.url ? http_send(remote->http, &request, response, err)
                          : s3_send(&remote->s3, &(struct s3_request){ request }, response, err);

    buf_release(&response->body);
    return ok;
}

struct probe {
    struct buf head;
    bool needs_ranges, lacks_ranges;
};

/* A URL that has no ranges may be a live stream, so none of it is awaited. */
static bool take_head(void *arg, const struct http_response *response, struct str bytes,
                      struct error *err)
{
    struct probe *probe = arg;

    probe->lacks_ranges = probe->needs_ranges && (!response->is_range || *response->encoding ||
                                                  response->version.size == HTTP_UNKNOWN);
    return !probe->lacks_ranges && http_collect(&probe->head, response, bytes, err);
}

static bool enter_probed(struct remote *remote, const char *name, const char *url,
                         struct http_version version, struct buf *head, struct error *err)
{
    if (version.size == HTTP_UNKNOWN)
        return error_failed(err, "the server does not report the size of %s", name);

    struct object *object = object_enter(remote, name, url, version);

    if (!object)
        return error_memory(err);
    extents_keep_head(object, head);
    return true;
}

bool object_probe(struct remote *remote, const char *name, const char *url, long *status,
                  struct error *err)
{
    struct probe probe = { .needs_ranges = url };
    struct http_request request = { url, name, .sink = take_head, &probe, .to = EXTENT_BYTES_MIN };
    struct http_response response;
    struct error failure = { 0 };
    bool ok = get_range(remote, request, &response, &failure) &&
              enter_probed(remote, name, url, response.version, &probe.head, &failure);

    *status = response.status;
    buf_release(&probe.head);
    if (!ok && !probe.lacks_ranges)
        *err = failure;
    return ok || probe.lacks_ranges;
}

bool object_fetch(const struct object *object, uint64_t offset, size_t len, struct buf *into,
                  const atomic_bool *stop, struct error *err)
{
    struct http_request request = {
        object->url,    object->name,       .sink = http_collect, into,
        .from = offset, .to = offset + len, &object->version,     .stop = stop,
    };
    struct http_response response;

    return (buf_reserve(into, len) || error_memory(err)) &&
           get_range(object->remote, request, &response, err);
}
