/* PostgreSQL's types, and their values in its binary format, which no setting affects. */
#pragma once

#include "io/database/table.h"

struct postgres_type {
    uint32_t oid;
    const char *cast; /* the type in which it is sent */
    struct declared_type declared;
    enum comparing compares;
    /* The field is padded. False if it is malformed, or memory runs out. */
    bool (*decode)(struct str field, struct batch *batch, struct value *value);
};

/* Of the types that have no entry, arrays and rows are read as JSON, and the rest as text. */
const struct postgres_type *postgres_type_of(uint32_t oid, bool is_nested);

/* What a column of that type declares, given its type modifier. */
struct declared_type postgres_declared(const struct postgres_type *type, int modifier);

/* SQL for what `decode` reads of a column; NULL where memory runs out. */
const char *postgres_selected(const struct postgres_type *type, const char *name,
                              struct arena *arena);
