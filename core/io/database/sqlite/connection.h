/* A connection to an SQLite file, which heeds cancellation. One thread uses it at a time. */
#pragma once

#include "base/context.h"
#include "base/os/library.h"

#include <sqlite3.h>

/* clang-format off */
#define SQLITE_FUNCTIONS(X) \
    X(sqlite3_open_v2) X(sqlite3_close) X(sqlite3_errcode) X(sqlite3_errmsg) X(sqlite3_exec) \
    X(sqlite3_busy_handler) X(sqlite3_progress_handler) X(sqlite3_prepare_v2) X(sqlite3_step) \
    X(sqlite3_reset) X(sqlite3_finalize) X(sqlite3_stmt_readonly) X(sqlite3_bind_null) \
    X(sqlite3_bind_int64) X(sqlite3_bind_double) X(sqlite3_bind_text) X(sqlite3_bind_blob) \
    X(sqlite3_column_count) X(sqlite3_column_name) X(sqlite3_column_decltype) \
    X(sqlite3_column_int64) X(sqlite3_column_text) X(sqlite3_column_value) X(sqlite3_value_type) \
    X(sqlite3_value_int64) X(sqlite3_value_double) X(sqlite3_value_text) X(sqlite3_value_blob) \
    X(sqlite3_value_bytes)
/* clang-format on */

/* A zeroed one is safe to close. It must not move while it is open. */
struct sqlite {
    SQLITE_FUNCTIONS(LIBRARY_POINTER)
    sqlite3 *db;
    sqlite3_stmt *statement; /* the last that was prepared */
    struct context *context;
    const char *path;
    bool writes;
    uint64_t deadline; /* by clock_now(), at which a statement is interrupted; or 0 */
};

bool sqlite_open(struct sqlite *sqlite, struct context *context, const char *path, bool writes,
                 struct error *err);
void sqlite_close(struct sqlite *sqlite);

/* Report why the last call failed. Returns false. */
bool sqlite_failed(const struct sqlite *sqlite, struct error *err);

bool sqlite_execute(struct sqlite *sqlite, const char *sql, struct error *err);

/* Prepare exactly one statement. `text`, unless it is NULL, is bound to ?1, and is borrowed. */
bool sqlite_prepare(struct sqlite *sqlite, const char *sql, const char *text, struct error *err);

/* Move to the next row, and say whether there is one. */
bool sqlite_next(struct sqlite *sqlite, bool *found, struct error *err);

/* Run a statement for its first row, which the next two then read. */
bool sqlite_ask(struct sqlite *sqlite, const char *sql, const char *text, struct error *err);
int64_t sqlite_integer(const struct sqlite *sqlite, int column);
const char *sqlite_text(const struct sqlite *sqlite, int column); /* empty for NULL */

/* Whether a column of this declared type, which may be NULL, turns numbers into text. */
bool has_text_affinity(const char *declared);
