/*
 * Reading Arrow IPC. A stream is a schema and then batches, of dictionaries and of records. Each is
 * a message: metadata, which says where the buffers of each array lie in the body that follows.
 * Every length and offset is checked before it is used, and each error names the file.
 */
#pragma once

#include "base/os/byte_source.h"
#include "batch/batch.h"
#include "format/arrow/constants.h"
#include "format/arrow/flatbuffers.h"

/* schema.c */

struct arrow_field {
    enum arrow_type tag;
    const struct declared_type *type;
    size_t size;        /* the bytes of a value or an offset; the items of a fixed-size list */
    unsigned buffers;   /* of its array, without those of views */
    const char *refuse; /* what it is, if weir cannot read it */

    /* A dictionary-encoded field has integers of its own, and its one child has the values. */
    bool is_encoded, is_unsigned;
    size_t dictionary; /* its place among the schema's */

    struct arrow_field *children;
    size_t child_count;
};

struct arrow_dictionary_field {
    int64_t id;
    const struct arrow_field *values;
    struct categories *categories; /* of its column, whose names are yet to be read; or NULL */
};

struct arrow_schema {
    const char *path;
    struct arrow_field root; /* a struct of the columns */
    struct declared_type table;
    const struct str *names; /* for messages; the caller sets these, and the path */
    struct arrow_dictionary_field *dictionaries;
    size_t dictionary_count;
};

/* The schema points into the metadata, which must be padded and last as long. */
bool arrow_read_schema(struct arrow_schema *schema, struct flat_table from, struct arena *arena,
                       struct error *err);

static inline bool arrow_damaged(struct error *err, const char *path, const char *how)
{
    return error_failed(err, "%s is damaged Arrow: %s", path, how);
}

/* message.c */

/* It points into itself, and so must not be copied. */
struct arrow_message {
    struct flat_buffer metadata;
    int64_t type; /* an arrow_header; 0 at the end of a stream */
    struct flat_table header;
    uint64_t body_start, length; /* from the start of the message */

    /* The caller sets one of these before the body is read. */
    const char *body; /* padded */
    struct byte_source *source;
    uint64_t body_offset; /* in that source */
};

enum arrow_framing { FRAMING_WHOLE, FRAMING_SHORT, FRAMING_FAILED };

/* Read the metadata at the start of bytes. It is whole even where the body is not there yet. */
enum arrow_framing arrow_frame(struct arrow_message *message, struct str bytes, const char *path,
                               struct error *err);

struct arrow_buffer {
    uint64_t start, length; /* in the body, until it is loaded */
    const char *loaded;
};

struct arrow_array {
    const struct arrow_field *field;
    uint64_t length;
    bool has_nulls;
    struct arrow_buffer *buffers;
    size_t buffer_count;
    struct arrow_array *children;
};

struct arrow_dictionary {
    struct arena arena;
    struct buf entries; /* values, and a nil after them, for rows that are null */
    size_t count;
};

/* A batch of records, or of a dictionary's entries, whose buffers are loaded as they are needed. */
struct arrow_records {
    const struct arrow_schema *schema;
    const struct arrow_dictionary *dictionaries;
    const struct context *context;
    const struct arrow_message *message;
    struct arena *arena; /* for what lasts as long as this does */
    struct error *err;

    enum arrow_codec codec;
    struct arrow_array root;
    uint64_t weight; /* about the bytes that all of it takes as values */
};

/* Set the fields down to `err` first. */
bool arrow_records_open(struct arrow_records *records, struct flat_table from,
                        const struct arrow_field *fields, size_t count);

/* Items first to first + count - 1 of a buffer, padded; or NULL, with the error set. */
const char *arrow_fetch(struct arrow_records *records, struct arrow_buffer *buffer, uint64_t first,
                        uint64_t count, size_t size, struct arena *arena);

/* Load all of a buffer, which settles its length. */
bool arrow_load(struct arrow_records *records, struct arrow_buffer *buffer);

/* values.c */

/* Start a batch with some rows. Columns that are not needed are missing. */
bool arrow_read_rows(struct arrow_records *records, const bool *needed, uint64_t first,
                     size_t count, struct batch *batch);

/* Replace or extend one of the dictionaries by the message. Set the fields down to `err` first. */
bool arrow_read_dictionary(struct arrow_records *records, struct arrow_dictionary *dictionaries);
void arrow_dictionary_release(struct arrow_dictionary *dictionary);
