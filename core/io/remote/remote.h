/* URLs and S3, as sources. */
#pragma once

#include "base/remote/remote.h"
#include "plan/bind.h"

/* url.c */

bool is_url(struct str word); /* http or https */

static inline bool is_remote(struct str word)
{
    return is_url(word) || str_starts_with(word, STR(S3_SCHEME));
}

/* Without its password, query and fragment; NULL where memory runs out. */
const char *url_for_display(struct arena *arena, const char *url);

/* Append the bytes at a URL, decompressed. */
bool bind_url(struct binder *binder, const char *url);

/* If its server gives ranges, make a URL an object by that name, to be read as a file is. */
bool url_try_ranges(struct binder *binder, const char *url, const char *name, bool *has_ranges);

/* expand.c */

/* The statement's dealings with servers; NULL, with the error set, if it may have none now. */
struct remote *binder_remote(struct binder *binder);

/*
 * Add the objects that an s3:// key, folder or glob stands for, in the order that files would have.
 * Below a folder, hidden ones are left out. It is an error if that leaves none.
 */
bool s3_expand(struct remote *remote, struct paths *paths, struct arena *arena, const char *pattern,
               struct error *err);

/* Add the objects that a glob matches, if any, and nothing below the folders that it matches. */
bool s3_glob(struct remote *remote, struct paths *paths, struct arena *arena, const char *glob,
             struct error *err);
