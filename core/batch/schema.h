/* What is known of a stream before it runs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "batch/declared.h"

enum shape {
    SHAPE_LINES,
    SHAPE_TABLE,
    SHAPE_RECORDS,
    SHAPE_BYTES, /* not yet cut into rows: a batch is only text, and may end anywhere */
};

enum column_kind {
    COLUMN_UNKNOWN,
    COLUMN_NUMBERS, /* with any nils among them */
    COLUMN_TEXT,    /* some value is no number */
};

/*
 * What a source has settled about a column. The kind of a text file's column goes by its first
 * rows, so a later value may differ. A zeroed type says nothing.
 */
struct column_type {
    uint8_t kind;
    uint8_t decimal_mark; /* VALUE_DECIMAL_POINT, VALUE_DECIMAL_COMMA or 0 */

    const struct declared_type *declared; /* NULL unless the source is typed */
};

/* The store keeps the fields before `declared` as they lie, so this must count them all. */
enum { COLUMN_TYPE_PLAIN_BYTES = 2 };

/* The type of a column that has the rows of both. Marks that disagree are left unsettled. */
static inline struct column_type column_types_merge(struct column_type a, struct column_type b)
{
    return (struct column_type){
        a.kind > b.kind ? a.kind : b.kind, a.decimal_mark == b.decimal_mark ? a.decimal_mark : 0,
        .declared = declared_types_equal(a.declared, b.declared) ? a.declared : NULL
    };
}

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
