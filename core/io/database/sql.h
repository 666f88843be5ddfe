/* Writing SQL that SQLite and PostgreSQL both understand. */
#pragma once

#include "io/database/table.h"

/* Append a name in double quotes, or a string in single ones. */
void sql_add_quoted(struct buf *sql, struct str text, char quote);

/* A name in double quotes; NULL where memory runs out. */
const char *sql_name(struct arena *arena, struct str name);

/* Whether the statement for a scan has this column. */
static inline bool sql_selects(const struct database_table *table, const struct schema *schema,
                               size_t column)
{
    return !table->is_stored || schema_needs(schema, column);
}

/* Append SELECT and FROM. With no column to select, it selects a NULL. */
void sql_add_select(struct buf *sql, const struct database_table *table,
                    const struct schema *schema);

/*
 * Append WHERE, and a condition that AND may follow. It holds at least for the rows that the scan's
 * predicates keep or fail on.
 */
void sql_add_where(struct buf *sql, const struct scan *scan);

/* Whether an index should find those rows, which must then be sorted by the table's row_id. */
bool scan_is_lookup(const struct scan *scan);

/* The most rows that the scan need give. */
static inline uint64_t scan_most_rows(const struct scan *scan)
{
    return scan->limit && !scan->predicate_count ? min_size(scan->limit, INT64_MAX) : INT64_MAX;
}
