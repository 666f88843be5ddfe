/*
 * Writes a workbook of one sheet through libxlsxwriter, which keeps one row in memory and the rest
 * in a scratch file. A value that a typed cell would change is written as text.
 */
#include "io/workbook/workbook.h"

#include "base/civil.h"
#include "base/codec/magic.h"
#include "base/os/file.h"
#include "base/os/library.h"
#include "base/os/platform.h"
#include "base/remote/remote.h"
#include "engine/drive.h"
#include "format/typed/convert.h"
#include "io/typed/typed.h"
#include "plan/input/files.h"

#include <math.h>
#include <xlsxwriter.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(workbook_new_opt) X(workbook_add_worksheet) X(workbook_add_format) X(workbook_close) \
    X(workbook_validate_sheet_name) X(lxw_workbook_free) X(lxw_strerror) X(format_set_bold) \
    X(format_set_num_format) X(worksheet_set_column) X(worksheet_freeze_panes) \
    X(worksheet_write_string) X(worksheet_write_number) X(worksheet_write_boolean)
/* clang-format on */

enum { CELL_UNITS = 32767 /* of UTF-16 */, EXACT_DIGITS = 15, MILLISECOND_SCALE = 3 };

struct save_params {
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } lib;
    struct declared_type table;
    struct sheet_options options;
};

struct saving {
    const struct save_params *params;
    lxw_workbook *book;
    lxw_worksheet *sheet;
    lxw_format *formats[DECLARED_TIMESTAMP + 1]; /* by the kind of a column */
    int fd;                                      /* of the finished workbook */
    uint32_t row;
    struct buf text;
    struct error *err;
};

/* Cells */

static bool check(const struct saving *saving, lxw_error status)
{
    return !status || error_failed(saving->err, "cannot write the workbook: %s",
                                   saving->params->lib.lxw_strerror(status));
}

static size_t utf16_length(struct str text)
{
    size_t units = 0;

    for (size_t i = 0; i < text.len; i++)
        units += (size_t)((text.bytes[i] & 0xc0) != 0x80) + ((uint8_t)text.bytes[i] >= 0xf0);
    return units;
}

/* The library escapes control characters, but not NUL, U+FFFE, U+FFFF or what looks like an escape.
 */
static void escape_text(struct buf *out, struct str text)
{
    for (size_t used; text.len; text = str_after(text, used)) {
        uint8_t byte = (uint8_t)*text.bytes;

        used = 1;
        if (!byte || (byte == '_' && xlsx_escape_length(text))) {
            buf_printf(out, "_x%04X_", byte);
        } else if (byte == 0xef && text.len > 2 && text.bytes[1] == '\xbf' &&
                   (uint8_t)text.bytes[2] >= 0xbe) {
            buf_add_text(out, text.bytes[2] == '\xbe' ? "_xFFFE_" : "_xFFFF_");
            used = 3;
        } else {
            buf_add_byte(out, (char)byte);
        }
    }
}

static bool write_text(struct saving *saving, size_t column, struct str text, lxw_format *format)
{
    if (text.len > CELL_UNITS && utf16_length(text) > CELL_UNITS)
        return error_failed(
            saving->err, "row %u of the sheet has a cell of over %d characters, the limit, in %.*s",
            saving->row + 1, CELL_UNITS, STR_ARG(saving->params->table.children[column].name));
    if (saving->params->table.children[column].kind == DECLARED_BINARY && !str_is_utf8(text))
        return error_failed(saving->err, "%.*s is binary, which a workbook cannot hold",
                            STR_ARG(saving->params->table.children[column].name));
    saving->text.len = 0;
    escape_text(&saving->text, text);
    if (!buf_text(&saving->text))
        return error_memory(saving->err);
    return check(saving, saving->params->lib.worksheet_write_string(saving->sheet, saving->row,
                                                                    (lxw_col_t)column,
                                                                    saving->text.bytes, format));
}

static size_t significant_digits(struct str number)
{
    size_t digits = 0, significant = 0;

    for (size_t i = 0; i < number.len; i++) {
        digits += is_digit(number.bytes[i]) && (digits || number.bytes[i] != '0');
        significant = is_digit(number.bytes[i]) && number.bytes[i] != '0' ? digits : significant;
    }
    return significant;
}

/* Days since the start of 1900, to the millisecond; or NaN. */
static double serial_of(const struct declared_type *type, int64_t word)
{
    int64_t unit = integer_powers_of_ten[type->scale];
    double days = type->kind == DECLARED_DATE ? (double)word : (double)word / (double)unit / DAY;

    if (type->scale > MILLISECOND_SCALE && word % (unit / 1000))
        return NAN;
    if (type->kind == DECLARED_TIME)
        return days < 1 ? days : NAN;
    if (days * DAY >= LATEST_SECOND + 1)
        return NAN;
    days += SERIAL_1970;
    return days >= SERIAL_LEAP_DAY + 1 ? days : NAN; /* spreadsheets disagree on earlier days */
}

/* The number that stands for a value exactly; or NaN. */
static double number_of(const struct array *array, size_t row, struct str text)
{
    const struct declared_type *type = array->type;
    int64_t word = array->layout == ARRAY_WORDS ? (int64_t)array_words(array)[row] : 0;
    double real;

    switch (type->kind) {
    case DECLARED_INTEGER:
        return word <= INT64_C(1) << 53 && word >= (type->is_unsigned ? 0 : -(INT64_C(1) << 53))
                   ? (double)word
                   : NAN;
    case DECLARED_FLOAT:
        return *(double *)memcpy(&real, &word, sizeof real);
    case DECLARED_DECIMAL:
        return significant_digits(text) <= EXACT_DIGITS ? number_real(number_read(text)) : NAN;
    case DECLARED_DATE:
    case DECLARED_TIME:
    case DECLARED_TIMESTAMP:
        return serial_of(type, word);
    default:
        return NAN;
    }
}

static bool write_cell(struct saving *saving, const struct array *array, size_t row, size_t column,
                       struct value value)
{
    const struct save_params *params = saving->params;
    struct number_text room;
    struct str text = value_text(value, &room);
    double number = number_of(array, row, text);

    if (array->type->kind == DECLARED_BOOLEAN)
        return check(saving, params->lib.worksheet_write_boolean(
                                 saving->sheet, saving->row, (lxw_col_t)column,
                                 (int)array_words(array)[row], NULL));
    if (!(fabs(number) < 1e308)) /* a sheet's limit */
        return write_text(saving, column, text, NULL);
    return check(saving,
                 params->lib.worksheet_write_number(saving->sheet, saving->row, (lxw_col_t)column,
                                                    number, saving->formats[array->type->kind]));
}

/* The executor */

/* A date in a column that is too narrow shows as ####. */
static bool lay_out(struct saving *saving)
{
    static const char *const codes[DECLARED_TIMESTAMP + 1] = {
        [DECLARED_INTEGER] = "0",
        [DECLARED_DATE] = "yyyy-mm-dd",
        [DECLARED_TIME] = "hh:mm:ss",
        [DECLARED_TIMESTAMP] = "yyyy-mm-dd hh:mm:ss",
    };
    const struct save_params *params = saving->params;
    lxw_format *bold = params->lib.workbook_add_format(saving->book);
    bool ok = bold || error_memory(saving->err);

    for (size_t kind = 0; ok && kind < COUNT_OF(codes); kind++) {
        if (!codes[kind])
            continue;
        saving->formats[kind] = params->lib.workbook_add_format(saving->book);
        if (!saving->formats[kind])
            return error_memory(saving->err);
        params->lib.format_set_num_format(saving->formats[kind], codes[kind]);
    }
    for (lxw_col_t i = 0; ok && i < params->table.child_count; i++) {
        const struct declared_type *type = &params->table.children[i];
        size_t width =
            max_size(type->kind == DECLARED_TIMESTAMP ? 20 : 14, min_size(type->name.len + 2, 40));

        ok = check(saving,
                   params->lib.worksheet_set_column(saving->sheet, i, i, (double)width, NULL));
    }
    if (!ok || params->options.no_header)
        return ok;
    params->lib.format_set_bold(bold);
    params->lib.worksheet_freeze_panes(saving->sheet, 1, 0);
    for (size_t i = 0; ok && i < params->table.child_count; i++)
        ok = write_text(saving, i, params->table.children[i].name, bold);
    saving->row++;
    return ok;
}

static bool save_open(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct saving *saving = step->state;
    struct word name = params->options.name;
    lxw_workbook_options options = { .constant_memory = true, .tmpdir = (char *)scratch_folder() };

    *saving = (struct saving){ params, .fd = scratch_open(err), .err = err };
    if (saving->fd < 0)
        return false;
    saving->book = params->lib.workbook_new_opt(fd_path(saving->fd).text, &options);
    if (!saving->book)
        return error_memory(err);
    if (name.text.bytes &&
        (!name.text.len || !str_is_utf8(name.text) ||
         params->lib.workbook_validate_sheet_name(saving->book, name.text.bytes)))
        return error_spell(err, name.at,
                           "a sheet's name has 1 to 31 characters, none of []:*?/\\, and no ' at "
                           "either end");
    saving->sheet = params->lib.workbook_add_worksheet(saving->book, name.text.bytes);
    return saving->sheet ? lay_out(saving) : error_errno(err, "cannot write the workbook");
}

static bool save_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct save_params *params = step->params;
    struct array *rows = step_local(step, worker->id);

    if (!rows->type && !array_open(rows, &params->table))
        return error_memory(&worker->error);
    return batch_convert(batch, rows, &worker->error);
}

static enum flow save_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct saving *saving = step->state;
    const struct array *rows = step_local(step, worker->id);

    saving->err = &worker->error;
    if (saving->row + batch->count > SHEET_ROWS) {
        (void)error_failed(saving->err, "a sheet holds at most %d rows, with its header",
                           SHEET_ROWS);
        return flow_of(error_hint(saving->err, "save it as .csv or .parquet, or as several "
                                               "workbooks, as in save 'out/{year}.xlsx'"));
    }
    for (size_t row = 0; row < batch->count; row++, saving->row++) {
        for (size_t column = 0; column < rows->type->child_count; column++) {
            const struct value *values = batch_column(batch, column);

            if (!values)
                return flow_if_memory(worker, false);
            if (array_valid(&rows->children[column])[row] &&
                !write_cell(saving, &rows->children[column], row, column, values[row]))
                return FLOW_FAILED;
        }
    }
    return FLOW_MORE;
}

/* The library ignores a failure to write its scratch files, which leaves the sheet too short. */
static bool check_length(const struct saving *saving, struct context *context, uint64_t least)
{
    struct extractor *extractor = NULL;
    struct entry_header header = { "" };
    struct file_source file;
    uint64_t len = 0;

    if (file_source_open(&file, context, "the new workbook", saving->fd, saving->err))
        extractor = extractor_open(context, &file.source, NULL, saving->err);

    bool ok = extractor;

    while (ok && header.name) {
        ok = extractor_next(extractor, &header, saving->err);
        if (ok && header.name && str_starts_with(str_of(header.name), STR("xl/worksheets/sheet")))
            len = header.size;
    }
    extractor_close(extractor);
    file_source_close(&file);
    return ok && (len > least || error_failed(saving->err, "cannot write the workbook: %s is full",
                                              scratch_folder()));
}

static bool save_finish(struct step *step, struct error *err)
{
    struct saving *saving = step->state;
    FILE *rows = saving->sheet->optimize_tmpfile;
    lxw_workbook *book = saving->book;

    saving->err = err;
    if (!step_has_consumer(step))
        return true;
    if (fflush(rows) || ferror(rows))
        return error_errno(err, "cannot write a scratch file in %s", scratch_folder());

    uint64_t len = (uint64_t)ftello(rows);

    saving->book = NULL; /* closing frees it */
    return check(saving, saving->params->lib.workbook_close(book)) &&
           check_length(saving, step->context, len) &&
           step_drive_fd(step, saving->fd, "the new workbook", true, err);
}

static void save_close(struct step *step)
{
    struct saving *saving = step->state;

    for (unsigned i = 0; i < step->context->threads; i++)
        array_release(step_local(step, i));
    if (!saving->params)
        return;
    if (saving->book && saving->sheet)
        (void)fclose(saving->sheet->optimize_tmpfile);
    if (saving->book)
        saving->params->lib.lxw_workbook_free(saving->book);
    fd_close(&saving->fd);
    buf_release(&saving->text);
}

static const struct node_type save_node = {
    .name = "encode as xlsx",
    .state_size = sizeof(struct saving),
    .local_size = sizeof(struct array),
    .ordered = true,
    .is_sink = true,
    .open = save_open,
    .prepare = save_prepare,
    .push = save_push,
    .finish = save_finish,
    .close = save_close,
};

bool bind_as_workbook(struct binder *binder, struct sheet_options options)
{
    static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
    static const struct library library = { "libxlsxwriter.so.4", "libxlsxwriter4", names };
    struct save_params *params = BINDER_NEW(binder, struct save_params);

    if (!params || !library_load(&library, &params->lib, binder->error) ||
        !bind_as_typed(binder, &params->table))
        return false;
    params->options = options;
    if (params->table.child_count > SHEET_COLUMNS)
        return error_failed(binder->error, "a sheet holds at most %d columns", SHEET_COLUMNS);
    return bind_node(binder, (struct node){ &save_node, params, .schema = SCHEMA_BYTES });
}

/* Fails if the file is a workbook that has several sheets, or whose sheets cannot be counted. */
static bool check_one_sheet(struct binder *binder, const char *file)
{
    struct container *container =
        binder_container(binder, (struct read_input){ .layout.path = file });
    const struct workbook *book = container ? binder_workbook(binder, container) : NULL;

    if (book && book->tab_count == 1)
        return true;
    if (binder->error->kind == ERROR_INTERRUPTED)
        return false;
    (void)error_failed(binder->error, "%s is %s, which this would destroy", file,
                       book ? "a workbook of several sheets" : "a file that weir cannot read");
    return error_hint(binder->error, "choose another name, or remove it first");
}

/* A key that may be written but not read is taken to be new. */
static bool check_object_replaces(struct binder *binder, const char *path)
{
    struct remote *remote = remote_of(binder->context, binder->error);
    struct error refusal = { 0 };
    long status = 0;

    if (!remote)
        return false;
    if (object_probe(remote, path, NULL, &status, &refusal))
        return !object_named(binder->context, path)->version.size || check_one_sheet(binder, path);
    if (status == 403 || status == 404)
        return true;
    *binder->error = refusal;
    return false;
}

bool check_workbook_replaces(struct binder *binder, const char *path)
{
    if (path_is_s3(path))
        return binder->binding->forbidden || check_object_replaces(binder, path);

    const char *file = path_expand_home(binder->arena, path);
    const struct binary_format *old = file ? binary_format_of_file(file) : NULL;

    if (!old || old->kind != BINARY_WORKBOOK)
        return file || error_memory(binder->error);

    /* The listener is not told, as the rows do not come from this file. */
    struct context context = { .threads = 1,
                               .simd = binder->context->simd,
                               .memory = binder->context->memory,
                               .cancel = binder->context->cancel };
    struct binder quiet = binder_branch(binder);

    quiet.context = &context;
    return check_one_sheet(&quiet, file);
}
