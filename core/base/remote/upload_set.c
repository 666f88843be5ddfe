#include "base/remote/upload_set.h"

/* These requests wait on the network, and not on processors. They also outlast a cancellation. */
static bool for_each(size_t count, parallel_task *run, void *arg, struct error *err)
{
    return parallel_for(&(struct context){ .threads = FETCHERS_MAX }, count, run, arg, err);
}

struct upload *upload_set_add(struct upload_set *set, struct context *context, const char *path,
                              struct error *err)
{
    struct upload **uploads =
        arena_grow(&set->arena, set->uploads, set->count, sizeof(struct upload *));

    if (!uploads) {
        error_memory(err);
        return NULL;
    }
    set->uploads = uploads;
    uploads[set->count] = upload_new(context, path, err);
    return uploads[set->count++];
}

static bool prepare(void *upload, struct error *err)
{
    return upload_prepare(upload, err);
}

bool upload_set_close(struct upload_set *set, struct error *err)
{
    struct background_task *task = &set->closing[set->count % COUNT_OF(set->closing)];

    return background_task_wait(task, err) &&
           background_task_start(task, prepare, set->uploads[set->count - 1], err);
}

static bool commit_one(void *uploads, size_t nth, UNUSED unsigned worker, struct error *err)
{
    return upload_commit(((struct upload **)uploads)[nth], err);
}

struct removal {
    struct s3 *s3;
    struct paths paths;
};

static bool remove_one(void *arg, size_t nth, UNUSED unsigned worker, struct error *err)
{
    const struct removal *removal = arg;
    struct s3_request request = {
        { NULL, removal->paths.items[nth], "DELETE", .outlasts_cancellation = true },
    };
    struct http_response response;
    bool ok = s3_send(removal->s3, &request, &response, err);

    buf_release(&response.body);
    return ok;
}

bool upload_set_commit(struct upload_set *set, struct context *context, struct paths removed,
                       struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(set->closing); i++)
        if (!background_task_wait(&set->closing[i], err))
            return false;

    struct remote *remote = remote_of(context, err);

    if (!remote || !context_check(context, err))
        return false;
    if (!for_each(set->count, commit_one, set->uploads, err))
        return error_hint(err, "some of the new files may be in place: save again");
    return for_each(removed.count, remove_one, &(struct removal){ &remote->s3, removed }, err) ||
           error_hint(err, "the new files are all in place, beside some of the old");
}

static bool free_one(void *uploads, size_t nth, UNUSED unsigned worker, UNUSED struct error *err)
{
    upload_free(((struct upload **)uploads)[nth]);
    return true;
}

void upload_set_release(struct upload_set *set)
{
    struct error ignored;

    for (size_t i = 0; i < COUNT_OF(set->closing); i++)
        background_task_wait(&set->closing[i], NULL);
    for_each(set->count, free_one, set->uploads, &ignored);
    arena_release(&set->arena);
    *set = (struct upload_set){ 0 };
}
