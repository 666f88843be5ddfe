#include "io/database/sqlite/connection.h"

#include "base/buf.h"

#include <time.h>

static const char *const names[] = { SQLITE_FUNCTIONS(LIBRARY_NAME) NULL };
static const struct library library = { "libsqlite3.so.0", "libsqlite3-0", names };

enum { LOCK_WAIT_MS = 5000, LOCK_RETRY_MS = 10, STEPS_PER_CHECK = 20000 };

static int should_stop(void *arg)
{
    const struct sqlite *sqlite = arg;
    struct error ignored;

    return !context_check(sqlite->context, &ignored) ||
           (sqlite->deadline && clock_now() > sqlite->deadline);
}

static int wait_for_lock(void *arg, int tries)
{
    if (tries >= LOCK_WAIT_MS / LOCK_RETRY_MS || should_stop(arg))
        return false;
    nanosleep(&(struct timespec){ .tv_nsec = LOCK_RETRY_MS * MILLISECOND }, NULL);
    return true;
}

bool sqlite_open(struct sqlite *sqlite, struct context *context, const char *path, bool writes,
                 struct error *err)
{
    int flags = writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    struct buf file = { 0 };

    *sqlite = (struct sqlite){ .context = context, .path = path, .writes = writes };
    if (context->deadline) /* A preview that is late already still gets its first rows. */
        sqlite->deadline = max_size(context->deadline, clock_now()) + 100 * MILLISECOND;
    if (!library_load(&library, sqlite, err))
        return false;
    /* SQLite gives other meanings to names such as :memory: and file:x. */
    buf_printf(&file, "%s%s", *path == '/' ? "" : "./", path);

    int status = buf_text(&file) ? sqlite->sqlite3_open_v2(file.bytes, &sqlite->db,
                                                           flags | SQLITE_OPEN_NOMUTEX, NULL)
                                 : SQLITE_NOMEM;

    buf_release(&file);
    if (status != SQLITE_OK)
        return sqlite_failed(sqlite, err);
    sqlite->sqlite3_busy_handler(sqlite->db, wait_for_lock, sqlite);
    sqlite->sqlite3_progress_handler(sqlite->db, STEPS_PER_CHECK, should_stop, sqlite);
    return true;
}

void sqlite_close(struct sqlite *sqlite)
{
    if (sqlite->db) {
        sqlite->sqlite3_finalize(sqlite->statement);
        sqlite->sqlite3_close(sqlite->db);
    }
    *sqlite = (struct sqlite){ 0 };
}

bool sqlite_failed(const struct sqlite *sqlite, struct error *err)
{
    if (!context_check(sqlite->context, err))
        return false;
    (void)error_failed(err, "cannot %s %s: %s", sqlite->writes ? "write" : "read", sqlite->path,
                       sqlite->sqlite3_errmsg(sqlite->db));
    return sqlite->sqlite3_errcode(sqlite->db) == SQLITE_BUSY &&
           error_hint(err, "another program is using it; try again when that has finished");
}

bool sqlite_execute(struct sqlite *sqlite, const char *sql, struct error *err)
{
    sqlite->sqlite3_reset(sqlite->statement);
    return sqlite->sqlite3_exec(sqlite->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
           sqlite_failed(sqlite, err);
}

/* Blanks, comments and semicolons compile to no statement. */
static bool has_statement(const struct sqlite *sqlite, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bool found = sqlite->sqlite3_prepare_v2(sqlite->db, sql, -1, &statement, NULL) || statement;

    sqlite->sqlite3_finalize(statement);
    return found;
}

bool sqlite_prepare(struct sqlite *sqlite, const char *sql, const char *text, struct error *err)
{
    const char *rest;

    sqlite->sqlite3_finalize(sqlite->statement);
    sqlite->statement = NULL;
    if (!sql)
        return error_memory(err);
    if (sqlite->sqlite3_prepare_v2(sqlite->db, sql, -1, &sqlite->statement, &rest))
        return sqlite_failed(sqlite, err);
    if (*rest && has_statement(sqlite, rest))
        return error_spell(err, NO_SPAN, "--query takes one statement");
    return !text || !sqlite->sqlite3_bind_text(sqlite->statement, 1, text, -1, SQLITE_STATIC) ||
           sqlite_failed(sqlite, err);
}

bool sqlite_next(struct sqlite *sqlite, bool *found, struct error *err)
{
    int status = sqlite->sqlite3_step(sqlite->statement);

    *found = status == SQLITE_ROW;
    return *found || status == SQLITE_DONE || sqlite_failed(sqlite, err);
}

bool sqlite_ask(struct sqlite *sqlite, const char *sql, const char *text, struct error *err)
{
    return sqlite_prepare(sqlite, sql, text, err) && sqlite_next(sqlite, &(bool){ false }, err);
}

int64_t sqlite_integer(const struct sqlite *sqlite, int column)
{
    return sqlite->sqlite3_column_int64(sqlite->statement, column);
}

const char *sqlite_text(const struct sqlite *sqlite, int column)
{
    const char *text = (const char *)sqlite->sqlite3_column_text(sqlite->statement, column);

    return text ? text : "";
}

bool has_text_affinity(const char *declared)
{
    return declared && !strcasestr(declared, "int") &&
           (strcasestr(declared, "char") || strcasestr(declared, "clob") ||
            strcasestr(declared, "text"));
}
