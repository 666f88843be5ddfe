/*
 * Compression. A file of each format here may be a sequence of independent members, so chunks are
 * compressed in parallel.
 */
#pragma once

#include "base/buf.h"
#include "base/context.h"

enum { CODEC_MAGIC_MAX = 10, CODEC_DEFAULT_LEVEL = -1 };

enum decoded {
    DECODED_SOME,
    DECODED_MEMBER,
    DECODED_DAMAGE,
    DECODED_NO_MEMORY,
    DECODED_OVER_BUDGET, /* the data asks for a larger window than the memory budget */
};

/* One call of a decoder, which moves `in` and `out` past what it has used and made. */
struct transfer {
    struct str in;
    char *out;
    size_t room;
    bool starts; /* a member: the last call, if there was one, gave DECODED_MEMBER */
    bool last;   /* no input follows this */
};

struct codec {
    const char *name, *extension;
    bool (*has_magic)(struct str head);
    void *(*decoder_new)(const struct context *context);
    enum decoded (*decode)(void *decoder, struct transfer *transfer);
    void (*decoder_free)(void *decoder);
    /* Append in to out as one member, with a checksum. False where memory runs out. */
    bool (*encode)(struct str in, int level, struct buf *out);
};

/* Each gives NULL for plain data. */

const struct codec *codec_detect(struct str head);
const struct codec *codec_for_path(const char *path);
const struct codec *codec_named(const char *name); /* gzip, zstd, xz, bzip2 or lz4 */

/* Whether more bytes could yet turn head into the magic of a codec. */
bool codec_undecided(struct str head);
