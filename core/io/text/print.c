/* A stream as the lines of a format, for `to` and `save`. */
#include "base/unicode.h"
#include "batch/coerce.h"
#include "batch/escapes.h"
#include "engine/drive.h"
#include "exec/tabulate.h"
#include "expr/functions/characters.h"
#include "format/csv/csv.h"
#include "format/edn/edn.h"
#include "format/json/json.h"
#include "format/markdown.h"
#include "io/open.h"
#include "io/text/read.h"
#include "view/table.h"

struct printing {
    const char *format;
    struct print_options options;
    /* Give the batch's text, using `out` or not; NULL bytes where memory runs out. */
    struct str (*print)(const struct printing *printing, struct batch *batch, struct buf *out);
    struct schema schema; /* of what is printed */
};

static enum flow print_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct printing *printing = step->params;
    struct buf *out = step_local(step, worker->id);

    out->len = 0;

    struct str text = printing->print(printing, batch, out);

    if (!text.bytes || out->failed)
        return flow_if_memory(worker, false);
    batch_set_text(batch, text);
    return FLOW_MORE;
}

static void print_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        buf_release(step_local(step, worker));
}

static void print_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct printing *)node->params)->format);
}

static const struct node_type print_node = {
    .name = "print as",
    .local_size = sizeof(struct buf),
    .push = print_push,
    .close = print_close,
    .describe = print_describe,
};

/* The header is the names as a row, then `rule`; `mark` starts the file. */
static bool bind_printing(struct binder *binder, struct printing how, struct str mark, bool rule)
{
    struct printing *printing = BINDER_NEW(binder, struct printing);
    struct batch names = { binder->arena, binder->context->simd };
    struct buf header = { 0 }, out = { 0 };

    if (!printing)
        return false;
    *printing = how;
    printing->schema = *binder_schema(binder);
    if (!bind_node(binder, (struct node){ &print_node, printing, .schema = SCHEMA_LINES }))
        return false;
    if (how.options.no_header || printing->schema.shape != SHAPE_TABLE || !printing->schema.width)
        return true;

    struct str text = batch_set_names(&names, &printing->schema) ? how.print(printing, &names, &out)
                                                                 : (struct str){ 0 };

    buf_add_str(&header, mark);
    buf_add_str(&header, text);
    if (rule)
        markdown_print_rule(&header, printing->schema.width);
    if (text.bytes)
        text = header.failed || out.failed ? (struct str){ 0 }
                                           : arena_str(binder->arena, buf_str(&header));
    buf_release(&header);
    buf_release(&out);
    return text.bytes ? bind_heading(binder, text) : error_memory(binder->error);
}

/* Tables */

static bool records_as_table(struct binder *binder)
{
    return binder_schema(binder)->shape != SHAPE_RECORDS || bind_as_table(binder);
}

static struct str print_csv(const struct printing *printing, struct batch *batch,
                            UNUSED struct buf *out)
{
    struct csv_style style = { ',', printing->options.excel, printing->options.lines_are_csv };

    return csv_print(batch, printing->schema.names ? printing->schema.width : 0, style);
}

static bool bind_csv(struct binder *binder, struct print_options options)
{
    struct str mark = options.excel ? BYTE_ORDER_MARK : STR("");

    return records_as_table(binder) &&
           bind_printing(binder, (struct printing){ "csv", options, print_csv }, mark, false);
}

#define OFFER_CSV "save it as .csv, which can"

static enum flow check_tsv_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct schema *table = &step->node->schema;
    struct cell_place place;

    if (!batch_find_escape(batch, table->width, &place))
        return flow_if_memory(worker, false);
    if (place.column == NO_ESCAPE)
        return FLOW_MORE;
    (void)error_failed(&worker->error, "%.*s has a tab or a newline, which TSV cannot hold",
                       STR_ARG(table->names[place.column]));
    error_set_hint(&worker->error, OFFER_CSV);
    return flow_of(error_blame_row(&worker->error, batch, place.row));
}

static const struct node_type check_tsv_node = { .name = "check for tabs", .push = check_tsv_push };

static bool bind_tsv(struct binder *binder, struct print_options options)
{
    if (!records_as_table(binder))
        return false;

    const struct schema *table = binder_schema(binder);

    if (options.exact && schema_find_escape(table) != NO_ESCAPE)
        return error_failed(binder->error,
                            "a name has a tab or a newline, which TSV cannot hold") ||
               error_hint(binder->error, OFFER_CSV);
    if (options.exact && table->names && !bind_step(binder, &check_tsv_node, NULL))
        return false;
    return options.no_header ? bind_as_headless_text(binder) : bind_as_text(binder);
}

static struct str print_markdown(const struct printing *printing, struct batch *batch,
                                 struct buf *out)
{
    markdown_print(out, batch, printing->schema.width);
    return buf_str(out);
}

static bool bind_markdown(struct binder *binder, struct print_options options)
{
    return bind_as_table(binder) &&
           bind_printing(binder, (struct printing){ "markdown", options, print_markdown }, STR(""),
                         true);
}

/* The further lines of a value start under its first. */
static void print_indented(struct buf *out, struct str text, size_t indent)
{
    while (text.len) {
        size_t len = first_line(text);

        buf_add(out, text.bytes, len);
        text = str_after(text, len);
        buf_repeat(out, ' ', text.len ? indent : 0);
    }
    buf_add_byte(out, '\n');
}

static struct str print_vertical(const struct printing *printing, struct batch *batch,
                                 struct buf *out)
{
    const struct schema *table = &printing->schema;
    size_t indent = 0;

    for (size_t c = 0; c < table->width; c++)
        indent = max_size(indent, count_characters(table->names[c]) + 2);
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t c = 0; c < table->width; c++) {
            const struct value *values = batch_column(batch, c);
            struct number_text room;

            if (!values)
                return (struct str){ 0 };

            struct str text = value_text(values[row], &room);

            buf_add_str(out, table->names[c]);
            buf_repeat(out, ' ', text.len ? indent - count_characters(table->names[c]) : 0);
            print_indented(out, text, indent);
        }
        buf_add_byte(out, '\n');
    }
    return buf_str(out);
}

static bool bind_vertical(struct binder *binder, struct print_options options)
{
    options.no_header = true;
    return bind_as_table(binder) &&
           bind_printing(binder, (struct printing){ "vertical", options, print_vertical }, STR(""),
                         false);
}

/* The aligned table is laid out a block of rows at a time. */

enum { BLOCK_ROWS = 100000 };

struct aligning {
    struct sample sample;
    struct table table;
    struct buf out;
};

static bool align_open(struct step *step, struct error *err)
{
    struct aligning *aligning = step->state;

    aligning->table.headless = step->params;
    aligning->table.exact = true;
    return sample_start(&aligning->sample, &step->node->input->schema, SIZE_MAX) ||
           error_memory(err);
}

static bool align_block(struct aligning *aligning)
{
    table_print(&aligning->table, &aligning->sample, 0, aligning->sample.count, &aligning->out);
    sample_forget_rows(&aligning->sample);
    return !aligning->out.failed;
}

static enum flow align_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct aligning *aligning = step->state;

    aligning->out.len = 0;
    for (size_t done = 0; done < batch->count;) {
        struct batch part = *batch;
        size_t count = min_size(batch->count - done, BLOCK_ROWS - aligning->sample.count);

        if (!batch_slice(&part, done, count) || !sample_add(&aligning->sample, &part) ||
            (aligning->sample.count == BLOCK_ROWS && !align_block(aligning)))
            return flow_if_memory(worker, false);
        done += count;
    }

    struct str text = arena_str(batch->arena, buf_str(&aligning->out));

    batch_set_text(batch, text);
    return flow_if_memory(worker, text.bytes);
}

static bool align_finish(struct step *step, struct error *err)
{
    struct aligning *aligning = step->state;

    aligning->out.len = 0;
    if ((aligning->sample.count || !aligning->sample.total) && !align_block(aligning))
        return error_memory(err);
    return step_drive_text(step, buf_str(&aligning->out), err);
}

static void align_close(struct step *step)
{
    struct aligning *aligning = step->state;

    sample_release(&aligning->sample);
    table_release(&aligning->table);
    buf_release(&aligning->out);
}

static const struct node_type align_node = {
    .name = "print aligned",
    .state_size = sizeof(struct aligning),
    .ordered = true,
    .open = align_open,
    .push = align_push,
    .finish = align_finish,
    .close = align_close,
};

static bool bind_aligned(struct binder *binder, struct print_options options)
{
    const void *headless = options.no_header ? &align_node : NULL;

    return records_as_table(binder) &&
           bind_node(binder, (struct node){ &align_node, headless, .schema = SCHEMA_LINES });
}

/* Records */

/* The fields of lines are A, B, …, as many as each has. */
static enum flow letters_push(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    struct cells cells;
    size_t width = 0;

    if (!batch_cells(batch, &cells))
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < batch->count; row++)
        width = max_size(width, cells.starts[row + 1] - cells.starts[row]);

    struct str *names = ARENA_ARRAY(batch->arena, struct str, width);
    bool ok = names;

    for (size_t i = 0; ok && i < width; i++)
        ok = (names[i] = column_letters(batch->arena, i)).bytes;
    return flow_if_memory(worker, ok && json_objects(batch, names, width, false));
}

static const struct node_type letters_node = { .name = "name the fields", .push = letters_push };

static bool bind_objects(struct binder *binder)
{
    if (binder_schema(binder)->shape == SHAPE_LINES)
        return bind_node(binder, (struct node){ &letters_node, .schema = SCHEMA_RECORDS });
    return bind_as_records(binder);
}

static enum flow check_json_push(UNUSED struct step *step, struct worker *worker,
                                 struct batch *batch)
{
    struct str text = batch_text(batch);

    if (!text.bytes || str_is_utf8(text))
        return flow_if_memory(worker, text.bytes);
    for (size_t row = 0;; row++) {
        struct str line = { text.bytes, first_line(text) };

        if (!require_utf8(line, STR("a row"), "written as JSON", &worker->error))
            return flow_of(error_blame_row(&worker->error, batch, row));
        text = str_after(text, line.len);
    }
}

static const struct node_type check_json_node = { .name = "check for UTF-8",
                                                  .is_stateless = true,
                                                  .push = check_json_push };

static bool bind_jsonl(struct binder *binder, UNUSED struct print_options options)
{
    return bind_objects(binder) && bind_as_lines(binder) &&
           bind_step(binder, &check_json_node, NULL);
}

static struct str print_edn(UNUSED const struct printing *printing, struct batch *batch,
                            struct buf *out)
{
    const struct value *rows = batch_rows(batch);

    for (size_t i = 0; rows && i < batch->count; i++) {
        if (rows[i].flags & VALUE_EDN_TWIN)
            buf_add_str(out, value_edn_twin(rows[i]));
        else
            edn_print_json(out, value_str(rows[i]));
        buf_add_byte(out, '\n');
    }
    return rows ? buf_str(out) : (struct str){ 0 };
}

static bool bind_edn(struct binder *binder, struct print_options options)
{
    return bind_objects(binder) &&
           bind_printing(binder, (struct printing){ "edn", options, print_edn }, STR(""), false);
}

/* One array. The last line so far is held back, until it is known whether a comma ends it. */

static bool array_prepare(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    size_t room = 2 * batch->count;

    for (size_t i = 0; rows && i < batch->count; i++)
        room += rows[i].len;

    char *text = rows ? arena_alloc(batch->arena, room) : NULL, *to = text;

    if (!text)
        return error_memory(&worker->error);
    for (size_t i = 0; i < batch->count; i++)
        to = mempcpy(copy_padded(to, rows[i].bytes, rows[i].len), ",\n", 2);
    batch_replace_text(batch, str_between(text, to));
    return true;
}

static enum flow array_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct buf *held = step->state;
    struct batch before = { batch->arena, batch->simd };
    struct str text = batch->text,
               lines = arena_str(batch->arena, held->len ? buf_str(held) : STR("[\n"));
    size_t last = batch->count > 1 ? whole_lines((struct str){ text.bytes, text.len - 1 }) : 0;

    held->len = 0;
    buf_add_str(held, str_after(text, last));
    if (!lines.bytes || held->failed)
        return flow_if_memory(worker, false);
    batch_set_text(&before, lines);
    batch_set_text(batch, (struct str){ text.bytes, last });
    return step_emit(step, worker, &before);
}

static bool array_finish(struct step *step, struct error *err)
{
    struct buf *held = step->state;
    bool any = held->len;

    held->len -= any ? 2 : 0;
    buf_add_text(held, any ? "\n]\n" : "[]\n");
    return held->failed ? error_memory(err) : step_drive_text(step, buf_str(held), err);
}

static void array_close(struct step *step)
{
    buf_release(step->state);
}

static const struct node_type array_node = {
    .name = "print as an array",
    .state_size = sizeof(struct buf),
    .ordered = true,
    .prepare = array_prepare,
    .push = array_push,
    .finish = array_finish,
    .close = array_close,
};

static bool bind_json(struct binder *binder, struct print_options options)
{
    return bind_jsonl(binder, options) &&
           bind_node(binder, (struct node){ &array_node, .schema = SCHEMA_LINES });
}

const struct printer printers[] = {
    { "csv", "csv", bind_csv },
    { "tsv", "tsv tab", bind_tsv },
    { "json", "json", bind_json },
    { "jsonl", "jsonl ndjson", bind_jsonl },
    { "edn", "edn", bind_edn },
    { "markdown", "md markdown", bind_markdown },
    { "table", "", bind_aligned },
    { "vertical", "", bind_vertical },
    { 0 },
};

const struct printer *printer_named(struct str name)
{
    for (const struct printer *printer = printers; printer->name; printer++)
        if (str_is(name, printer->name))
            return printer;
    return NULL;
}
