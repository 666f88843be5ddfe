/* Compression. Every format here may be a row of members, so chunks compress in parallel. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { CODEC_MAGIC_MAX = 10, CODEC_DEFAULT_LEVEL = -1 };

struct codec {
    const char *name, *extension;
    bool (*has_magic)(struct str head);
    void *(*decoder_new)(void);
    /* Consume from *in, and add at most room bytes to *made. *whole: a member has just ended. */
    bool (*decode)(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                   bool *whole);
    void (*decoder_free)(void *decoder);
    /* Append in to out as one member. False where memory runs out. */
    bool (*encode)(struct str in, int level, struct buf *out);
};

/* Each gives NULL for plain data. */

const struct codec *codec_detect(struct str head);
const struct codec *codec_for_path(const char *path);
const struct codec *codec_named(const char *name); /* gzip, zstd, xz, bzip2 or lz4 */

/* Whether more bytes could yet turn head into the magic of a codec. */
bool codec_undecided(struct str head);
