/* Reading Parquet, as the CSV that duckdb makes of it. */
#include "base/codec/input.h"
#include "format/csv/csv.h"
#include "io/text/duckdb.h"
#include "io/text/read.h"
#include "plan/input/files.h"

#define THE_FILE "read_parquet(" DUCKDB_INPUT ", hive_partitioning = false)"
#define JSON_STRING "\"(?:[^\"\\\\]|\\\\.)*\""

static uint16_t kind_of_type(struct str type)
{
    if (str_is(type, "BOOLEAN"))
        return VALUE_BOOL;
    if (str_in_list(type, "VARCHAR BLOB"))
        return VALUE_STRING;
    return str_is(type, "JSON") || str_ends_with(type, STR("]")) ||
                   str_starts_with(type, STR("STRUCT")) || str_starts_with(type, STR("MAP"))
               ? VALUE_MAP
               : VALUE_CELL;
}

/* duckdb's own way to drop the space from JSON would respell its numbers. */
static void select_json_text(struct buf *sql, size_t number)
{
    buf_printf(sql,
               "CASE WHEN NOT json_valid(#%zu) THEN error('a column of JSON holds other text') "
               "ELSE regexp_replace(#%zu::VARCHAR, '(" JSON_STRING ")|\\s+', '\\1', 'g') END",
               number, number);
}

/* JSON has no NaN or Infinity. One more NaN at the end keeps each match outside the strings. */
static void select_nested_reals(struct buf *sql, size_t number)
{
    buf_printf(sql,
               "left(regexp_replace(json(to_json(#%zu)) || 'NaN', '((?:" JSON_STRING
               "|[^\"NI-]|-\\d)*)(?:NaN|-?Infinity)', '\\1null', 'g'), -4)",
               number);
}

static bool mentions(struct str type, const char *word)
{
    return memmem(type.bytes, type.len, word, strlen(word));
}

static void select_column(struct buf *sql, size_t number, struct str type)
{
    bool nested = kind_of_type(type) == VALUE_MAP;
    bool real = mentions(type, "DOUBLE") || mentions(type, "FLOAT");

    buf_add_text(sql, number > 1 ? ", " : "");
    if (str_is(type, "JSON"))
        select_json_text(sql, number);
    else if (nested && real)
        select_nested_reals(sql, number);
    else if (nested)
        buf_printf(sql, "json(to_json(#%zu))", number);
    else if (real)
        buf_printf(sql, "regexp_replace(#%zu::VARCHAR, '\\.0$', '')", number);
    else
        buf_printf(sql, "#%zu", number);
}

/* From rows of a name and a type, to a layout and the statement that gives its rows. */
static bool read_description(struct binder *binder, struct str text, struct layout *layout,
                             struct buf *sql)
{
    const struct csv_index *index = csv_index(binder->arena, binder->context->simd, text, layout);
    size_t width = index ? index->fields.rows : 0;
    struct batch batch = { binder->arena, binder->context->simd, width };
    uint16_t *kinds = BINDER_ARRAY(binder, uint16_t, width);

    layout->names = BINDER_ARRAY(binder, struct str, width);
    layout->types = BINDER_ARRAY(binder, struct column_type, width);
    if (!index || !kinds || !layout->names || !layout->types)
        return false;

    const struct value *names =
        batch_resolve(&batch, &(struct column){ NULL, &index->fields.reader, 0 });
    const struct value *types =
        batch_resolve(&batch, &(struct column){ NULL, &index->fields.reader, 1 });

    buf_add_text(sql, DUCKDB_SETTINGS "COPY (SELECT ");
    for (size_t i = 0; names && types && i < width; i++) {
        layout->names[i] = value_str(names[i]);
        layout->types[i].flags = VALUE_DECIMAL_POINT;
        kinds[i] = kind_of_type(value_str(types[i]));
        select_column(sql, i + 1, value_str(types[i]));
    }
    buf_add_text(sql, " FROM " THE_FILE ") " DUCKDB_OUTPUT "csv, HEADER false);\n");
    layout->width = width;
    layout->kinds = kinds;
    return names && types && !sql->failed && layout_keep(layout, binder->arena);
}

static bool describe_file(struct binder *binder, int fd, struct layout *layout,
                          struct program *program)
{
    struct str ask =
        STR(DUCKDB_SETTINGS "COPY (SELECT column_name, column_type FROM (DESCRIBE FROM " THE_FILE
                            ")) " DUCKDB_OUTPUT "csv, HEADER false);\n");
    struct command command = duckdb_command(fd);
    struct buf answer = { 0 }, sql = { 0 };
    bool ok;

    command.title = arena_printf(binder->arena, "reading %s, duckdb", layout->path).bytes;
    program->command.title = command.title;
    ok = process_run(binder->context, &command, ask, &answer, binder->error) &&
         ((read_description(binder, buf_str(&answer), layout, &sql) &&
           (program->input = arena_str(binder->arena, buf_str(&sql))).bytes) ||
          error_memory(binder->error));
    buf_release(&answer);
    buf_release(&sql);
    return ok;
}

/* duckdb must seek, so what is compressed or piped goes through a scratch file. */
bool sniff_parquet(struct binder *binder, struct read_input *input)
{
    struct layout *layout = &input->layout;
    struct program *program = BINDER_NEW(binder, struct program);
    struct binder branch = binder_branch(binder);
    struct input file = { 0 };
    int fd = 0;
    bool ok = program &&
              (input->bytes || input_open(&file, binder->context, layout->path, binder->error));

    *layout = (struct layout){ &format_csv, layout->path, .separator = ',', .quoted = true };
    branch.head = input->bytes;
    if (ok && !input_is_plain_file(&file))
        ok = (input->bytes || bind_files(&branch, (struct paths){ &layout->path, 1 })) &&
             bind_into_scratch(&branch, &fd);
    if (ok) {
        *program = (struct program){ duckdb_command(fd), .name = layout->path,
                                     .file = fd ? NULL : layout->path };
        ok = describe_file(binder, fd ? fd : file.fd, layout, program);
    }
    input_close(&file);

    unsigned effects = branch.head ? branch.head->effects : 0;

    branch.head = NULL;
    ok = ok && bind_program(&branch, program, effects);
    input->bytes = branch.head;
    return ok;
}
