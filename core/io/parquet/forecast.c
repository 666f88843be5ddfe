/*
 * Telling the cache of remote objects which column chunks a scan will read, in all its files. The
 * scan itself then reads page by page, as it does from a disk.
 */
#include "base/remote/remote.h"
#include "engine/drive.h"
#include "io/parquet/parquet.h"
#include "io/parquet/ranges.h"

/* The header of a chunk's last page is read with some more bytes, which may lie past the chunk. */
enum { OVERRUN_BYTES = 256 };

enum { USUAL_PAGE_BYTES = (1 << 20) + (64 << 10) };

struct outlook {
    const struct scan *scan;
    const struct step *step;
    struct forecast pages, indexes;
    struct arena arena;
    uint64_t rows_wanted;

    /* Of the current file. */
    const struct read_input *input;
    struct parquet_chunk *chunks; /* of each leaf, in the current row group */
    struct predicate *predicates;
    struct column_range *ranges;
    bool *needed; /* for each leaf */
};

/* The chunk whose statistics a predicate can use; or NULL. */
static const struct parquet_chunk *chunk_for(const struct outlook *outlook, size_t predicate)
{
    const struct parquet_field *field =
        parquet_field_of(outlook->input, outlook->scan->predicates[predicate].column);

    return field && !field->children ? &outlook->chunks[field->first_leaf] : NULL;
}

static bool group_may_match(struct outlook *outlook)
{
    const struct parquet_leaf *leaves = outlook->input->parquet_file->footer.schema.leaves;
    size_t count = outlook->scan->predicate_count;

    for (size_t i = 0; i < count; i++) {
        const struct parquet_chunk *chunk = chunk_for(outlook, i);

        outlook->predicates[i] = outlook->scan->predicates[i];
        outlook->predicates[i].column = i;
        if (chunk)
            outlook->ranges[i] = range_of_chunk(&leaves[chunk - outlook->chunks], chunk);
    }
    return predicates_may_match(outlook->predicates, count, outlook->ranges);
}

/* Under a limit, that is the rows' share of the chunk, and the page in which they end. */
static uint64_t bytes_wanted(const struct parquet_chunk *chunk, uint64_t wanted, uint64_t rows)
{
    uint64_t share =
        wanted < rows ? scale_by(chunk->stored_bytes, wanted, rows) : chunk->stored_bytes;

    return min_size(share + USUAL_PAGE_BYTES, chunk->stored_bytes + OVERRUN_BYTES);
}

static void forecast_group(struct outlook *outlook, struct object *object, size_t leaves,
                           uint64_t rows)
{
    for (size_t i = 0; i < leaves; i++)
        if (outlook->needed[i])
            forecast_add(&outlook->pages, object, outlook->chunks[i].offset,
                         bytes_wanted(&outlook->chunks[i], outlook->rows_wanted, rows));
    for (size_t i = 0; i < outlook->scan->predicate_count; i++) {
        const struct parquet_chunk *chunk = chunk_for(outlook, i);

        if (chunk && chunk->index_offset)
            forecast_add(&outlook->indexes, object, chunk->index_offset, chunk->index_len);
    }
}

static bool enter_file(struct outlook *outlook, const struct read_input *input, size_t leaves)
{
    const struct schema *schema = &outlook->step->node->schema;
    size_t count = outlook->scan->predicate_count;

    arena_reset(&outlook->arena);
    outlook->input = input;
    outlook->chunks = ARENA_ARRAY(&outlook->arena, struct parquet_chunk, leaves);
    outlook->needed = ARENA_ZEROS(&outlook->arena, bool, leaves);
    outlook->predicates = ARENA_ARRAY(&outlook->arena, struct predicate, count);
    outlook->ranges = ARENA_ZEROS(&outlook->arena, struct column_range, count);
    if (!outlook->chunks || !outlook->needed || !outlook->predicates || !outlook->ranges)
        return false;
    for (size_t column = 0; column < schema->width; column++) {
        const struct parquet_field *field = parquet_field_of(input, column);

        if (field && schema_needs(schema, column))
            memset(outlook->needed + field->first_leaf, true, field->leaf_count);
    }
    return true;
}

/* Damage is left for the scan to meet, which may stop short of it. */
static void forecast_file(struct outlook *outlook, const struct read_input *input)
{
    const struct parquet_footer *footer = &input->parquet_file->footer;
    struct object *object = input->parquet_file->seekable.object;
    size_t leaves = footer->schema.root.leaf_count;
    struct error ignored;

    if (!object || !enter_file(outlook, input, leaves))
        return;
    for (size_t g = 0; outlook->rows_wanted && g < footer->group_count; g++) {
        if (!parquet_chunks_read(footer, &footer->groups[g], outlook->chunks, "", &ignored))
            return;
        if (group_may_match(outlook))
            forecast_group(outlook, object, leaves, footer->groups[g].rows);
        outlook->rows_wanted -= min_size(outlook->rows_wanted, footer->groups[g].rows);
    }
}

void parquet_forecast(const struct scan *scan, const struct step *step)
{
    const struct read_params *params = scan->table;
    struct outlook outlook = { scan, step, .rows_wanted = scan->limit ? scan->limit : UINT64_MAX };

    for (size_t i = 0; i < params->count; i++)
        forecast_file(&outlook, &params->inputs[i]);
    forecast_end(&outlook.pages);
    forecast_end(&outlook.indexes);
    arena_release(&outlook.arena);
}
