/* Text in another encoding to UTF-8, a block at a time. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <iconv.h>

/* A zeroed recoder is safe to release. */
struct recoder {
    const char *encoding;
    iconv_t converter;
    struct buf rest; /* the start of a character that has not ended yet */
};

bool recoder_open(struct recoder *recoder, const char *encoding, struct error *err);

/* Append to out. After the last bytes of a file, the recoder is ready for another. */
bool recoder_add(struct recoder *recoder, struct str bytes, bool last, const char *path,
                 struct buf *out, struct error *err);
void recoder_release(struct recoder *recoder);
