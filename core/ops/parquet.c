/*
 * Parquet, as CSV to and from the duckdb program. Its SQL names the file as a descriptor and each
 * column by its number, so that no path and no name is ever part of a statement.
 */
#include "base/file.h"
#include "base/input.h"
#include "engine/drive.h"
#include "format/csv.h"
#include "format/json.h"
#include "ops/formats.h"
#include "ops/read.h"
#include "plan/files.h"

#include <unistd.h>

#define SETTINGS "SET autoinstall_known_extensions = false; SET temp_directory = ''; "
#define THE_FILE "read_parquet('/dev/fd/3', hive_partitioning = false)"
#define TO_OUTPUT "TO '/dev/stdout' (USE_TMP_FILE false, FORMAT "

static const char *const duckdb_argv[] = {
    "duckdb", "-init", "/dev/null", "-batch", "-bail", NULL
};

static struct command duckdb(int fd)
{
    return (struct command){ duckdb_argv, .package = "duckdb (from duckdb.org or conda-forge)",
                             .extra_fd = fd };
}

/* Reading */

static uint16_t kind_of_type(struct str type)
{
    if (str_is(type, "BOOLEAN"))
        return VALUE_BOOL;
    return str_is(type, "JSON") || str_ends_with(type, STR("]")) ||
                   str_starts_with(type, STR("STRUCT")) || str_starts_with(type, STR("MAP"))
               ? VALUE_MAP
               : VALUE_CELL;
}

static void select_column(struct buf *sql, size_t number, struct str type)
{
    buf_add_text(sql, number > 1 ? ", " : "");
    if (kind_of_type(type) == VALUE_MAP)
        buf_printf(sql, "json(to_json(#%zu))", number);
    else if (str_in_list(type, "DOUBLE FLOAT"))
        buf_printf(sql, "regexp_replace(#%zu::VARCHAR, '\\.0$', '')", number);
    else
        buf_printf(sql, "#%zu", number);
}

/* From rows of a name and a type, to a layout and the statement that gives its rows. */
static bool read_description(struct binder *binder, struct str text, struct layout *layout,
                             struct buf *sql)
{
    const struct csv_index *index = csv_index(binder->arena, binder->context->simd, text, layout);
    size_t width = index ? index->grid.rows : 0;
    struct batch batch = { binder->arena, binder->context->simd, width };
    uint16_t *kinds = BINDER_ARRAY(binder, uint16_t, width);

    layout->names = BINDER_ARRAY(binder, struct str, width);
    layout->marks = BINDER_ARRAY(binder, uint16_t, width);
    if (!index || !kinds || !layout->names || !layout->marks)
        return false;

    const struct value *names =
        batch_resolve(&batch, &(struct column){ NULL, &index->grid.cutter, 0 });
    const struct value *types =
        batch_resolve(&batch, &(struct column){ NULL, &index->grid.cutter, 1 });

    buf_add_text(sql, SETTINGS "COPY (SELECT ");
    for (size_t i = 0; names && types && i < width; i++) {
        layout->names[i] = value_str(names[i]);
        layout->marks[i] = VALUE_DECIMAL_POINT;
        kinds[i] = kind_of_type(value_str(types[i]));
        select_column(sql, i + 1, value_str(types[i]));
    }
    buf_add_text(sql, " FROM " THE_FILE ") " TO_OUTPUT "csv, HEADER false);\n");
    layout->width = width;
    layout->kinds = kinds;
    return names && types && !sql->failed && layout_keep(layout, binder->arena);
}

static bool describe_file(struct binder *binder, int fd, struct layout *layout,
                          struct program *program)
{
    struct str ask =
        STR(SETTINGS "COPY (SELECT column_name, column_type FROM (DESCRIBE FROM " THE_FILE
                     ")) " TO_OUTPUT "csv, HEADER false);\n");
    struct command command = duckdb(fd);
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
bool settle_parquet(struct binder *binder, struct read_input *input)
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
        *program =
            (struct program){ duckdb(fd), .name = layout->path, .file = fd ? NULL : layout->path };
        ok = describe_file(binder, fd ? fd : file.fd, layout, program);
    }
    input_close(&file);

    unsigned effects = branch.head ? branch.head->effects : 0;

    branch.head = NULL;
    ok = ok && bind_program(&branch, program, effects);
    input->bytes = branch.head;
    return ok;
}

/* Writing. A column takes a type only if every value in it would come back as it is spelled. */

enum fit { FITS_INTEGER = 1, FITS_DOUBLE = 2, FITS_DECIMAL = 4, FITS_BOOLEAN = 8, FITS_JSON = 16 };

struct typing {
    unsigned misfits;
    uint32_t scales; /* a bit for each count of decimal places that has been seen */
    bool seen;
};

static unsigned fits_of(struct value value, uint32_t *scales)
{
    struct number_text room, again;
    struct str text = value_text(value, &room);

    if (value.kind == VALUE_BOOL)
        return FITS_BOOLEAN;
    if (value.kind == VALUE_LIST || value.kind == VALUE_MAP)
        return FITS_JSON;
    if (value.kind == VALUE_STRING || !json_is_number(text))
        return 0;

    struct number number = number_read(text);
    const char *point = memchr(text.bytes, '.', text.len);
    unsigned fits = number.kind == NUMBER_INT && !str_is(text, "-0") ? FITS_INTEGER : 0;

    if (value.flags & VALUE_DECIMAL_COMMA && point)
        return 0;
    if (str_equal(text, value_text(value_real(number_real(number)), &again)))
        fits |= FITS_DOUBLE;
    if (point && text.len <= 19 && !memchr(text.bytes, 'e', text.len) &&
        !memchr(text.bytes, 'E', text.len) && (number.real != 0 || text.bytes[0] != '-')) {
        *scales |= 1U << (text.bytes + text.len - point - 1);
        fits |= FITS_DECIMAL;
    }
    return fits;
}

static void print_type(struct buf *sql, struct typing typing)
{
    unsigned fits = typing.seen ? ~typing.misfits : 0;

    if (fits & FITS_INTEGER)
        buf_add_text(sql, "'BIGINT'");
    else if (fits & FITS_DOUBLE)
        buf_add_text(sql, "'DOUBLE'");
    else if (fits & FITS_DECIMAL && !(typing.scales & (typing.scales - 1)))
        buf_printf(sql, "'DECIMAL(18, %d)'", __builtin_ctz(typing.scales));
    else
        buf_add_text(sql, fits & FITS_BOOLEAN ? "'BOOLEAN'"
                          : fits & FITS_JSON  ? "'JSON'"
                                              : "'VARCHAR'");
}

struct writing {
    int fd;
    struct typing *typings; /* of each column, for each worker */
    struct arena arena;
};

static const struct csv_style plain_csv = { ',' };

static bool write_text(struct writing *writing, struct str text, struct error *err)
{
    if (!text.bytes)
        return error_memory(err);
    return fd_write(writing->fd, text) || error_errno(err, "cannot write in %s", scratch_folder());
}

static bool write_open(struct step *step, struct error *err)
{
    const struct schema *table = &step->node->input->schema;
    struct writing *writing = step->state;

    writing->fd = scratch_open(err);
    writing->typings =
        ARENA_ZEROS(&writing->arena, struct typing, table->width * step->context->threads);
    return writing->fd >= 0 && (writing->typings || error_memory(err)) &&
           write_text(writing,
                      csv_print_names(&writing->arena, step->context->simd, table, plain_csv), err);
}

static bool write_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t width = step->node->input->schema.width;
    struct typing *typings = ((struct writing *)step->state)->typings + worker->id * width;
    struct str text = csv_print(batch, width, plain_csv);

    for (size_t i = 0; text.bytes && i < width; i++) {
        const struct value *values = batch_column(batch, i);

        for (size_t row = 0; row < batch->count && typings[i].misfits != ~0U; row++) {
            if (value_is_nil(values[row]))
                continue;
            typings[i].misfits |= ~fits_of(values[row], &typings[i].scales);
            typings[i].seen = true;
        }
    }
    batch_set_bytes(batch, text);
    return text.bytes || error_memory(&worker->error);
}

static enum flow write_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_of(write_text(step->state, batch->text, &worker->error));
}

static void print_statement(const struct step *step, struct buf *sql)
{
    const struct writing *writing = step->state;
    size_t width = step->node->input->schema.width;

    buf_add_text(sql, SETTINGS "COPY (FROM read_csv('/dev/fd/3', header = true, skip = 0, "
                               "delim = ',', quote = '\"', escape = '\"', comment = '', "
                               "new_line = '\\n', max_line_size = 32000000, types = [");
    for (size_t i = 0; i < width; i++) {
        struct typing all = { 0 };

        for (unsigned worker = 0; worker < step->context->threads; worker++) {
            struct typing typing = writing->typings[worker * width + i];

            all = (struct typing){ all.misfits | typing.misfits, all.scales | typing.scales,
                                   all.seen || typing.seen };
        }
        buf_add_text(sql, i ? ", " : "");
        print_type(sql, all);
    }
    buf_add_text(sql, "])) " TO_OUTPUT "parquet);\n");
}

static bool write_finish(struct step *step, struct error *err)
{
    struct program program = { duckdb(((struct writing *)step->state)->fd), .name = "Parquet" };
    struct buf sql = { 0 };

    print_statement(step, &sql);
    program.input = buf_str(&sql);

    bool ok = sql.failed ? error_memory(err) : step_drive_program(step, &program, err);

    buf_release(&sql);
    return ok;
}

static void write_close(struct step *step)
{
    struct writing *writing = step->state;

    fd_close(&writing->fd);
    arena_release(&writing->arena);
}

static const struct node_type write_node = {
    .name = "print Parquet through duckdb",
    .state_size = sizeof(struct writing),
    .ordered = true,
    .absorbs = true,
    .hoards = true,
    .open = write_open,
    .prepare = write_prepare,
    .push = write_push,
    .finish = write_finish,
    .close = write_close,
};

bool bind_to_parquet(struct binder *binder)
{
    if (!bind_as_table(binder))
        return false;
    if (!binder_schema(binder)->width)
        return error_failed(binder->error, "there are no columns, which Parquet cannot hold");
    return bind_node(binder, (struct node){ &write_node, .schema = SCHEMA_BYTES });
}
