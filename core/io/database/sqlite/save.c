/* Writing a table of an SQLite file, by bound values. */
#include "io/database/save.h"

#include "base/os/file.h"
#include "batch/typed_value.h"
#include "io/database/database.h"
#include "io/database/sql.h"
#include "io/database/sqlite/connection.h"
#include "io/partitions/template.h"

#include <float.h>
#include <unistd.h>

struct writing {
    struct sqlite sqlite;
    bool is_new; /* the file was not there */
};

/* A column that may hold numbers which SQLite would round has no type: those stay text in it. */
static void add_type(struct buf *sql, const struct declared_type *type)
{
    switch (type->kind) {
    case DECLARED_NULL:
        break;
    case DECLARED_BOOLEAN:
    case DECLARED_INTEGER:
        buf_add_text(sql, type->is_unsigned && type->bits == 64 ? "" : "INTEGER");
        break;
    case DECLARED_DECIMAL:
        buf_add_text(sql, type->precision > DBL_DIG ? "" : type->scale ? "REAL" : "INTEGER");
        break;
    case DECLARED_FLOAT:
        buf_add_text(sql, "REAL");
        break;
    default:
        buf_add_text(sql, type->kind == DECLARED_BINARY ? "BLOB" : "TEXT");
    }
}

static bool find_columns(struct saving *saving, struct error *err)
{
    struct sqlite *sqlite = saving->connection;
    bool found;

    if (!sqlite_prepare(sqlite, "SELECT name, type FROM pragma_table_info(?1)", saving->name, err))
        return false;
    while (sqlite_next(sqlite, &found, err)) {
        if (!found)
            return true;

        struct target_column column = { str_of(sqlite_text(sqlite, 0)),
                                        has_text_affinity(sqlite_text(sqlite, 1)) };

        saving->exists = true;
        if (!saving_add_column(saving, column, err))
            return false;
    }
    return false;
}

static bool begin(struct saving *saving, struct error *err)
{
    struct writing *writing = saving->connection;

    if (saving->only_looks)
        return access(saving->address, F_OK) ||
               (sqlite_open(&writing->sqlite, saving->context, saving->address, true, err) &&
                find_columns(saving, err));
    writing->is_new = access(saving->address, F_OK);
    saving->table = sql_name(&saving->arena, str_of(saving->name));
    if (!saving->table)
        return error_memory(err);
    if (!make_parents(saving->address, 0777))
        return error_errno(err, "cannot write %s", saving->shown);
    return sqlite_open(&writing->sqlite, saving->context, saving->address, true, err) &&
           sqlite_execute(&writing->sqlite, "BEGIN IMMEDIATE", err) && find_columns(saving, err);
}

static bool execute(struct saving *saving, const char *sql, struct error *err)
{
    return sqlite_execute(saving->connection, sql, err);
}

/* OR ABORT overrides a table's own rule, by which a conflict could drop or replace rows. */
static bool start_rows(struct saving *saving, const struct target_column *columns,
                       const struct declared_type *row, struct error *err)
{
    struct buf sql = { 0 };

    buf_printf(&sql, "INSERT OR ABORT INTO %s (", saving->table);
    sql_add_names(&sql, columns, row->child_count);
    for (size_t i = 0; i < row->child_count; i++)
        buf_add_text(&sql, i ? ", ?" : ") VALUES (?");
    buf_add_byte(&sql, ')');

    bool ok = sqlite_prepare(saving->connection, buf_text(&sql), NULL, err);

    buf_release(&sql);
    return ok;
}

/* A decimal is stored as a number wherever that loses no digit. */
static int bind_decimal(struct sqlite *sqlite, int place, struct str text)
{
    struct number number = number_read_exactly(text);

    while (number.kind == NUMBER_DECIMAL && number.scale && number.integer % 10 == 0) {
        number.integer /= 10;
        number.scale--;
    }
    if (number.kind == NUMBER_INT)
        return sqlite->sqlite3_bind_int64(sqlite->statement, place, number.integer);
    if (number.kind == NUMBER_DECIMAL && !decimal_is_long(number))
        return sqlite->sqlite3_bind_double(sqlite->statement, place, number_real(number));
    return sqlite->sqlite3_bind_text(sqlite->statement, place, text.bytes, (int)text.len,
                                     SQLITE_STATIC);
}

static int bind_value(struct sqlite *sqlite, int place, const struct array *array, size_t row,
                      struct arena *arena)
{
    const struct declared_type *type = array->type;
    sqlite3_stmt *statement = sqlite->statement;

    if (!array_valid(array)[row])
        return sqlite->sqlite3_bind_null(statement, place);

    uint64_t word = array->layout == ARRAY_WORDS ? array_words(array)[row] : 0;

    if (type->kind == DECLARED_FLOAT)
        return sqlite->sqlite3_bind_double(statement, place,
                                           plain_real((const char *)&word, sizeof word));
    if (type->kind <= DECLARED_INTEGER && !(type->is_unsigned && word > INT64_MAX))
        return sqlite->sqlite3_bind_int64(statement, place, (int64_t)word);

    struct str text = array_spell(array, row, arena);

    if (!text.bytes)
        return SQLITE_NOMEM;
    if (type->precision)
        return bind_decimal(sqlite, place, text);
    if (type->kind == DECLARED_BINARY)
        return sqlite->sqlite3_bind_blob(statement, place, text.bytes, (int)text.len,
                                         SQLITE_STATIC);
    return sqlite->sqlite3_bind_text(statement, place, text.bytes, (int)text.len, SQLITE_STATIC);
}

static bool add_rows(struct saving *saving, const struct array *rows, struct error *err)
{
    struct sqlite *sqlite = saving->connection;

    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; i < rows->type->child_count; i++) {
            int status = bind_value(sqlite, (int)i + 1, &rows->children[i], row, &saving->arena);

            if (status != SQLITE_OK)
                return status == SQLITE_NOMEM ? error_memory(err) : sqlite_failed(sqlite, err);
        }
        if (sqlite->sqlite3_step(sqlite->statement) != SQLITE_DONE)
            return sqlite_failed(sqlite, err);
        sqlite->sqlite3_reset(sqlite->statement);
    }
    return true;
}

static bool commit(struct saving *saving, struct error *err)
{
    if (!execute(saving, "COMMIT", err))
        return false;
    context_wrote(saving->context, saving->address);
    return true;
}

/* A file that was made for a save that failed is empty again once that is rolled back. */
static void close_file(struct saving *saving)
{
    struct writing *writing = saving->connection;
    struct stat info;

    sqlite_close(&writing->sqlite);
    if (writing->is_new && !lstat(saving->address, &info) && !info.st_size)
        unlink(saving->address);
}

static const struct table_writer writer = {
    .connection_size = sizeof(struct writing),
    .longest_name = SIZE_MAX,
    .add_type = add_type,
    .begin = begin,
    .execute = execute,
    .start_rows = start_rows,
    .add_rows = add_rows,
    .commit = commit,
    .close = close_file,
};

bool bind_save_sqlite(struct binder *binder, const struct stage *save)
{
    const char *path = path_expand_home(binder->arena, save->arguments[0].word.text.bytes);

    if (path && (strstr(path, "://") || path_is_template(str_of(path))))
        return error_spell(binder->error, save->arguments[0].word.at,
                           "an SQLite database is saved as one local file");
    return bind_table_save(binder, save, &writer, path, path);
}
