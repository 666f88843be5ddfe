/*
 * Many objects on S3, of which none appears until the bytes of all have arrived. S3 has no
 * transactions, so the commit is then a small request for each.
 */
#pragma once

#include "base/os/parallel.h"
#include "base/paths.h"
#include "base/remote/upload.h"

/* Zeroed, it is safe to release. */
struct upload_set {
    struct arena arena;
    struct upload **uploads;
    size_t count;
    struct background_task closing[8]; /* the latest */
};

/* Start an object; or give NULL. */
struct upload *upload_set_add(struct upload_set *set, struct context *context, const char *path,
                              struct error *err);

/* The latest object has been written. The rest of it is sent in the background. */
bool upload_set_close(struct upload_set *set, struct error *err);

/* Make the objects appear, and then delete those others. */
bool upload_set_commit(struct upload_set *set, struct context *context, struct paths removed,
                       struct error *err);

void upload_set_release(struct upload_set *set);
