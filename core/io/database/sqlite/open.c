/* The connector for SQLite: which table is meant, and what its columns are. */
#include "io/open.h"
#include "base/codec/magic.h"
#include "io/database/database.h"
#include "io/database/sql.h"
#include "io/database/sqlite/connection.h"
#include "io/database/sqlite/scan.h"

#include <strings.h>

extern const struct connector sqlite_connector;

#define USER_TABLES                                                                                \
    "(SELECT * FROM pragma_table_list WHERE schema = 'main' AND type <> 'shadow'"                  \
    " AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name)"

/* Find the named table; or with no name, the only table, or else the only view. */
static bool find_table(struct binder *binder, struct sqlite *sqlite, struct database_table *table)
{
    static const char by_name[] = "SELECT count(*), name, type = 'table' AND NOT wr"
                                  " FROM pragma_table_list(?1) WHERE schema = 'main'";
    static const char alone[] = "SELECT count(*), name, type = 'table' AND NOT wr FROM " USER_TABLES
                                " GROUP BY type = 'view' ORDER BY type = 'view'";

    if (!sqlite_ask(sqlite, table->name ? by_name : alone, table->name, binder->error))
        return false;
    if (sqlite_integer(sqlite, 0) != 1)
        return sqlite_ask(sqlite, "SELECT group_concat(name, ', ') FROM " USER_TABLES, NULL,
                          binder->error) &&
               table_not_found(table, sqlite_text(sqlite, 0), binder->error);
    table->name = arena_str(binder->arena, str_of(sqlite_text(sqlite, 1))).bytes;
    table->from = sql_name(binder->arena, str_of(sqlite_text(sqlite, 1)));
    table->is_stored = sqlite_integer(sqlite, 2);
    return (table->name && table->from) || error_memory(binder->error);
}

/*
 * A column may hold values of any kind, whatever its declared type. SQLite sorts numbers before
 * text and text before blobs, so one comparison finds those of an unexpected kind.
 */
static bool describe_column(struct arena *arena, const char *name, const char *declared,
                            struct table_column *column, struct declared_type *type)
{
    bool is_text = has_text_affinity(declared);

    type->name = arena_str(arena, str_of(name));
    if (is_text)
        type->kind = DECLARED_STRING;
    else if (declared && !strcasecmp(declared, "blob"))
        type->kind = DECLARED_BINARY;
    column->selected = column->name = sql_name(arena, str_of(name));
    if (!type->name.bytes || !column->name)
        return false;
    column->compares = is_text ? COMPARES_TEXT : COMPARES_INTEGERS;
    column->compared = arena_printf(arena, "%s COLLATE BINARY", column->name).bytes;
    column->doubtful =
        arena_printf(arena, "%s COLLATE BINARY >= %s", column->name, is_text ? "x''" : "''").bytes;
    return column->compared && column->doubtful;
}

static bool describe_columns(struct binder *binder, struct sqlite *sqlite,
                             struct database_table *table)
{
    const char *sql = table->query
                          ? table->query
                          : arena_printf(binder->arena, "SELECT * FROM %s", table->from).bytes;

    if (!sqlite_prepare(sqlite, sql, NULL, binder->error))
        return false;
    if (!sqlite->sqlite3_stmt_readonly(sqlite->statement))
        return error_spell(binder->error, NO_SPAN, "the query would write, and open only reads");
    if (!table_set_width(binder, table, (size_t)sqlite->sqlite3_column_count(sqlite->statement)))
        return false;
    for (int i = 0; i < (int)table->width; i++) {
        const char *name = sqlite->sqlite3_column_name(sqlite->statement, i);

        if (!name || !describe_column(binder->arena, name,
                                      sqlite->sqlite3_column_decltype(sqlite->statement, i),
                                      &table->columns[i], &table->types[i]))
            return error_memory(binder->error);
    }
    return true;
}

/* Gives the width where there is none. */
static size_t find_column(const struct database_table *table, const char *name)
{
    size_t column = 0;

    while (column < table->width && strcasecmp(table->types[column].name.bytes, name))
        column++;
    return column;
}

/* The rowid has three names, each of which a column may have taken. */
static void find_row_id(struct database_table *table)
{
    static const char *const names[] = { "rowid", "_rowid_", "oid" };

    for (size_t i = 0; table->is_stored && !table->row_id && i < COUNT_OF(names); i++)
        if (find_column(table, names[i]) == table->width)
            table->row_id = names[i];
    table->is_stored = table->row_id;
}

static bool find_indexes(struct sqlite *sqlite, struct database_table *table, struct error *err)
{
    static const char sql[] =
        "SELECT k.name FROM pragma_index_list(?1) AS i, pragma_index_xinfo(i.name) AS k"
        " WHERE k.seqno = 0 AND k.coll = 'BINARY' AND NOT i.partial"
        " UNION SELECT name FROM pragma_table_info(?1) WHERE pk = 1";
    bool found = true;

    if (!sqlite_prepare(sqlite, sql, table->name, err))
        return false;
    while (sqlite_next(sqlite, &found, err)) {
        if (!found)
            return true;

        size_t column = find_column(table, sqlite_text(sqlite, 0));

        if (column < table->width)
            table->columns[column].is_indexed = true;
    }
    return false;
}

static bool bind_file(struct binder *binder, const char *path, const struct stage *open)
{
    struct database_table *table = table_requested(binder, open);
    struct sqlite sqlite = { 0 };
    struct stat info;

    if (!table)
        return false;
    if (stat(path, &info) || !S_ISREG(info.st_mode))
        return error_failed(binder->error, "%s is not a file, as an SQLite database must be", path);
    table->kind = "sqlite";
    table->address = table->shown = path;
    sqlite_tell_files(binder->context, path);

    bool ok = sqlite_open(&sqlite, binder->context, path, false, binder->error) &&
              (table->query || find_table(binder, &sqlite, table)) &&
              describe_columns(binder, &sqlite, table) &&
              (!table->is_stored || find_indexes(&sqlite, table, binder->error));

    sqlite_close(&sqlite);
    if (ok)
        find_row_id(table);
    return ok && bind_table_scan(binder, &sqlite_connector, table, 0);
}

bool bind_open_sqlite(struct binder *binder, const struct word *paths, size_t count,
                      const struct stage *open)
{
    struct paths files = { 0 };

    for (size_t i = 0; i < count; i++) {
        if (strstr(paths[i].text.bytes, "://"))
            return error_spell(binder->error, paths[i].at,
                               "a database is a local SQLite file or a postgres:// URL");
        if (!binder_expand(binder, &files, paths[i].text.bytes))
            return false;
    }
    for (size_t i = 0; i < files.count; i++)
        if (!bind_file(binder, files.items[i], open))
            return false;
    return true;
}

bool path_is_sqlite(struct arena *arena, const char *pattern)
{
    struct paths files = { 0 };
    struct error ignored;

    if (!paths_expand(&files, arena, NULL, pattern, &ignored))
        return false;
    return binary_format_of_file(files.items[0]) == binary_format_for_path("x.sqlite");
}

static bool describe_sqlite(struct binder *binder, const struct stage *open)
{
    return bind_open_sqlite(binder, open->arguments[0].paths, open->arguments[0].path_count, open);
}

static bool claims(UNUSED struct binder *binder, const struct stage *open)
{
    return stage_option(open, "--table")->given || stage_option(open, "--query")->given;
}

const struct connector sqlite_connector = {
    .claims = claims,
    .skips = true,
    .describe = describe_sqlite,
    .explain = explain_table,
    .drive = sqlite_drive,
};
