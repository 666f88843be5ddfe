/*
 * A file's schema. Values are stored only for its leaves, each with a definition level, which says
 * how much of the path to it is not null, and a repetition level, which says which list it extends.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "batch/declared.h"
#include "format/parquet/spec.h"
#include "format/parquet/thrift.h"

struct parquet_leaf {
    struct str name; /* of the column that it is, or is part of */
    const struct declared_type *declared;
    enum parquet_type type;
    uint32_t width;                  /* of a decoded value; 0 for byte arrays */
    unsigned definition, repetition; /* the greatest levels */
    bool is_interval, is_variant;
    bool has_order;     /* the footer says that its bounds are in the order of its type */
    uint64_t row_bytes; /* an estimate, before compression */
};

/* A column or a part of one, with the groups that only wrap a list's or a map's items left out. */
struct parquet_field {
    const struct declared_type *declared;
    const struct parquet_field *children; /* as many as `declared` has */
    unsigned definition;                  /* the least level at which it is not null */
    unsigned repetition;                  /* of a list or a map: the level that adds an item */
    size_t first_leaf, leaf_count;
};

struct parquet_schema {
    struct parquet_field root; /* a struct of the columns */
    struct parquet_leaf *leaves;
};

/* Read a list of SchemaElement. Damage fails `in`; any other failure gives false. */
bool parquet_schema_read(struct parquet_schema *schema, struct bytes_in *in,
                         struct thrift_field list, struct arena *arena, const char *name,
                         struct error *err);
