/* Saving rows as a table of a database, in one transaction. */
#pragma once

#include "format/typed/array.h"
#include "plan/bind.h"

/* A column of a table that exists. */
struct target_column {
    struct str name;
    bool is_text;
    const char *nested_type; /* SQL for it, if that is an array or a composite type; else NULL */
};

/* A save while it runs. */
struct saving {
    struct context *context;
    struct arena arena;
    const char *address, *shown; /* the database's path or URL, and the same without secrets */
    const char *name;            /* of the table, as it was given */
    void *connection;            /* the writer's own, which starts zeroed */
    bool only_looks;             /* for the table, so `begin` need make and lock nothing */

    /* The writer's `begin` sets these. */
    const char *table; /* SQL for its name */
    bool exists;
    struct target_column *columns;
    size_t width;
};

struct table_writer {
    size_t connection_size;
    size_t longest_name; /* of a column, in bytes */
    void (*add_type)(struct buf *sql, const struct declared_type *type);

    /* Connect, start the transaction, and look for the table. */
    bool (*begin)(struct saving *saving, struct error *err);
    bool (*execute)(struct saving *saving, const char *sql, struct error *err);
    /* Prepare to insert into some columns. `row` has what will be sent for each. */
    bool (*start_rows)(struct saving *saving, const struct target_column *columns,
                       const struct declared_type *row, struct error *err);
    /* The rows are a struct of the columns, none of which is nested: see array_spell. */
    bool (*add_rows)(struct saving *saving, const struct array *rows, struct error *err);
    bool (*commit)(struct saving *saving, struct error *err);
    void (*close)(struct saving *saving); /* rolls back what is not committed */
};

bool bind_table_save(struct binder *binder, const struct stage *save,
                     const struct table_writer *writer, const char *address, const char *shown);

/* For `begin`: add a copy of a column of the table that exists. */
bool saving_add_column(struct saving *saving, struct target_column column, struct error *err);

/* Append the quoted names of some columns, with commas between. */
void sql_add_names(struct buf *sql, const struct target_column *columns, size_t count);

/* The text of a value that is not null, in the arena if need be; NULL bytes if memory runs out. */
struct str array_spell(const struct array *array, size_t row, struct arena *arena);
