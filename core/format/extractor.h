/* Reads the entries of a zip, tar, 7z, rar or ar archive in order, through libarchive. */
#pragma once

#include "base/os/byte_source.h"

enum entry_kind { ENTRY_FILE, ENTRY_FOLDER, ENTRY_HARD_LINK, ENTRY_SYMBOLIC_LINK, ENTRY_SPECIAL };

/* Its texts last until the next header is read. */
struct entry_header {
    const char *name; /* NULL after the last entry */
    const char *link;
    enum entry_kind kind;
    uint64_t size;
};

/* Give it a source; or else a stream, from which no zip or 7z archive can be read. */
struct extractor *extractor_open(struct context *context, struct byte_source *source,
                                 struct input *stream, struct error *err);

bool extractor_next(struct extractor *extractor, struct entry_header *header, struct error *err);

/* Read on in the entry. It gives no bytes at the end, once any checksum has been verified. */
bool extractor_read(struct extractor *extractor, char *into, size_t room, size_t *got,
                    struct error *err);

/* Whether an entry can be passed without decompressing it. Ask after the first header. */
bool extractor_skips_cheaply(const struct extractor *extractor);

void extractor_close(struct extractor *extractor); /* safe on NULL */
