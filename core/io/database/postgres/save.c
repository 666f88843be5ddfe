/* Writing a table of PostgreSQL by a COPY of text, which suits any types that the table has. */
#include "io/database/save.h"

#include "io/database/database.h"
#include "io/database/postgres/connection.h"
#include "io/database/sql.h"

struct writing {
    struct postgres postgres;
    struct buf text;
    struct buf insertion; /* SQL that moves the rows on from a temporary table, if they go to one */
};

static const char *integer_type(const struct declared_type *type)
{
    unsigned bits = type->bits + type->is_unsigned;

    return bits <= 16 ? "smallint" : bits <= 32 ? "integer" : bits <= 64 ? "bigint" : "numeric(20)";
}

/* jsonb would reorder keys, and drop repeated ones. */
static void add_type(struct buf *sql, const struct declared_type *type)
{
    static const char *const names[] = {
        [DECLARED_NULL] = "text", [DECLARED_BOOLEAN] = "boolean", [DECLARED_DATE] = "date",
        [DECLARED_TIME] = "time", [DECLARED_STRING] = "text",     [DECLARED_BINARY] = "bytea",
        [DECLARED_JSON] = "json", [DECLARED_UUID] = "uuid",       [DECLARED_LIST] = "json",
        [DECLARED_MAP] = "json",  [DECLARED_STRUCT] = "json",
    };

    if (type->kind == DECLARED_DECIMAL)
        buf_printf(sql, "numeric(%d, %d)", type->precision, type->scale);
    else if (type->kind == DECLARED_INTEGER)
        buf_add_text(sql, integer_type(type));
    else if (type->kind == DECLARED_FLOAT)
        buf_add_text(sql, type->bits <= 32 ? "real" : "double precision");
    else if (type->kind == DECLARED_TIMESTAMP)
        buf_add_text(sql, type->is_instant ? "timestamptz" : "timestamp");
    else
        buf_add_text(sql, names[type->kind]);
}

static bool begin(struct saving *saving, struct error *err)
{
    static const char columns[] =
        "SELECT attname, typcategory = 'S',"
        " CASE WHEN typcategory IN ('A', 'C') THEN format_type(atttypid, atttypmod) END,"
        " format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class AS c"
        " LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
        " LEFT JOIN pg_type AS t ON t.oid = atttypid WHERE c.oid = " POSTGRES_TABLE_OID;
    struct postgres *postgres = saving->connection;

    saving->table = postgres_table_name(&saving->arena, saving->name, err);
    if (!saving->table ||
        !postgres_open(postgres, saving->context, saving->address, saving->shown, true, err) ||
        !postgres_ask(postgres, columns, saving->table, err))
        return false;
    saving->exists = postgres->PQntuples(postgres->result);
    if (saving->exists)
        saving->table = arena_str(&saving->arena, str_of(postgres_text(postgres, 0, 3))).bytes;
    for (int row = 0; row < postgres->PQntuples(postgres->result); row++) {
        const char *nested_type = postgres_text(postgres, row, 2);
        struct target_column column = { str_of(postgres_text(postgres, row, 0)),
                                        *postgres_text(postgres, row, 1) == 't',
                                        *nested_type ? nested_type : NULL };

        if (!saving_add_column(saving, column, err))
            return false;
    }
    return saving->table || error_memory(err);
}

static bool execute(struct saving *saving, const char *sql, struct error *err)
{
    return postgres_ask(saving->connection, sql, NULL, err);
}

/* Runs the statement that has been built, and empties the buffer. */
static bool execute_built(struct saving *saving, struct buf *sql, struct error *err)
{
    bool ok = execute(saving, buf_text(sql), err);

    sql->len = 0;
    return ok;
}

static bool needs_cast(const struct target_column *column, const struct declared_type *sent)
{
    return column->nested_type && sent->kind == DECLARED_JSON;
}

/*
 * COPY takes no JSON for an array or a composite value. Such rows go to a temporary table, from
 * which the server converts them. OVERRIDING keeps the values of identity columns, as COPY does.
 */
static bool start_staged_rows(struct saving *saving, const struct target_column *columns,
                              const struct declared_type *row, struct error *err)
{
    struct writing *writing = saving->connection;
    struct buf *create = &writing->text, *insert = &writing->insertion;

    buf_add_text(create, "CREATE TEMPORARY TABLE weir_rows ON COMMIT DROP AS SELECT");
    buf_printf(insert, "INSERT INTO %s (", saving->table);
    sql_add_names(insert, columns, row->child_count);
    buf_add_text(insert, ") OVERRIDING SYSTEM VALUE SELECT");
    for (size_t i = 0; i < row->child_count; i++) {
        buf_add_text(create, i ? ", " : " ");
        buf_add_text(insert, i ? ", " : " ");
        if (needs_cast(&columns[i], &row->children[i])) {
            buf_add_text(create, "NULL::json");
            buf_printf(insert,
                       "(SELECT v FROM json_to_record(json_build_object('v', c%zu)) AS r (v %s))",
                       i, columns[i].nested_type);
        } else {
            sql_add_quoted(create, columns[i].name, '"');
            buf_printf(insert, "c%zu", i);
        }
        buf_printf(create, " AS c%zu", i);
    }
    buf_printf(create, " FROM %s WITH NO DATA", saving->table);
    buf_add_text(insert, " FROM pg_temp.weir_rows");
    if (insert->failed)
        return error_memory(err);
    return execute_built(saving, create, err) &&
           execute(saving, "COPY pg_temp.weir_rows FROM STDIN", err);
}

static bool start_rows(struct saving *saving, const struct target_column *columns,
                       const struct declared_type *row, struct error *err)
{
    struct writing *writing = saving->connection;

    for (size_t i = 0; i < row->child_count; i++)
        if (needs_cast(&columns[i], &row->children[i]))
            return start_staged_rows(saving, columns, row, err);
    buf_printf(&writing->text, "COPY %s (", saving->table);
    sql_add_names(&writing->text, columns, row->child_count);
    buf_add_text(&writing->text, ") FROM STDIN");
    return execute_built(saving, &writing->text, err);
}

static void add_hex(struct buf *out, struct str bytes)
{
    buf_add_text(out, "\\\\x");
    for (size_t i = 0; i < bytes.len; i++) {
        buf_add_byte(out, "0123456789abcdef"[(uint8_t)bytes.bytes[i] >> 4]);
        buf_add_byte(out, "0123456789abcdef"[bytes.bytes[i] & 15]);
    }
}

static void add_escaped(struct buf *out, struct str text)
{
    static const char escapes[UINT8_MAX + 1] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'
    };
    char *to = buf_reserve(out, 2 * text.len);

    if (!to)
        return;
    for (size_t i = 0; i < text.len; i++) {
        char escape = escapes[(uint8_t)text.bytes[i]];

        if (escape)
            *to++ = '\\';
        *to++ = (char)(escape ? escape : text.bytes[i]);
    }
    out->len = (size_t)(to - out->bytes);
}

static void add_value(struct buf *out, const struct array *array, size_t row, struct arena *arena)
{
    if (!array_valid(array)[row]) {
        buf_add_text(out, "\\N");
        return;
    }

    struct str text = array_spell(array, row, arena);

    if (!text.bytes)
        out->failed = true;
    else if (array->type->kind == DECLARED_BINARY)
        add_hex(out, text);
    else
        add_escaped(out, text);
}

static bool add_rows(struct saving *saving, const struct array *rows, struct error *err)
{
    struct writing *writing = saving->connection;
    struct postgres *postgres = &writing->postgres;
    struct buf *text = &writing->text;

    text->len = 0;
    for (size_t row = 0, width = rows->type->child_count; row < rows->count; row++) {
        for (size_t i = 0; i < width; i++) {
            add_value(text, &rows->children[i], row, &saving->arena);
            buf_add_byte(text, i + 1 < width ? '\t' : '\n');
        }
    }
    if (text->failed || text->len > INT32_MAX)
        return error_memory(err);
    if (postgres->PQputCopyData(postgres->link, text->bytes, (int)text->len) != 1)
        return postgres_failed(postgres, err);
    return postgres_flush(postgres, err);
}

static bool commit(struct saving *saving, struct error *err)
{
    struct writing *writing = saving->connection;
    struct postgres *postgres = &writing->postgres;

    if (!postgres_await(postgres, postgres->PQputCopyEnd(postgres->link, NULL), err))
        return false;
    if (writing->insertion.len && !execute_built(saving, &writing->insertion, err))
        return false;
    if (execute(saving, "COMMIT", err))
        return true;
    return postgres->PQstatus(postgres->link) == CONNECTION_BAD &&
           error_hint(err, "that was during the commit: check whether the rows were saved");
}

static void close_connection(struct saving *saving)
{
    struct writing *writing = saving->connection;

    postgres_close(&writing->postgres);
    buf_release(&writing->text);
    buf_release(&writing->insertion);
}

static const struct table_writer writer = {
    .connection_size = sizeof(struct writing),
    .longest_name = POSTGRES_NAME_BYTES,
    .add_type = add_type,
    .begin = begin,
    .execute = execute,
    .start_rows = start_rows,
    .add_rows = add_rows,
    .commit = commit,
    .close = close_connection,
};

bool bind_save_postgres(struct binder *binder, const struct stage *save)
{
    struct str url = save->arguments[0].word.text;
    const char *shown = postgres_check_url(binder->arena, url, binder->error);

    return shown && bind_table_save(binder, save, &writer, url.bytes, shown);
}
