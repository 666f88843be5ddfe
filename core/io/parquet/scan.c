/*
 * Scanning Parquet files. A split is a row group, or an even share of a large one, and its rows
 * are passed on in batches that fit the processor's cache. A batch's columns are read only when a
 * stage asks for them, and only for the rows that are left by then.
 *
 * Each worker meets its splits mostly in order, and those of one row group always, so it keeps its
 * place in the files, and a window on each column of the row group that it is in. Workers share
 * nothing but the footers.
 */
#include "engine/drive.h"
#include "format/parquet/read/column.h"
#include "io/parquet/parquet.h"
#include "io/parquet/ranges.h"
#include "io/text/units.h"

#include <stdlib.h>

enum {
    SPLIT_ROWS = 128 << 10,
    FIRST_BATCH_ROWS = 1024,
    /* The bytes of a batch's needed columns, in the context's chunk_bytes. See pace_of. */
    BATCH_CHUNKS = 2,
    ORDERED_BATCH_CHUNKS = 32,
    /* The memory that a worker's batch may take, likewise, and its splits. See coalesce_splits. */
    COALESCED_CHUNKS = 128,
    MOST_COALESCED = 6,
};

/* The most rows of a file in a split and in a batch, roughly. */
struct pace {
    uint64_t split_rows, batch_rows;
};

struct reader {
    struct column_reader columns; /* of the rows of the batch, from first_row */
    uint64_t first_row;
    bool peeking;             /* see is_peek */
    struct error *read_error; /* the worker's */

    /* The place: a row group of an input, and the number of that group's first split. */
    size_t input, group;
    uint64_t first_split;
    struct pace pace;
    uint64_t most_coalesced; /* splits that it has read as one */

    const struct parquet_footer *footer; /* of the file that is open, or NULL */
    const struct parquet_group *entered; /* the group that the windows are on, or NULL */
    struct file_source file;
    struct page_source pages;
    struct parquet_chunk *chunks; /* of each leaf */
    struct page_window *windows;  /* likewise */
    size_t capacity;
    struct error error; /* once it is set, the windows are of no more use */
};

/* Planning */

static bool meets_ordered_step(const struct step *step)
{
    for (step = step->next; step; step = step->node->type->is_sink ? NULL : step->next)
        if (step->ordered)
            return true;
    return false;
}

static uint64_t needed_row_bytes(const struct read_input *input, const struct schema *schema)
{
    const struct parquet_schema *own = &input->parquet_file->footer.schema;
    uint64_t bytes = 0;

    for (size_t column = 0; column < schema->width; column++) {
        const struct parquet_field *field = parquet_field_of(input, column);

        if (!field || !schema_needs(schema, column))
            continue;
        for (size_t i = 0; i < field->leaf_count; i++)
            bytes += sizeof(struct value) + own->leaves[field->first_leaf + i].row_bytes;
    }
    return bytes;
}

/*
 * A worker that passes a batch to an ordered step waits there for all earlier splits. It would then
 * do the rest of its split while no other works, so before such a step a split is one large batch.
 * A preview can stop only between splits.
 */
static struct pace pace_of(const struct read_input *input, const struct step *step)
{
    uint64_t row_bytes = max_size(needed_row_bytes(input, &step->node->schema), 1);
    size_t chunk_bytes = step->context->chunk_bytes;
    uint64_t batch_rows = BATCH_CHUNKS * chunk_bytes / row_bytes + 1;
    uint64_t large_rows = ORDERED_BATCH_CHUNKS * chunk_bytes / row_bytes + 1;

    if (step->context->deadline)
        return (struct pace){ min_size(batch_rows, SPLIT_ROWS), batch_rows };
    if (step->context->threads == 1 || !meets_ordered_step(step))
        return (struct pace){ SPLIT_ROWS, batch_rows };
    return (struct pace){ min_size(large_rows, SPLIT_ROWS), UINT64_MAX };
}

/* The whole number of shares that comes nearest to some size. */
static uint64_t shares_of(uint64_t rows, uint64_t size)
{
    return rows <= size ? 1 : (rows + size / 2) / size;
}

static bool plan_splits(const struct scan *scan, const struct step *step, uint64_t *splits,
                        UNUSED struct error *err)
{
    const struct read_params *params = scan->table;
    uint64_t wanted = scan->limit ? scan->limit : UINT64_MAX;

    parquet_forecast(scan, step);
    *splits = 0;
    for (size_t i = 0; wanted && i < params->count; i++) {
        const struct parquet_footer *footer = &params->inputs[i].parquet_file->footer;
        struct pace pace = pace_of(&params->inputs[i], step);

        for (size_t g = 0; wanted && g < footer->group_count; g++) {
            uint64_t rows = footer->groups[g].rows, shares = shares_of(rows, pace.split_rows);

            *splits += wanted < rows ? min_size(wanted / (rows / shares) + 1, shares) : shares;
            wanted -= min_size(wanted, rows);
        }
        step->context->bytes_to_read += footer->rows ? footer->offset : 0;
    }
    return true;
}

/* Write the range of a column in each split of a file, and give the end of them; or NULL. */
static struct column_range *zone_maps_of_file(const struct read_input *input, size_t column,
                                              struct pace pace, struct column_range *ranges)
{
    const struct parquet_footer *footer = &input->parquet_file->footer;
    const struct parquet_field *field = parquet_field_of(input, column);
    struct parquet_chunk *chunks = calloc(footer->schema.root.leaf_count, sizeof *chunks);
    struct error ignored; /* the scan will meet the damage */

    for (size_t g = 0; ranges && g < footer->group_count; g++) {
        struct column_range range = { RANGE_UNKNOWN };

        if (!chunks || !parquet_chunks_read(footer, &footer->groups[g], chunks, "", &ignored))
            ranges = NULL;
        else if (field && !field->children)
            range = range_of_chunk(&footer->schema.leaves[field->first_leaf],
                                   &chunks[field->first_leaf]);
        for (uint64_t n = shares_of(footer->groups[g].rows, pace.split_rows); ranges && n; n--)
            *ranges++ = range;
    }
    free(chunks);
    return ranges;
}

/* A remote file is fetched ahead, in order. */
static bool zone_maps(const struct scan *scan, const struct step *step, size_t column,
                      struct column_range *ranges)
{
    const struct read_params *params = scan->table;

    for (size_t i = 0; ranges && i < params->count; i++) {
        const struct read_input *input = &params->inputs[i];

        if (scan->limit || input->parquet_file->seekable.object)
            return false;
        ranges = zone_maps_of_file(input, column, pace_of(input, step), ranges);
    }
    return ranges;
}

/* A worker's place */

static const struct read_input *input_of(const struct reader *reader, const struct split *split)
{
    return &((const struct read_params *)split->scan->table)->inputs[reader->input];
}

/* Move to the row group that a split is part of. */
static const struct parquet_group *find_group(struct reader *reader, const struct split *split)
{
    if (split->number < reader->first_split)
        reader->input = reader->group = reader->first_split = 0;
    for (;; reader->input++, reader->group = 0) {
        const struct read_input *input = input_of(reader, split);
        const struct parquet_footer *footer = &input->parquet_file->footer;

        if (!reader->group)
            reader->pace = pace_of(input, split->step);
        for (; reader->group < footer->group_count; reader->group++) {
            uint64_t shares =
                shares_of(footer->groups[reader->group].rows, reader->pace.split_rows);

            if (split->number < reader->first_split + shares)
                return &footer->groups[reader->group];
            reader->first_split += shares;
        }
    }
}

/*
 * The small splits before an ordered step may lie in one page, which each of their workers would
 * decompress. They are sized for a pipeline that spells every value. So a worker takes several
 * where its memory shows that this one does less, as after a selective filter.
 */
static uint64_t coalesce_splits(const struct split *split, const struct worker *worker)
{
    const struct context *context = split->step->context;
    struct reader *reader = split->reader;
    const struct parquet_group *group = find_group(reader, split);
    size_t room = COALESCED_CHUNKS * context->chunk_bytes;

    if (reader->pace.batch_rows != UINT64_MAX || context->memory_held_back ||
        context->memory / context->threads < MOST_COALESCED * room)
        return 0;

    uint64_t end = reader->first_split + shares_of(group->rows, reader->pace.split_rows);
    uint64_t in_page = shares_of(reader->pages.most_values, reader->pace.split_rows);
    uint64_t count = min_size(min_size(in_page, end - split->number), MOST_COALESCED);

    return worker->arena.held * count < room * reader->most_coalesced ? count - 1 : 0;
}

static void release_windows(struct reader *reader)
{
    for (size_t i = 0; i < reader->capacity; i++)
        window_release(&reader->windows[i]);
    free(reader->windows);
    free(reader->chunks);
    reader->capacity = 0;
}

static bool open_file(struct reader *reader, const struct read_input *input,
                      struct context *context)
{
    reader->footer = &input->parquet_file->footer;
    reader->pages.bytes = &reader->file.source;
    reader->pages.end = reader->footer->offset;
    reader->pages.error = &reader->error;
    reader->pages.decompressor.context = context;
    file_source_close(&reader->file);

    size_t leaves = reader->footer->schema.root.leaf_count;

    if (leaves > reader->capacity) {
        release_windows(reader);
        reader->windows = calloc(leaves, sizeof *reader->windows);
        reader->chunks = calloc(leaves, sizeof *reader->chunks);
        if (!reader->windows || !reader->chunks)
            return error_memory(&reader->error);
        reader->capacity = leaves;
    }
    return seekable_reopen(&reader->file, input->layout.path, &input->parquet_file->seekable,
                           context, &reader->error);
}

static bool enter_group(struct reader *reader, const struct split *split,
                        const struct parquet_group *group)
{
    const struct read_input *input = input_of(reader, split);
    const struct parquet_footer *footer = &input->parquet_file->footer;

    if (group == reader->entered)
        return true;
    if (footer != reader->footer && !open_file(reader, input, split->step->context))
        return false;
    if (!parquet_chunks_read(footer, group, reader->chunks, input->layout.path, &reader->error))
        return false;
    for (size_t i = 0; i < footer->schema.root.leaf_count; i++)
        window_open(&reader->windows[i], &reader->pages, &footer->schema.leaves[i],
                    &reader->chunks[i]);
    reader->entered = group;
    return true;
}

static void close_reader(void *arg)
{
    struct reader *reader = arg;

    release_windows(reader);
    file_source_close(&reader->file);
    page_source_release(&reader->pages);
}

/* Columns */

/* Let the windows of a field drop the pages before the batch. */
static void approach(const struct reader *reader, const struct parquet_field *column)
{
    for (size_t i = 0; i < column->leaf_count; i++)
        reader->windows[column->first_leaf + i].floor = reader->first_row;
}

/* Copy values out of their pages, and free those, so that the next column has the same memory. */
static bool detach_values(const struct reader *reader, const struct parquet_field *column,
                          struct value *values, size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        if (!value_has_text(values[i]) || !values[i].len)
            continue;
        values[i].bytes = arena_str(arena, value_str(values[i])).bytes;
        if (!values[i].bytes)
            return error_memory(reader->pages.error);
    }
    for (size_t i = 0; i < column->leaf_count; i++) {
        struct page_window *window = &reader->windows[column->first_leaf + i];

        window_release(window);
        window_open(window, window->source, window->leaf, window->chunk);
    }
    return true;
}

static bool read_values(const struct column_reader *columns, uint32_t field,
                        const uint32_t *selection, size_t count, struct value *out,
                        struct arena *arena)
{
    const struct reader *reader = (const struct reader *)columns;
    const struct parquet_field *column = &reader->footer->schema.root.children[field];
    struct wanted_rows rows = { reader->first_row, selection, count };

    approach(reader, column);

    bool ok =
        !reader->error.kind &&
        (column->children ? nested_values(reader->windows, column, rows, arena, out)
                          : flat_values(&reader->windows[column->first_leaf], rows, arena, out));

    if (ok && reader->peeking)
        ok = detach_values(reader, column, out, count, arena);
    if (!ok)
        *reader->read_error = reader->error;
    return ok;
}

/* After a failure, the values are asked for next, which reports it. */
static bool read_vector(const struct column_reader *columns, uint32_t field,
                        const uint32_t *selection, size_t count, unsigned types, struct vector *out,
                        struct arena *arena)
{
    const struct reader *reader = (const struct reader *)columns;
    const struct parquet_field *column = &reader->footer->schema.root.children[field];
    struct wanted_rows rows = { reader->first_row, selection, count };

    approach(reader, column);
    return !reader->error.kind && !reader->peeking && !column->children &&
           flat_vector(&reader->windows[column->first_leaf], rows, types, arena, out);
}

static bool offer_columns(struct reader *reader, const struct split *split, size_t count,
                          struct batch *batch)
{
    const struct read_input *input = input_of(reader, split);
    size_t width = input->layout.width;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!columns)
        return error_memory(&reader->error);
    for (size_t i = 0; i < width; i++)
        columns[i] = (struct column){ .reader = &reader->columns, .field = (uint32_t)i };
    batch_set_columns(batch, columns, width, count);
    batch->origin = (struct origin){ input->layout.path, reader->input };
    return finish_rows(split->scan->table, input, batch, &reader->error);
}

/* Skipping */

/*
 * Set *wanted unless statistics rule out every row: those of the row group for a count of 0, and
 * else those of the pages that hold so many rows from the reader's first.
 */
static bool check_ranges(struct reader *reader, const struct split *split, size_t count,
                         struct arena *arena, bool *wanted)
{
    const struct scan *scan = split->scan;
    struct predicate *predicates = ARENA_ARRAY(arena, struct predicate, scan->predicate_count);
    struct column_range *ranges = ARENA_ZEROS(arena, struct column_range, scan->predicate_count);

    if (!predicates || !ranges)
        return error_memory(&reader->error);
    for (size_t i = 0; i < scan->predicate_count; i++) {
        const struct parquet_field *column =
            parquet_field_of(input_of(reader, split), scan->predicates[i].column);
        const struct value *key =
            partition_value(scan->table, input_of(reader, split), scan->predicates[i].column);

        predicates[i] = scan->predicates[i];
        predicates[i].column = i;
        if (key)
            ranges[i] = column_range_of(split->step->context->simd, key, 1);
        if (!column || column->children)
            continue;

        struct page_window *window = &reader->windows[column->first_leaf];

        approach(reader, column);
        if (!count)
            ranges[i] = range_of_chunk(window->leaf, window->chunk);
        else if (!range_of_rows(window, reader->first_row, count, &ranges[i]))
            return false;
    }
    *wanted = predicates_may_match(predicates, scan->predicate_count, ranges);
    return true;
}

/* Reading */

static enum flow fail(const struct reader *reader, struct worker *worker)
{
    worker->error = reader->error;
    return FLOW_FAILED;
}

/* The first batch of all is small, so that the first rows come at once. */
static size_t batch_size(const struct reader *reader, const struct split *split, uint64_t end)
{
    uint64_t left = end - reader->first_row, limit = split->scan->limit;

    if (!split->number && !reader->first_row)
        return min_size(min_size(left, reader->pace.batch_rows), limit ? limit : FIRST_BATCH_ROWS);
    return left / shares_of(left, reader->pace.batch_rows);
}

/*
 * A writer may put a whole row group in one page of each column, and fresh memory for all those
 * costs more than decoding them. So where the first rows may be all that is wanted, as for a
 * preview or a viewer, no page is kept for the next batch.
 */
static bool is_peek(const struct reader *reader, const struct split *split, size_t count)
{
    const struct context *context = split->step->context;

    return !split->number && !reader->first_row &&
           (split->scan->limit == count || context->deadline || context->memory_held_back);
}

static enum flow read_rows(struct reader *reader, const struct split *split, uint64_t end,
                           struct worker *worker, struct batch *batch)
{
    struct arena_mark mark = arena_mark(batch->arena);

    for (;;) {
        size_t count = batch_size(reader, split, end);
        bool wanted;

        reader->peeking = is_peek(reader, split, count);
        if (!check_ranges(reader, split, count, batch->arena, &wanted) ||
            (wanted && !offer_columns(reader, split, count, batch)))
            return fail(reader, worker);
        if (reader->first_row + count == end)
            return FLOW_MORE;

        enum flow flow = wanted ? step_emit(split->step, worker, batch) : FLOW_MORE;

        batch_clear(batch);
        if (flow != FLOW_MORE) /* others may still have earlier rows to send */
            return flow == FLOW_DONE ? FLOW_MORE : flow;
        arena_rewind(batch->arena, mark);
        reader->first_row += count;
    }
}

static enum flow read_split(const struct split *split, struct worker *worker, struct batch *batch)
{
    struct reader *reader = split->reader;
    const struct parquet_group *group = find_group(reader, split);
    uint64_t shares = shares_of(group->rows, reader->pace.split_rows);
    uint64_t nth = split->number - reader->first_split;
    uint64_t end = scale_by(group->rows, nth + 1 + split->more, shares);
    bool wanted;

    reader->columns = (struct column_reader){ read_values, read_vector, .typed = true };
    reader->read_error = &worker->read_error;
    reader->first_row = scale_by(group->rows, nth, shares);
    if (reader->error.kind || !enter_group(reader, split, group) ||
        !check_ranges(reader, split, 0, batch->arena, &wanted))
        return fail(reader, worker);
    split->step->context->bytes_read +=
        scale_by(reader->footer->offset, end - reader->first_row, reader->footer->rows);
    if (!wanted)
        return FLOW_MORE;
    reader->most_coalesced = max_size(reader->most_coalesced, 1 + split->more);
    return read_rows(reader, split, end, worker, batch);
}

static const struct connector parquet_connector = {
    .skips = true,
    .reader_size = sizeof(struct reader),
    .explain = explain_typed_inputs,
    .plan = plan_splits,
    .read = read_split,
    .close = close_reader,
    .coalesce = coalesce_splits,
    .zone_maps = zone_maps,
    .list = list_inputs,
    .narrow = narrow_inputs,
};

bool bind_parquet(struct binder *binder, const struct read_params *params)
{
    struct scan scan = { &parquet_connector, params };
    unsigned effects = 0;

    for (size_t i = 0; i < params->count; i++) {
        scan.bytes += params->inputs[i].parquet_file->seekable.size;
        effects |= params->inputs[i].parquet_file->seekable.effects;
    }
    return bind_scan(binder, scan, params->schema, effects);
}
