/*
 * Writing Parquet, through a scratch file of CSV that duckdb reads. A column takes a type only if
 * every value in it would come back as it is spelled.
 */
#include "base/os/file.h"
#include "base/os/system.h"
#include "batch/coerce.h"
#include "engine/drive.h"
#include "exec/tabulate.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "io/text/duckdb.h"
#include "io/text/read.h"

#include <stdlib.h>
#include <strings.h>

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
    /* duckdb goes over to an exponent one digit later than weir does. */
    if (str_equal(text, value_text(value_real(number_real(number)), &again)) &&
        !str_ends_with(text, STR("e+15")))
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

enum { NIL_BYTES = 12, LEAST_LINE_LIMIT = 2 << 20 };

struct writing {
    int fd;
    struct typing *typings;        /* of each column, for each worker */
    char nil[NIL_BYTES + PADDING]; /* random letters stand for nil, so that "" need not */
    size_t longest;                /* of the texts written, which no line can pass */
    struct arena arena;
};

static const struct csv_style plain_csv = { ',' };

static bool write_text(struct writing *writing, struct str text, struct error *err)
{
    if (!text.bytes)
        return error_memory(err);
    writing->longest = max_size(writing->longest, text.len);
    return scratch_write(writing->fd, text, err);
}

static bool write_open(struct step *step, struct error *err)
{
    const struct schema *table = &step->node->input->schema;
    struct writing *writing = step->state;

    if ((writing->fd = scratch_open(err)) < 0 || !random_fill(writing->nil, NIL_BYTES, err))
        return false;
    for (size_t i = 0; i < NIL_BYTES; i++)
        writing->nil[i] = (char)((writing->nil[i] & 0x20) + 'A' + (uint8_t)writing->nil[i] % 26);
    writing->typings =
        ARENA_ZEROS(&writing->arena, struct typing, table->width * step->context->threads);
    return (writing->typings || error_memory(err)) &&
           write_text(writing,
                      csv_print_names(&writing->arena, step->context->simd, table, plain_csv), err);
}

/* Note which types a column's values fit, and give them with nil spelled out. */
static const struct value *survey(struct batch *batch, size_t column, struct value nil,
                                  struct typing *typing)
{
    const struct value *values = batch_column(batch, column);
    struct value *spelled = values ? ARENA_ARRAY(batch->arena, struct value, batch->count) : NULL;

    for (size_t row = 0; spelled && row < batch->count; row++) {
        bool is_nil = value_is_nil(values[row]);

        spelled[row] = is_nil ? nil : values[row];
        if (!is_nil && typing->misfits != ~0U) {
            typing->misfits |= ~fits_of(values[row], &typing->scales);
            typing->seen = true;
        }
    }
    return spelled;
}

static bool blame_encoding(const struct schema *table, struct batch *batch, struct error *err)
{
    for (size_t cell = 0; cell < batch->count * table->width; cell++) {
        size_t row = cell / table->width, column = cell % table->width;
        struct value value = batch->columns[column].values[row];

        if (!str_is_utf8(value_str(value))) {
            error_value(err, batch, row, table->names[column], value,
                        "which is not UTF-8, as text in Parquet must be");
            break;
        }
    }
    return error_hint(err, "open the file with --encoding");
}

static bool write_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct schema *table = &step->node->input->schema;
    const struct writing *writing = step->state;
    struct typing *typings = writing->typings + worker->id * table->width;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, table->width);
    struct value nil = value_cell((struct str){ writing->nil, NIL_BYTES });

    for (size_t i = 0; i < table->width; i++)
        if (!columns || !(columns[i].values = survey(batch, i, nil, &typings[i])))
            return error_memory(&worker->error);
    batch_replace_columns(batch, columns, table->width);

    struct str text = csv_print(batch, table->width, plain_csv);

    if (!text.bytes)
        return error_memory(&worker->error);
    if (!str_is_utf8(text))
        return blame_encoding(table, batch, &worker->error);
    batch_set_bytes(batch, text);
    return true;
}

static enum flow write_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_of(write_text(step->state, batch->text, &worker->error));
}

static void print_statement(const struct step *step, struct buf *sql)
{
    const struct writing *writing = step->state;
    size_t width = step->node->input->schema.width;
    size_t limit = max_size(writing->longest, LEAST_LINE_LIMIT) + 1;

    buf_printf(
        sql,
        DUCKDB_SETTINGS
        "COPY (FROM read_csv(" DUCKDB_INPUT ", header = true, skip = 0, "
        "delim = ',', quote = '\"', escape = '\"', comment = '', sample_size = 1, "
        "new_line = '\\n', nullstr = '%s', max_line_size = %zu, buffer_size = %zu, types = [",
        writing->nil, limit, 4 * limit);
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
    buf_add_text(sql, "])) " DUCKDB_OUTPUT "parquet);\n");
}

static bool write_finish(struct step *step, struct error *err)
{
    struct program program = { duckdb_command(((struct writing *)step->state)->fd),
                               .name = "Parquet" };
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
    .is_sink = true,
    .is_blocking = true,
    .open = write_open,
    .prepare = write_prepare,
    .push = write_push,
    .finish = write_finish,
    .close = write_close,
};

static int compare_names(const void *a, const void *b)
{
    const struct str *x = a, *y = b;

    return x->len != y->len ? (x->len > y->len) - (x->len < y->len)
                            : strncasecmp(x->bytes, y->bytes, x->len);
}

/* duckdb would change these names without a word. */
static bool check_names(struct binder *binder, const struct schema *table)
{
    struct str *names = BINDER_ARRAY(binder, struct str, table->width);

    if (!names)
        return false;
    qsort(memcpy(names, table->names, table->width * sizeof *names), table->width, sizeof *names,
          compare_names);
    for (struct str *name = names; name < names + table->width; name++) {
        const char *fault = NULL;

        if (!name->len || str_trim(*name).len < name->len)
            fault = "is empty, or has space around it";
        else if (!str_is_utf8(*name))
            fault = "is not UTF-8";
        else if (name > names && !compare_names(name - 1, name))
            fault = "differs from another only in letter case";
        if (fault)
            return error_failed(binder->error,
                                "cannot save the column \"%.*s\" as Parquet: its name %s",
                                STR_ARG(*name), fault) ||
                   error_hint(binder->error, "give it another with rename");
    }
    return true;
}

bool bind_to_parquet(struct binder *binder)
{
    if (!bind_as_table(binder))
        return false;
    if (!binder_schema(binder)->width)
        return error_failed(binder->error, "there are no columns, which Parquet cannot hold");
    return check_names(binder, binder_schema(binder)) &&
           bind_node(binder, (struct node){ &write_node, .schema = SCHEMA_BYTES });
}
