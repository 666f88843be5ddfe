/*
 * Leaves out the footer of each CSV file. The rows at the end of a chunk that are not plainly data
 * are held back. If data follows, they go on in front of it; if the file ends, they are judged.
 *
 * A total must be checked against the sums above it, and keeping sums would slow every file for the
 * sake of a few. So a file that ends in one is read a second time. A stream cannot be, so its text
 * is kept while it is small.
 */
#include "io/text/read.h"

#include "engine/drive.h"
#include "format/csv/body.h"
#include "plan/input/files.h"

enum { HELD_BYTES = 16 << 20, KEPT_BYTES = 16 << 20 };

struct holding {
    struct buf held;
    struct origin origin; /* of the held rows */
    struct omissions omitted;

    struct buf kept; /* all of a stream so far */
    bool overflowed;

    struct arena arena;
    long double **sums; /* by file, for the first `summed` */
    size_t summed;
};

/* Summing files again */

static bool can_read_again(const struct read_input *input)
{
    return !input->bytes || input->is_sheet;
}

struct summing {
    const struct read_params *params;
    long double **sums;
    size_t first, end; /* files */
};

static bool add_text_sums(const struct layout *layout, struct str text, struct batch *batch,
                          long double *sums)
{
    const struct csv_index *index = csv_index(batch->arena, batch->simd, text, layout);

    return index && csv_add_sums(index, 0, sums, batch->arena);
}

static bool sum_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct summing *summing = step->params;
    const struct layout *layout = &read_input_of(summing->params, batch->origin.file)->layout;
    long double **sums = step_local(step, worker->id);
    size_t file = batch->origin.file;

    *sums = NULL;
    if (file < summing->first || file >= summing->end || !layout->separator || !batch->text.len)
        return true;
    *sums = ARENA_ZEROS(batch->arena, long double, layout->width + 1);
    return (*sums && add_text_sums(layout, batch->text, batch, *sums)) ||
           error_memory(&worker->error);
}

static enum flow sum_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct summing *summing = step->params;
    const long double *sums = *(long double **)step_local(step, worker->id);
    size_t file = batch->origin.file;

    for (size_t i = 0; sums && i <= read_input_of(summing->params, file)->layout.width; i++)
        summing->sums[file][i] += sums[i];
    return batch->origin.ends_file && file + 1 == summing->end ? FLOW_DONE : FLOW_MORE;
}

static const struct node_type sum_node = {
    .name = "sum the columns",
    .local_size = sizeof(long double *),
    .ordered = true,
    .is_sink = true,
    .prepare = sum_prepare,
    .push = sum_push,
};

/* Each pass starts at the first file, so it takes in twice as many as the pass before. */
static bool sum_files(struct step *step, size_t file, struct error *err)
{
    const struct read_params *params = step->params;
    struct holding *holding = step->state;

    if (!holding->sums)
        holding->sums = ARENA_ARRAY(&holding->arena, long double *, params->count);

    struct summing summing = { params, holding->sums, file, min_size(2 * file + 1, params->count) };

    for (size_t i = file; i < summing.end; i++) {
        long double *sums =
            ARENA_ZEROS(&holding->arena, long double, params->inputs[i].layout.width + 1);

        if (!sums || !holding->sums)
            return error_memory(err);
        holding->sums[i] = sums;
    }
    holding->summed = summing.end;

    /* Where the input is only a range of a file, the side is all of that. */
    const struct node *records = step->node->side ? step->node->side : step->node->input;

    return plan_run(step->context, &(struct node){ &sum_node, &summing, records }, err);
}

/* Sets *sums to those of the file that is ending, or to NULL if they cannot be known. */
static bool find_sums(struct step *step, struct batch *batch, const long double **sums,
                      struct error *err)
{
    const struct read_params *params = step->params;
    struct holding *holding = step->state;
    size_t file = holding->origin.file;

    if (can_read_again(params->inputs)) {
        if (file >= holding->summed && !sum_files(step, file, err))
            return false;
        *sums = step->context->partial ? NULL : holding->sums[file];
        return true;
    }
    if (holding->overflowed)
        return true;

    const struct layout *layout = &params->inputs->layout;
    long double *made = ARENA_ZEROS(batch->arena, long double, layout->width + 1);

    *sums = made;
    return (made && add_text_sums(layout, buf_str(&holding->kept), batch, made)) ||
           error_memory(err);
}

/* Judging */

static size_t row_offset(const struct csv_index *index, size_t row)
{
    return row < index->fields.rows ? (size_t)(csv_row_text(index, row).bytes - index->text.bytes)
                                    : index->text.len;
}

/* Gives the length of text without any NULs that end it, and then with one newline. */
static size_t strip_padding(char *text, size_t len)
{
    if (!str_ends_with((struct str){ text, len }, STR("\0\0\n")))
        return len;
    for (len--; len && !text[len - 1];)
        len--;
    text[len] = '\n';
    return len + 1;
}

/* Blank lines that end a file are no rows, and get no note. */
static struct str without_blank_lines(struct str text)
{
    size_t len = text.len;

    while (len && (text.bytes[len - 1] == '\n' || text.bytes[len - 1] == '\r'))
        len--;
    return (struct str){ text.bytes, len ? len + first_line(str_after(text, len)) : 0 };
}

static bool error_doubt(const struct csv_index *index, struct footer footer, uint64_t line,
                        struct error *err)
{
    size_t rows = 0;

    for (size_t row = footer.start; row < index->fields.rows; row++) {
        enum row_kind kind = csv_row_kind(index, row);

        rows += kind != ROW_EMPTY && kind != ROW_PADDING;
    }
    (void)error_failed(err, "%s, line %llu could be data or %s", index->layout->path, 0ULL + line,
                       footer.doubt);
    return error_hint(err, "to leave it out, add --footer %zu; to keep it, --footer 0", rows);
}

/* Put in the batch those held rows that are data, now that their file has ended. */
static bool end_file(struct step *step, struct batch *batch, struct error *err)
{
    struct holding *holding = step->state;
    const struct layout *layout = &read_input_of(step->params, holding->origin.file)->layout;
    struct str text = arena_str(batch->arena, buf_str(&holding->held));
    uint64_t line = holding->origin.line + layout->prefix_lines;
    const long double *sums = NULL;
    struct footer footer;

    if (!text.bytes)
        return error_memory(err);
    text.len = strip_padding((char *)text.bytes, text.len);
    if (text.len < holding->held.len)
        omissions_add(&holding->omitted, ROW_PADDING, line + batch->simd->count(text, '\n') - 1, 1);
    holding->held.len = 0;

    const struct csv_index *index = csv_index(batch->arena, batch->simd, text, layout);

    if (!index)
        return error_memory(err);
    if (csv_footer_has_label(index) && !find_sums(step, batch, &sums, err))
        return false;
    if (!csv_judge_footer(index, sums, batch->arena, &footer))
        return error_memory(err);
    if (index->end < text.len) /* a quote is not closed, which the parser will report */
        footer = (struct footer){ index->fields.rows };
    text.len = row_offset(index, footer.start);
    line += batch->simd->count(text, '\n');
    for (size_t row = footer.start; !layout->body.has_footer_rows && row < index->fields.rows;
         row++) {
        enum row_kind kind = csv_footer_row_kind(index, row);

        if (row == footer.start && kind == ROW_TOTAL && holding->overflowed)
            footer.doubt = "a total, which cannot be checked in a stream this long";
        if (footer.doubt)
            return error_doubt(index, footer, line, err);
        if (kind != ROW_EMPTY)
            omissions_add(&holding->omitted, kind, line, 1);
        line += batch->simd->count(csv_row_text(index, row), '\n');
    }
    batch_set_text(batch, without_blank_lines(text));
    batch->origin = holding->origin;
    return true;
}

/* Holding */

/* The offset of the rows that would be the footer if the file ended with this text. */
static bool find_cut(const struct layout *layout, struct str text, struct batch *batch, size_t *cut)
{
    const char *newline = memrchr(text.bytes, '\n', text.len - 1);
    struct str last = newline ? str_between(newline + 1, text.bytes + text.len) : text;

    /* Most chunks end in a line that is plainly a row of data, and need no closer look. */
    if (!layout->backslashes && batch->simd->count(last, '"') % 2 == 0) {
        const struct csv_index *line = csv_index(batch->arena, batch->simd, last, layout);

        *cut = text.len;
        if (!line || csv_footer_start(line))
            return line;
    }

    const struct csv_index *index = csv_index(batch->arena, batch->simd, text, layout);

    if (index)
        *cut = index->end < text.len ? text.len : row_offset(index, csv_footer_start(index));
    return index;
}

static bool hold_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct layout *layout = &read_input_of(step->params, batch->origin.file)->layout;
    size_t *cut = step_local(step, worker->id);

    *cut = batch->text.len;
    return !batch->text.len || !layout_has_footer(layout) ||
           find_cut(layout, batch->text, batch, cut) || error_memory(&worker->error);
}

static void keep_stream(struct holding *holding, struct str text)
{
    holding->overflowed |= holding->kept.len + text.len > KEPT_BYTES;
    if (holding->overflowed)
        buf_release(&holding->kept);
    else
        buf_add_str(&holding->kept, text);
}

/* Give the held rows and the batch's before the cut, and hold the others. */
static bool exchange(struct holding *holding, struct batch *batch, size_t cut)
{
    struct str text = batch->text, rest = str_after(text, cut);
    struct origin origin = holding->held.len ? holding->origin : batch->origin;

    text.len = cut;
    if (cut && holding->held.len) {
        buf_add_str(&holding->held, text);
        text = arena_str(batch->arena, buf_str(&holding->held));
        holding->held.len = 0;
    }
    buf_add_str(&holding->held, rest);
    batch_set_text(batch, text);
    batch->origin = holding->origin = origin;
    holding->origin.line += batch->count;
    return text.bytes && !holding->held.failed;
}

/* A chunk that is all footer may push earlier rows out of it, as may sheer length. */
static bool release_surplus(struct holding *holding, const struct layout *layout,
                            struct batch *batch)
{
    struct str text = buf_str(&holding->held);
    size_t cut = text.len > HELD_BYTES ? text.len : 0;

    if (layout->body.has_footer_rows && !find_cut(layout, text, batch, &cut))
        return false;
    if (!cut)
        return true;
    batch->text = arena_str(batch->arena, text);
    holding->held.len = 0;
    return batch->text.bytes && exchange(holding, batch, cut);
}

static enum flow hold_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct read_input *input = read_input_of(step->params, batch->origin.file);
    struct holding *holding = step->state;
    size_t cut = *(size_t *)step_local(step, worker->id);
    bool ends = batch->origin.ends_file, all_held = !cut && batch->text.len;

    batch->origin.ends_file = false;
    if (!can_read_again(input) && input->layout.body.header.len)
        keep_stream(holding, batch->text);
    if (cut == batch->text.len && !holding->held.len)
        return flow_if_memory(worker, !holding->kept.failed);
    if (holding->kept.failed || !exchange(holding, batch, cut) ||
        (all_held && !release_surplus(holding, &input->layout, batch)))
        return flow_if_memory(worker, false);
    if (!ends || !holding->held.len)
        return FLOW_MORE;

    enum flow flow = step_emit(step, worker, batch);

    batch_clear(batch);
    if (flow != FLOW_MORE || !step_has_consumer(step))
        return flow;
    return flow_of(end_file(step, batch, &worker->error));
}

/* Bytes that no file ends, as after `z`, leave their footer until now. */
static bool hold_finish(struct step *step, struct error *err)
{
    struct holding *holding = step->state;
    struct batch rest = { &holding->arena, step->context->simd };
    struct byte_range *range = node_byte_range(step->node->input);

    if (range && range->is_open) {
        range->end -= holding->held.len;
        range->end_lines -= rest.simd->count(buf_str(&holding->held), '\n');
        return true;
    }
    if (holding->held.len && step_has_consumer(step) && !step->context->partial &&
        !(end_file(step, &rest, err) && step_drive_batch(step, &rest, err)))
        return false;
    note_omissions(step->context, step->params, &holding->omitted);
    return true;
}

static void hold_close(struct step *step)
{
    struct holding *holding = step->state;

    buf_release(&holding->held);
    buf_release(&holding->kept);
    arena_release(&holding->arena);
}

const struct node_type footer_node = {
    .name = "pass the footer",
    .state_size = sizeof(struct holding),
    .local_size = sizeof(size_t),
    .ordered = true,
    .prepare = hold_prepare,
    .push = hold_push,
    .finish = hold_finish,
    .close = hold_close,
};
