/* The connector for PostgreSQL: which table is meant, and what its columns are. */
#include "io/database/postgres/connection.h"
#include "io/database/postgres/scan.h"
#include "io/database/postgres/types.h"
#include "io/database/sql.h"

extern const struct connector postgres_connector;

static bool list_tables(struct postgres *postgres, const struct database_table *table,
                        struct error *err)
{
    static const char sql[] =
        "SELECT string_agg(oid::regclass::text, ', ' ORDER BY NOT pg_table_is_visible(oid), "
        "relname)"
        " FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"
        " AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'";

    return postgres_ask(postgres, sql, NULL, err) &&
           table_not_found(table, postgres_text(postgres, 0, 0), err);
}

static bool find_table(struct binder *binder, struct postgres *postgres,
                       struct database_table *table)
{
    static const char sql[] =
        "SELECT oid::regclass, relkind IN ('r', 'p', 'm'), relkind IN ('r', 'm') AND NOT"
        " relhassubclass FROM pg_class WHERE oid = " POSTGRES_TABLE_OID;

    if (!table->name)
        return list_tables(postgres, table, binder->error);

    const char *name = postgres_table_name(binder->arena, table->name, binder->error);

    if (!name || !postgres_ask(postgres, sql, name, binder->error))
        return false;
    if (!postgres->PQntuples(postgres->result))
        return list_tables(postgres, table, binder->error);
    table->from = arena_str(binder->arena, str_of(postgres_text(postgres, 0, 0))).bytes;
    table->is_stored = *postgres_text(postgres, 0, 1) == 't';
    table->row_id = *postgres_text(postgres, 0, 2) == 't' ? "ctid" : NULL;
    return table->from || error_memory(binder->error);
}

/* The server parses the statement, and does not run it. */
static bool prepare(struct postgres *postgres, const char *sql, struct error *err)
{
    if (!sql)
        return error_memory(err);
    return postgres_await(postgres, postgres->PQsendPrepare(postgres->link, "", sql, 0, NULL),
                          err) &&
           postgres_await(postgres, postgres->PQsendDescribePrepared(postgres->link, ""), err);
}

static bool describe_column(struct arena *arena, struct table_column *column,
                            const struct postgres_type *type)
{
    column->type = type;
    column->compares = type->compares;
    column->compared = column->name;
    column->selected = postgres_selected(type, column->name, arena);
    if (type->compares != COMPARES_TIMES)
        return column->selected;
    /* weir has such a time as text. */
    column->doubtful =
        arena_printf(arena, "%s NOT BETWEEN '0001-01-03' AND '9999-12-29'", column->name).bytes;
    return column->selected && column->doubtful;
}

/* The columns of a query may share a name, so they are given numbers. */
static bool name_column(struct arena *arena, struct database_table *table, size_t nth,
                        struct str name)
{
    table->types[nth].name = arena_str(arena, name);
    table->columns[nth].name =
        table->query ? arena_printf(arena, "c%zu", nth).bytes : sql_name(arena, name);
    return table->types[nth].name.bytes && table->columns[nth].name;
}

static bool describe_columns(struct binder *binder, struct postgres *postgres,
                             struct database_table *table, const PGresult *fields)
{
    static const char is_nested[] =
        "SELECT typcategory IN ('A', 'C') OR oid = 'record'::regtype OR typelem = 'record'::regtype"
        " FROM pg_type WHERE oid = $1";

    if (!table_set_width(binder, table, (size_t)postgres->PQnfields(fields)))
        return false;
    for (int i = 0; i < (int)table->width; i++) {
        Oid oid = postgres->PQftype(fields, i);
        const struct postgres_type *type = postgres_type_of(oid, false);
        char number[NUMBER_TEXT_MAX + 1];

        *print_unsigned(number, oid) = '\0';
        if (!type->oid && !postgres_ask(postgres, is_nested, number, binder->error))
            return false;
        if (!type->oid && postgres->PQntuples(postgres->result))
            type = postgres_type_of(oid, *postgres_text(postgres, 0, 0) == 't');
        table->types[i] = postgres_declared(type, postgres->PQfmod(fields, i));
        if (!name_column(binder->arena, table, (size_t)i, str_of(postgres->PQfname(fields, i))) ||
            !describe_column(binder->arena, &table->columns[i], type))
            return error_memory(binder->error);
    }
    return true;
}

static bool describe_statement(struct binder *binder, struct postgres *postgres,
                               struct database_table *table, const char *sql)
{
    if (!prepare(postgres, sql, binder->error))
        return false;

    PGresult *fields = postgres->result;

    postgres->result = NULL;

    bool ok = describe_columns(binder, postgres, table, fields);

    postgres->PQclear(fields);
    return ok;
}

static bool find_indexes(struct postgres *postgres, struct database_table *table, struct error *err)
{
    static const char sql[] = "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = "
                              "indrelid AND attnum = indkey[0]"
                              " WHERE indrelid = $1::regclass AND indpred IS NULL";

    if (!postgres_ask(postgres, sql, table->from, err))
        return false;
    for (int row = 0; row < postgres->PQntuples(postgres->result); row++)
        for (size_t i = 0; i < table->width; i++)
            table->columns[i].is_indexed |=
                str_is(table->types[i].name, postgres_text(postgres, row, 0));
    return true;
}

static bool describe_table(struct binder *binder, struct postgres *postgres,
                           struct database_table *table)
{
    return find_table(binder, postgres, table) &&
           describe_statement(binder, postgres, table,
                              arena_printf(binder->arena, "SELECT * FROM %s", table->from).bytes) &&
           (!table->row_id || find_indexes(postgres, table, binder->error));
}

/* Comments nest. */
static const char *pass_comment(const char *at)
{
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';

        at += opens || closes ? 2 : 1;
        depth = depth + opens - closes;
        if (!depth)
            break;
    }
    return at;
}

/* Within the quotes, another is doubled; or else follows a backslash, if that `escapes`. */
static const char *pass_quoted(const char *at, bool escapes)
{
    for (char quote = *at++; *at; at++) {
        if (at[0] == quote && at[1] != quote)
            return at + 1;
        at += at[1] && (at[0] == quote || (escapes && at[0] == '\\'));
    }
    return at;
}

static const char *pass_word(const char *at, bool with_dollars)
{
    while (is_letter(*at) || is_digit(*at) || *at == '_' || *at & 0x80 ||
           (with_dollars && *at == '$'))
        at++;
    return at;
}

/* A string such as $tag$text$tag$. */
static const char *pass_dollar_quoted(const char *at)
{
    const char *text = pass_word(at + 1, false);

    if (*text++ != '$')
        return at + 1;

    const char *closing = memmem(text, strlen(text), at, (size_t)(text - at));

    return closing ? closing + (text - at) : text;
}

/* A statement up to its semicolon, which only blanks and comments can follow. */
static struct str without_semicolon(const char *statement)
{
    const char *at = statement;

    while (*at && *at != ';') {
        const char *word_end = pass_word(at, true);

        if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\r\n");
        else if (at[0] == '/' && at[1] == '*')
            at = pass_comment(at);
        else if (*at == '\'' || *at == '"')
            at = pass_quoted(at, false);
        else if ((at[0] | 0x20) == 'e' && at[1] == '\'')
            at = pass_quoted(at + 1, true);
        else if (*at == '$')
            at = pass_dollar_quoted(at);
        else
            at = word_end > at ? word_end : at + 1;
    }
    return str_between(statement, at);
}

/* The query is first parsed alone, so it is one whole statement when it goes in parentheses. */
static bool describe_query(struct binder *binder, struct postgres *postgres,
                           struct database_table *table)
{
    struct str query = without_semicolon(table->query);
    struct buf from = { 0 };

    if (!describe_statement(binder, postgres, table, table->query))
        return false;
    buf_printf(&from, "(%.*s\n) AS q (", STR_ARG(query));
    for (size_t i = 0; i < table->width; i++)
        buf_printf(&from, "%s%s", table->columns[i].name, i + 1 < table->width ? ", " : ")");
    table->from = from.failed ? NULL : arena_str(binder->arena, buf_str(&from)).bytes;
    buf_release(&from);
    if (!table->from)
        return error_memory(binder->error);
    if (prepare(postgres, arena_printf(binder->arena, "SELECT FROM %s", table->from).bytes,
                binder->error))
        return true;
    return binder->error->kind == ERROR_FAILED &&
           error_hint(binder->error, "--query takes one SELECT, and changes nothing");
}

static bool describe_postgres(struct binder *binder, const struct stage *open)
{
    const struct word *url = open->arguments[0].paths;
    struct database_table *table = table_requested(binder, open);
    struct postgres postgres = { 0 };

    if (!table)
        return false;
    if (open->arguments[0].path_count > 1)
        return error_spell(binder->error, url[1].at, "open takes a PostgreSQL URL alone") ||
               error_hint(binder->error, "add others with union [ open … ]");
    if (!binder_may_run(binder, &(struct rel){ .effects = EFFECT_OUTSIDE }))
        return false;
    table->kind = "postgres";
    table->address = url->text.bytes;
    table->shown = postgres_check_url(binder->arena, url->text, binder->error);

    bool ok = table->shown &&
              postgres_open(&postgres, binder->context, table->address, table->shown, false,
                            binder->error) &&
              (table->query ? describe_query : describe_table)(binder, &postgres, table);

    postgres_close(&postgres);
    return ok && bind_table_scan(binder, &postgres_connector, table, EFFECT_OUTSIDE);
}

const struct connector postgres_connector = {
    .schemes = "postgres postgresql",
    .skips = true,
    .describe = describe_postgres,
    .explain = explain_table,
    .drive = postgres_drive,
};
