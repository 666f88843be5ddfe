/* An object on S3 that is written in parts, and appears only on commit. */
#pragma once

#include "base/remote/remote.h"

struct upload;

struct upload *upload_new(struct context *context, const char *path, struct error *err);
bool upload_write(struct upload *upload, struct str bytes, struct error *err);

/* Send all that is left, so that the commit is one small request. This step may be left out. */
bool upload_prepare(struct upload *upload, struct error *err);
bool upload_commit(struct upload *upload, struct error *err);

/* Without a commit, the server is told to discard the parts. It is safe on NULL. */
void upload_free(struct upload *upload);
