/* Writing a table of PostgreSQL by a COPY of text, which suits any types that the table has. */
#include "io/database/save.h"

#include "io/database/database.h"
#include "io/database/postgres/connection.h"

struct writing {
    struct postgres postgres;
    struct buf text;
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
        "SELECT attname, typcategory = 'S' FROM pg_class AS c LEFT JOIN pg_attribute"
        " ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
        " LEFT JOIN pg_type AS t ON t.oid = atttypid WHERE c.oid = to_regclass($1)";
    struct postgres *postgres = saving->connection;

    saving->table = postgres_table_name(&saving->arena, saving->name, err);
    if (!saving->table ||
        !postgres_open(postgres, saving->context, saving->address, saving->shown, true, err) ||
        !postgres_ask(postgres, columns, saving->table, err))
        return false;
    saving->exists = postgres->PQntuples(postgres->result);
    for (int row = 0; row < postgres->PQntuples(postgres->result); row++)
        if (!saving_add_column(saving, postgres_text(postgres, row, 0),
                               *postgres_text(postgres, row, 1) == 't', err))
            return false;
    return true;
}

static bool execute(struct saving *saving, const char *sql, struct error *err)
{
    return postgres_ask(saving->connection, sql, NULL, err);
}

static bool start_rows(struct saving *saving, const char *names, UNUSED size_t width,
                       struct error *err)
{
    return execute(
        saving, arena_printf(&saving->arena, "COPY %s (%s) FROM STDIN", saving->table, names).bytes,
        err);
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
    struct postgres *postgres = saving->connection;

    if (!postgres_await(postgres, postgres->PQputCopyEnd(postgres->link, NULL), err))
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
