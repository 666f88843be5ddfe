/* What reading from SQLite and from PostgreSQL have in common. */
#pragma once

#include "plan/connector.h"

/* What the database may be trusted to compare as weir does. */
enum comparing {
    COMPARES_NOTHING,
    COMPARES_INTEGERS, /* numbers, which compare exactly with an integer */
    COMPARES_NUMBERS,  /* numbers, which the two may round in different ways */
    COMPARES_TEXT,
    COMPARES_TIMES,
};

struct table_column {
    const char *name;     /* quoted */
    const char *selected; /* SQL for its value */
    enum comparing compares;
    const char *compared; /* SQL for its value in a comparison */
    const char *doubtful; /* SQL that holds for values of other kinds; NULL if it can have none */
    bool is_indexed;
    const void *type; /* the connector's own */
};

/* A table, a view or a query, as it was described. */
struct database_table {
    const char *kind;    /* of database, for an explanation */
    const char *address; /* a path or a URL */
    const char *shown;   /* the same, without secrets */
    const char *name;    /* from --table, or NULL */
    const char *query;   /* from --query, or NULL */
    const char *from;    /* SQL for the FROM clause */
    /*
     * The rows have an order of their own. A view's order depends on how it is planned, so it is
     * always asked for whole.
     */
    bool is_stored;
    const char *row_id; /* SQL for what sorts the rows in that order, or NULL */
    size_t width;
    struct table_column *columns;
    struct declared_type *types; /* with the names; DECLARED_NULL where only the values can tell */
};

/* Start a table from the options of `open`, of which there are none if the stage is NULL. */
struct database_table *table_requested(struct binder *binder, const struct stage *open);
bool table_set_width(struct binder *binder, struct database_table *table, size_t width);
bool bind_table_scan(struct binder *binder, const struct connector *connector,
                     struct database_table *table, unsigned effects);
void explain_table(const void *table, struct buf *out);

/* Fail because no table was chosen, or the chosen one is not among `names`, which may be empty. */
bool table_not_found(const struct database_table *table, const char *names, struct error *err);

/* Rows as they are fetched: a value for each, in every column that is needed. */
struct fetched_rows {
    struct value **columns; /* NULL for one that is not needed */
    size_t width;
};

/* These two give false where memory runs out. */
bool fetched_rows_start(struct fetched_rows *rows, const struct schema *schema, size_t room,
                        struct arena *arena);
/* A column of numbers or times that are all of one kind becomes a vector. */
bool fetched_rows_finish(const struct fetched_rows *rows, size_t count, struct batch *batch);

/* The most rows to put in a batch. */
size_t rows_per_batch(const struct step *step);
