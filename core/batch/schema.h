/* What is known of a stream before it runs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "batch/declared.h"
#include "batch/value.h"

enum shape {
    SHAPE_LINES,
    SHAPE_TABLE,
    SHAPE_RECORDS,
    SHAPE_BYTES, /* not yet cut into rows: a batch is only text, and may end anywhere */
};

enum column_kind {
    COLUMN_UNKNOWN,
    COLUMN_NUMBERS, /* with any nils among them */
    COLUMN_TEXT,    /* some value is none of the others, or they are mixed */
    COLUMN_TIMES,
    COLUMN_BOOLEANS,
};

/*
 * What a source has settled about a column. The kind of a text file's column goes by its first
 * rows, so a later value may differ. A zeroed type says nothing.
 */
struct column_type {
    uint8_t kind;
    uint16_t flags; /* the value_flags of its cells: decimal mark, markers, date order, currency */
    const struct declared_type *declared; /* NULL unless the source is typed */
};

/* The type of a column that has the rows of both. What they disagree on is left unsettled. */
struct column_type column_types_merge(struct column_type a, struct column_type b);

/* Settle what the flags of a type leave open, and its kind, by the first cells of its column. */
void column_type_infer(struct column_type *type, const struct value *cells, size_t count);

/*
 * A table has names. Records have them only where every record has exactly those keys, as after
 * `select`: their batches then hold columns, like a table's. Other records are rows of JSON text.
 */
struct schema {
    enum shape shape;
    const struct str *names; /* or NULL */
    size_t width;            /* the number of names; for lines, of fields if known, else 0 */
    bool several_files;      /* of bytes: a file's end is also to end a row */
    /* Of each named column, or NULL. They follow a column for as long as it is only copied. */
    const struct column_type *types;
    /* Whether any later operator reads each named column; NULL if all are. Others may be nil. */
    const bool *needed;
};

static inline bool schema_needs(const struct schema *schema, size_t column)
{
    return !schema->needed || schema->needed[column];
}

static inline struct column_type schema_type(const struct schema *schema, size_t column)
{
    return schema->types && column < schema->width ? schema->types[column]
                                                   : (struct column_type){ 0 };
}

#define SCHEMA_LINES ((struct schema){ .shape = SHAPE_LINES })
#define SCHEMA_BYTES ((struct schema){ .shape = SHAPE_BYTES })
#define SCHEMA_RECORDS ((struct schema){ .shape = SHAPE_RECORDS })

/* Find a name: as spelled or, where that leaves one column, in another letter case. */
bool schema_find(const struct schema *schema, struct str name, size_t *column);

/* The same, or an error that offers the nearest name. */
bool schema_require(const struct schema *schema, struct str name, struct span at, size_t *column,
                    struct error *err);

/* The columns of two tables by name: the first's, then those that only the second has. */
struct lineup {
    struct schema both;
    uint32_t *second; /* for each of both, the second's column; or its width where it has none */
};

/* Names match as schema_find has them. False where memory runs out. */
bool schemas_line_up(struct arena *arena, const struct schema *first, const struct schema *second,
                     struct lineup *lineup);

/* Give each repeated name _2, or the next free number. */
bool names_make_unique(struct arena *arena, struct str *names, size_t count);

/* A, B, … Z, AA, …: the name of a column that has none. NULL bytes where memory runs out. */
struct str column_letters(struct arena *arena, size_t column);

/* Whether the rows are JSON text, not columns. */
static inline bool schema_is_json(const struct schema *schema)
{
    return schema->shape == SHAPE_RECORDS && !schema->names;
}

/* Whether the rows are lines or bytes, which are kept as their text. */
static inline bool schema_is_text(const struct schema *schema)
{
    return schema->shape == SHAPE_LINES || schema->shape == SHAPE_BYTES;
}
