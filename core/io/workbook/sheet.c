/*
 * The source of a sheet's bytes. One worker at a time inflates a run of rows, while the others
 * print theirs. A run cannot know how many rows are absent before it, so an ordered step adds
 * those. Where cells are merged down a column, each run needs the last, so one worker does all.
 */
#include "io/workbook/workbook.h"

#include "engine/drive.h"
#include "plan/input/decode.h"

enum { SURVEY_BYTES = 256 << 10, SMALL_SHEET_BYTES = 8 << 20 };

struct sheet_params {
    struct sheet sheet;
    const struct member *member, *strings;
    const char *name;
    struct context *context;
    size_t reserved; /* for the shared strings */
    bool knows_merges;
    atomic_uint noted; /* findings, in any of the plan's runs */
};

/* A zeroed one is safe to close. */
struct sheet_reader {
    struct source source;
    struct step *step;
    struct input input;
    struct xml_cutter cutter;
    struct fill *fills;
};

static bool reader_open(struct sheet_reader *reader, const struct sheet_params *params,
                        struct error *err)
{
    reader->cutter =
        (struct xml_cutter){ { params->sheet.expat }, &reader->input, "sheetData", "row" };
    return member_open(&reader->input, params->member, params->context, err) &&
           xml_cutter_start(&reader->cutter, err);
}

static void reader_close(struct sheet_reader *reader)
{
    input_close(&reader->input);
    buf_release(&reader->cutter.carry);
}

/* Call it once the cutter has ended. */
static bool read_merges(const struct sheet_reader *reader, const struct sheet *sheet,
                        struct arena *arena, struct merges *merges, struct error *err)
{
    struct part tail = { sheet->expat, arena, sheet->path, buf_str(&reader->cutter.carry) };

    return xlsx_read_merges(tail, merges, err);
}

static void note_findings(struct sheet_params *params, unsigned findings)
{
    static const struct {
        enum finding finding;
        const char *text;
    } notes[] = {
        { FOUND_NO_VALUE, "formulas whose values are not stored are read as nil" },
        { FOUND_TOTAL, "totals, whose formulas sum the cells above them, are left out as empty "
                       "rows; --footer 0 keeps them" },
        { FOUND_SUBTOTAL, "rows among the data are labelled as totals, but have no formula to show "
                          "it, and are read" },
        { FOUND_ZEROS, "numbers are read without the leading zeros that their format shows" },
        { FOUND_MERGES, "in so long a sheet, cells that are merged down a column have their value "
                        "in the first row only" },
        { FOUND_HIDDEN, "rows that are hidden or filtered out are read too" },
    };
    unsigned fresh = findings ? findings & ~atomic_fetch_or(&params->noted, findings) : 0;

    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (fresh & notes[i].finding)
            context_note(params->context, "%s: %s", params->sheet.path, notes[i].text);
}

/* Printing runs */

static enum flow sheet_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct sheet_reader *reader = (struct sheet_reader *)source;
    struct context *context = reader->step->context;

    if (reader->cutter.ended)
        return FLOW_DONE;
    if (!xml_cutter_next(&reader->cutter, batch->arena, context->chunk_bytes, &batch->text,
                         &worker->error))
        return FLOW_FAILED;
    context->bytes_read += batch->text.len;
    batch->origin.ends_file = reader->cutter.ended;
    return FLOW_MORE;
}

/* The batch's origin.line is the number of its first row, if known, and origin.file their count. */
static enum flow sheet_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct sheet_reader *reader = (struct sheet_reader *)source;
    struct sheet_params *params = (struct sheet_params *)reader->step->params;
    struct buf *out = step_local(reader->step, worker->id);
    bool ends_file = batch->origin.ends_file;
    struct printed_rows rows;

    out->len = 0;
    buf_repeat(out, '\n', HEADROOM);
    if (!xlsx_print_rows(&params->sheet, batch->text, reader->cutter.opening, reader->fills, out,
                         &rows, &worker->error))
        return FLOW_FAILED;
    note_findings(params, rows.findings);
    batch_set_bytes(batch, str_after(buf_str(out), HEADROOM));
    batch->headroom = HEADROOM;
    batch->origin =
        (struct origin){ params->sheet.path, rows.count, rows.first, .ends_file = ends_file };
    return FLOW_MORE;
}

static enum flow sheet_claim_and_read(struct source *source, struct worker *worker,
                                      struct batch *batch)
{
    enum flow flow = sheet_claim(source, worker, batch);

    return flow == FLOW_MORE ? sheet_read(source, worker, batch) : flow;
}

static bool check_late_merges(const struct sheet_reader *reader, struct sheet_params *params,
                              struct arena *arena, struct error *err)
{
    struct merges merges = { 0 };

    if (params->knows_merges || !params->sheet.spelling.is_csv || !reader->cutter.ended)
        return true;
    if (!read_merges(reader, &params->sheet, arena, &merges, err))
        return false;
    note_findings(params, merges.tall_columns ? FOUND_MERGES : 0);
    return true;
}

static bool sheet_finish(struct step *step, struct error *err)
{
    struct sheet_params *params = (struct sheet_params *)step->params;
    struct sheet_reader reader = { { sheet_claim, sheet_read, .external = true }, step };
    size_t filled = params->sheet.merges.tall_columns;
    struct arena arena = { 0 };

    step->context->bytes_to_read += params->member->header.size;
    if (filled) {
        reader.source = (struct source){ sheet_claim_and_read, .external = true };
        reader.fills = ARENA_ZEROS(&arena, struct fill, filled);
        if (!reader.fills)
            return error_memory(err);
    }

    bool ok = reader_open(&reader, params, err) && step_drive(step, &reader.source, err) &&
              check_late_merges(&reader, params, &arena, err);

    for (size_t i = 0; i < filled; i++)
        buf_release(&reader.fills[i].text);
    reader_close(&reader);
    arena_release(&arena);
    return ok;
}

static void sheet_close(struct step *step)
{
    for (unsigned i = 0; i < step->context->threads; i++)
        buf_release(step_local(step, i));
}

static void sheet_describe(const struct node *node, struct buf *out)
{
    const struct sheet_params *params = node->params;

    buf_printf(out, "%s, sheet %s", params->sheet.path, params->name);
}

static const struct node_type sheet_node = {
    .name = "read",
    .local_size = sizeof(struct buf),
    .finish = sheet_finish,
    .close = sheet_close,
    .describe = sheet_describe,
};

/* Absent rows become empty lines, so that a line's number is its row's. */
static enum flow gaps_push(struct step *step, struct worker *worker, struct batch *batch)
{
    uint64_t *rows = step->state, first = batch->origin.line;

    if (first && first <= *rows)
        return flow_of(error_failed(&worker->error, "%s is damaged: row %llu is out of order",
                                    batch->origin.path, 0ULL + first));

    size_t gap = first ? first - *rows - 1 : 0;

    *rows += gap + batch->origin.file;
    batch->origin.line = batch->origin.file = 0;
    if (!gap)
        return FLOW_MORE;

    char *text = arena_alloc(batch->arena, gap + batch->text.len);

    if (!text)
        return flow_if_memory(worker, false);
    memcpy((char *)memset(text, '\n', gap) + gap, batch->text.bytes, batch->text.len);
    batch->text = (struct str){ text, gap + batch->text.len };
    batch->headroom = 0;
    return FLOW_MORE;
}

static const struct node_type gaps_node = {
    .name = "add the absent rows",
    .state_size = sizeof(uint64_t),
    .ordered = true,
    .push = gaps_push,
};

/* Binding */

static bool load_strings(struct sheet_params *params, bool may_stop, struct error *err)
{
    struct sheet *sheet = &params->sheet;
    struct input input = { 0 };
    bool ok =
        member_open(&input, params->strings, params->context, err) &&
        xlsx_read_strings(&sheet->strings, &input, sheet->expat, sheet->spelling, may_stop, err);

    input_close(&input);
    params->reserved = sheet->strings.text.len + sheet->strings.ends.len;
    budget_force(params->context, params->reserved);
    return ok;
}

/*
 * To reach the merged ranges takes a pass over all the rows. A long sheet gets one only if its
 * first column has gaps, as merged cells would leave.
 */
static bool find_merges(struct binder *binder, struct sheet_params *params,
                        struct sheet_reader *reader, const struct printed_rows *first_rows)
{
    struct arena arena = { 0 };
    struct str run;
    bool ok = true;

    params->knows_merges = params->member->header.size <= SMALL_SHEET_BYTES ||
                           (first_rows->indented > 1 && !binder->context->deadline);
    if (!params->knows_merges)
        return true;
    while (ok && !reader->cutter.ended) {
        arena_reset(&arena);
        ok = context_check(binder->context, binder->error) &&
             xml_cutter_next(&reader->cutter, &arena, SURVEY_BYTES, &run, binder->error);
    }
    arena_release(&arena);
    return ok &&
           read_merges(reader, &params->sheet, binder->arena, &params->sheet.merges, binder->error);
}

/*
 * The first rows give the table's width. Columns at their left are left out if they are known to be
 * empty: because those rows are all, or by the range that the sheet or the user states.
 */
static bool survey(struct binder *binder, struct sheet_params *params, unsigned *findings)
{
    struct error *err = binder->error;
    struct sheet_reader reader = { 0 };
    struct printed_rows rows = { 0 };
    struct arena arena = { 0 };
    struct buf out = { 0 };
    struct str run;
    bool ok = reader_open(&reader, params, err);

    while (ok && !reader.cutter.ended && !rows.right && !(rows.findings & FOUND_UNREAD_STRING)) {
        arena_reset(&arena);
        out.len = 0;
        ok = xml_cutter_next(&reader.cutter, &arena, SURVEY_BYTES, &run, err) &&
             xlsx_print_rows(&params->sheet, run, reader.cutter.opening, NULL, &out, &rows, err);
    }

    const char *range = reader.cutter.dimension;
    size_t stated = max_size(xlsx_take_column(&range), params->sheet.range.left);

    if (rows.right && (reader.cutter.ended || stated))
        params->sheet.margin =
            (uint32_t)min_size(rows.left, reader.cutter.ended ? SIZE_MAX : stated - 1);
    params->sheet.width = rows.right - params->sheet.margin;
    *findings = rows.findings;
    ok = ok && find_merges(binder, params, &reader, &rows);
    reader_close(&reader);
    arena_release(&arena);
    buf_release(&out);
    return ok;
}

static void release_strings(void *thing)
{
    struct sheet_params *params = thing;

    strings_release(&params->sheet.strings);
    budget_return(params->context, params->reserved);
    params->reserved = 0;
}

/* A preview goes on with the first of the strings, unless the first rows need others. */
static bool survey_whole_rows(struct binder *binder, struct sheet_params *params)
{
    unsigned findings;

    if (!survey(binder, params, &findings))
        return false;
    if (!(findings & FOUND_UNREAD_STRING))
        return true;
    release_strings(params);
    params->sheet.margin = params->sheet.width = 0;
    params->sheet.merges = (struct merges){ 0 };
    return load_strings(params, false, binder->error) && survey(binder, params, &findings);
}

bool bind_sheet(struct binder *binder, const struct workbook *book, size_t tab,
                struct spelling spelling, struct cell_range range,
                const struct read_options *options)
{
    struct sheet_params *params = BINDER_NEW(binder, struct sheet_params);
    struct binder branch = binder_branch(binder);

    if (!params)
        return false;
    params->sheet = (struct sheet){ book->expat,
                                    book->container->path,
                                    &book->tabs,
                                    .spelling = spelling,
                                    .range = range,
                                    .skips_bad = options->skip_bad,
                                    .omits_totals = spelling.is_csv && !options->has_footer_rows };
    params->member = book->sheets[tab];
    params->strings = book->strings;
    params->name = book->tabs.items[tab].name;
    params->context = binder->context;
    if (!binder_defer(binder, release_strings, params) ||
        (book->strings && !load_strings(params, spelling.is_csv, binder->error)))
        return false;
    if (spelling.is_csv && (!workbook_read_styles(binder, book, &params->sheet.styles) ||
                            !survey_whole_rows(binder, params)))
        return false;
    return bind_source(&branch, (struct node){ &sheet_node, params, .schema = SCHEMA_BYTES,
                                               .effects = book->container->seekable.effects }) &&
           bind_step(&branch, &gaps_node, NULL) && bind_append(binder, branch.head);
}

const struct sheet *sheet_of(const struct read_input *input, unsigned *findings)
{
    const struct rel *source = input->bytes;

    while (source->type != &sheet_node)
        source = source->input;

    const struct sheet_params *params = source->params;

    if (findings)
        *findings = params->noted;
    return &params->sheet;
}
