/* Binary formats, known by their first bytes and by their extensions. */
#pragma once

#include "base/str.h"

enum { MAGIC_BYTES = 512 }; /* of a file, which are enough to tell any of them */

struct binary_format {
    const char *name;       /* with its article: "an SQLite database" */
    const char *extensions; /* a list, in lower case */
    struct str magic;       /* empty if it has none */
    size_t offset;          /* of the magic */
    const char *reading;    /* how to get at its rows, or NULL */
    enum {
        BINARY_PLAIN,
        BINARY_WORDLIKE, /* text could start with this magic too, so a control byte must follow */
        BINARY_DATABASE, /* likewise; and neither it nor a workbook is ever written over */
        BINARY_WORKBOOK,
        BINARY_ARCHIVE, /* whose files open reads */
    } kind;
};

/* Each gives NULL where it knows of none. */

const struct binary_format *binary_format_of(struct str head);
const struct binary_format *binary_format_of_file(const char *path);  /* reads no pipe or device */
const struct binary_format *binary_format_for_path(const char *path); /* by its extension */

/* The same by a descriptor. False, with the cause in errno, where it cannot be read. */
bool binary_format_read(int fd, const struct binary_format **format);

/* Whether the start of a file has too many control bytes to be text, apart from its separator. */
bool looks_binary(struct str head, char separator);
