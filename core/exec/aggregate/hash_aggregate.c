/*
 * Two-phase parallel hash aggregation.
 *
 * Each worker pre-aggregates its rows in a table of its own, with no locks. The table maps a key to
 * the states of all the aggregates, laid side by side. When the input ends, the states of equal
 * keys are merged across tables (see merge.c). Every aggregate merges exactly, and each group keeps
 * the position and the key's spelling from its earliest row, so the result does not depend on which
 * worker saw what.
 *
 * A table that outgrows its share of the budget is spilled (see spill.c) and starts again. If any
 * table has spilled, all of them are spilled at the end, and the groups are merged from disk.
 *
 * Pre-aggregation is adaptive. When nearly every row of a full table was a new group, the worker
 * spills after each batch for a while, which keeps its table in the cache.
 */
#include "algo/hash/near_keys.h"
#include "base/digits.h"
#include "base/limits.h"
#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "exec/aggregate/internal.h"

#include <stdlib.h>

enum {
    SLICE_ROWS = 128,   /* few enough that their groups stay in the nearest cache */
    BYPASS_FACTOR = 16, /* a bypass lasts for this many times the rows that filled the table */
};

static bool lay_out_states(struct hash_aggregate *aggregation)
{
    const struct hash_aggregate_plan *plan = &aggregation->plan;
    size_t blobs = 0;

    for (size_t a = 0; a < plan->aggregate_count; a++)
        blobs += plan->aggregates[a]->blobs;
    aggregation->offsets = calloc(plan->aggregate_count + 1, sizeof(size_t));
    aggregation->blob_offsets = calloc(blobs + 1, sizeof(size_t));
    if (!aggregation->offsets || !aggregation->blob_offsets)
        return false;
    for (size_t a = 0; a < plan->aggregate_count; a++) {
        const struct aggregate *aggregate = plan->aggregates[a];

        aggregation->offsets[a] = aggregation->states_size;
        for (size_t b = 0; b < aggregate->blobs; b++)
            aggregation->blob_offsets[aggregation->blob_count++] =
                aggregation->states_size + b * aggregate->blob_stride;
        aggregation->states_size += aggregate->state_size;
        aggregation->spills_items |= aggregate->spill_items != NULL;
    }
    return true;
}

struct hash_aggregate *hash_aggregate_open(struct context *context, struct hash_aggregate_plan plan,
                                           struct error *err)
{
    struct hash_aggregate *aggregation = malloc(sizeof *aggregation);
    size_t unused = context->memory - min_size(context->memory, context->memory_used);
    size_t table_bytes = context->threads * sizeof(struct group_table);

    if (!aggregation) {
        error_memory(err);
        return NULL;
    }
    *aggregation = (struct hash_aggregate){
        .context = context,
        .plan = plan,
        .table_limit = unused / (plan.shares_budget ? 4 : 2) / context->threads,
        .start_size = plan.bare ? 0 : sizeof(struct group_start),
        .tables = aligned_alloc(alignof(struct group_table), table_bytes),
        .first_chunk = context->chunks,
        .opening = PTHREAD_MUTEX_INITIALIZER,
        .sorter = sorter_open(context, (struct sorter_options){ .ties_by_row = true }, err),
    };
    if (aggregation->tables)
        memset(aggregation->tables, 0, table_bytes);
    if (!aggregation->tables || !aggregation->sorter || !lay_out_states(aggregation)) {
        hash_aggregate_close(aggregation);
        error_memory(err);
        return NULL;
    }
    for (unsigned i = 0; i < context->threads; i++)
        aggregation->tables[i].keys.payload = aggregation->states_size;
    if (plan.phase.kind == PHASE_PARTIAL && !partials_open(aggregation, err)) {
        hash_aggregate_close(aggregation);
        return NULL;
    }
    return aggregation;
}

size_t group_table_bytes(const struct hash_aggregate *aggregation, const struct group_table *table)
{
    return key_table_bytes(&table->keys) + table->keys.count * aggregation->start_size +
           pool_bytes(&table->pool) + key_cache_bytes(&table->cache);
}

bool group_table_add(const struct hash_aggregate *aggregation, struct group_table *table,
                     const struct key *keys, size_t count, uint32_t *ids)
{
    return key_table_add(&table->keys, keys, count, ids) &&
           slab_reserve(&table->starts, table->keys.count * aggregation->start_size);
}

void group_table_clear(struct group_table *table)
{
    table->emptied++;
    key_table_clear(&table->keys);
    key_cache_release(&table->cache);
    pool_reset(&table->pool);
}

void group_table_release(struct group_table *table)
{
    table->emptied++;
    key_table_release(&table->keys);
    key_cache_release(&table->cache);
    slab_release(&table->starts);
    pool_release(&table->pool);
}

static void release_tables(struct hash_aggregate *aggregation)
{
    for (unsigned i = 0; aggregation->tables && i < aggregation->context->threads; i++) {
        struct group_table *table = &aggregation->tables[i];

        group_table_release(table);
        arena_release(&table->scratch);
        budget_return(aggregation->context, table->reserved);
        table->reserved = 0;
    }
    if (aggregation->partitions || aggregation->sorts)
        heap_trim(); /* or what the arenas freed would stay resident beside the sorters */
}

void hash_aggregate_close(struct hash_aggregate *aggregation)
{
    if (!aggregation)
        return;
    release_tables(aggregation);
    partitions_close(aggregation->partitions);
    sorter_close(aggregation->sorter);
    spool_close(aggregation->partials);
    free(aggregation->tables);
    free(aggregation->offsets);
    free(aggregation->blob_offsets);
    free(aggregation);
}

/* Adding */

static enum key_matching matching_of(const struct hash_aggregate *aggregation)
{
    return aggregation->plan.bare ? KEYS_BY_BYTES : KEYS_BY_TEXT;
}

/* Whether a value has more to it than the text that its key holds. */
static inline bool exceeds_key(struct value value)
{
    return value.flags & VALUE_EDN_TWIN ||
           (value.len && may_end_in_zero_fraction(value) && key_part(value).len < value.len);
}

/* The keys of some rows of a batch. */
struct key_rows {
    const struct value *const *columns;
    uint64_t position;         /* of the batch's first row */
    const uint32_t *selection; /* which of its rows these are; NULL if they are all */
};

/* What is kept of a value that does not exceed its key. */
static inline struct value spelling_of(struct value key)
{
    return value_has_text(key) || key.kind == VALUE_INT
               ? (struct value){ .kind = key.kind, .flags = key.flags }
               : key;
}

static const struct value *spellings_of(size_t width, const struct key_rows *rows, size_t row,
                                        struct arena *arena)
{
    struct value *spellings = ARENA_ARRAY(arena, struct value, width);

    for (size_t c = 0; spellings && c < width; c++) {
        struct value key = rows->columns[c][row];

        spellings[c] = exceeds_key(key) ? key : spelling_of(key);
        if (!exceeds_key(key))
            continue;
        spellings[c].bytes = arena_str(arena, (struct str){ key.bytes, value_extent(key) }).bytes;
        if (!spellings[c].bytes)
            return NULL;
    }
    return spellings;
}

static inline bool is_spelled(size_t width, const struct key_rows *rows, size_t row,
                              const struct value *spellings)
{
    for (size_t c = 0; c < width; c++) {
        const struct value *key = &rows->columns[c][row], *spelling = &spellings[c];

        if (key->kind != spelling->kind || key->flags != spelling->flags ||
            spelling_of(*key).integer != spelling->integer || exceeds_key(*key))
            return false;
    }
    return true;
}

static bool note_start(const struct hash_aggregate *aggregation, struct group_table *table,
                       size_t id, const struct key_rows *rows, size_t row)
{
    size_t width = aggregation->plan.key_width;
    const struct value *spellings = spellings_before(aggregation, table, id);

    if (!spellings || !is_spelled(width, rows, row, spellings))
        spellings = spellings_of(width, rows, row, &table->pool.arena);
    *group_at(aggregation, table, id).start =
        (struct group_start){ rows->position + (rows->selection ? rows->selection[row] : row),
                              spellings };
    return spellings;
}

/* Write the group ids of rows first to end, and start the groups that are new. */
static bool find_groups(const struct hash_aggregate *aggregation, struct group_table *table,
                        const struct key_rows *rows, size_t first, size_t end, uint32_t *ids)
{
    size_t width = aggregation->plan.key_width, next = table->keys.count;

    arena_reset(&table->scratch);

    const struct value **columns = ARENA_ARRAY(&table->scratch, const struct value *, width);

    for (size_t c = 0; columns && c < width; c++)
        columns[c] = rows->columns[c] + first;

    const struct key *keys =
        columns ? keys_of(&table->scratch, columns, width, end - first, matching_of(aggregation))
                : NULL;

    if (!keys || !group_table_add(aggregation, table, keys, end - first, ids + first))
        return false;
    for (size_t row = first; !aggregation->plan.bare && next < table->keys.count; row++)
        if (ids[row] == next && !note_start(aggregation, table, next++, rows, row))
            return false;
    return true;
}

/* With no ids, all rows are of the group `only`. */
static bool update_states(const struct hash_aggregate *aggregation, struct group_table *table,
                          const struct hash_aggregate_rows *rows, size_t first, size_t end,
                          const uint32_t *ids, uint32_t only, struct error *err)
{
    for (size_t a = 0; a < aggregation->plan.aggregate_count; a++) {
        struct aggregate_rows *input = &rows->inputs[a];

        input->first = first;
        input->end = end;
        input->states = group_at(aggregation, table, only).states + aggregation->offsets[a];
        input->groups = ids;
        input->stride = key_table_stride(&table->keys);
        input->position = rows->position;
        input->pool = &table->pool;
        if (!aggregation->plan.aggregates[a]->update(input, err))
            return false;
    }
    return true;
}

static bool add_to_one(const struct hash_aggregate *aggregation, struct group_table *table,
                       const struct hash_aggregate_rows *rows, struct error *err)
{
    struct key_rows keys = { rows->keys, rows->position };
    uint32_t id;

    return (find_groups(aggregation, table, &keys, 0, 1, &id) || error_memory(err)) &&
           update_states(aggregation, table, rows, 0, rows->count, NULL, id, err);
}

static bool add_by_keys(const struct hash_aggregate *aggregation, struct group_table *table,
                        const struct hash_aggregate_rows *rows, struct error *err)
{
    uint32_t *ids = ARENA_ARRAY(rows->batch->arena, uint32_t, rows->count);
    struct key_rows keys = { rows->keys, rows->position };

    for (size_t first = 0, end; first < rows->count; first = end) {
        end = min_size(first + SLICE_ROWS, rows->count);
        if (!ids || !find_groups(aggregation, table, &keys, first, end, ids))
            return error_memory(err);
        if (!update_states(aggregation, table, rows, first, end, ids, 0, err))
            return false;
    }
    return true;
}

/* The group of each entry of a dictionary, or KEY_ABSENT. */
struct entry_groups {
    bool is_filled;
    uint64_t emptied; /* as the table had it then */
    uint32_t ids[];
};

/* Look up each entry once, rather than each row. NULL where memory runs out. */
static uint32_t *groups_of_entries(const struct hash_aggregate *aggregation,
                                   const struct group_table *table, const struct vector *coded,
                                   struct arena *arena)
{
    struct entry_groups *known =
        vector_memo(coded, table, sizeof *known + coded->entry_count * sizeof(uint32_t), arena);

    if (!known || (known->is_filled && known->emptied == table->emptied))
        return known ? known->ids : NULL;

    const struct key *keys =
        keys_of(arena, &coded->entries, 1, coded->entry_count, matching_of(aggregation));

    if (!keys)
        return NULL;
    *known = (struct entry_groups){ true, table->emptied };
    key_table_find(&table->keys, keys, coded->entry_count, known->ids);
    return known->ids;
}

/* The table itself can find one column of these. */
enum { TABLE_TYPES = VECTOR_INTEGER | VECTOR_DICTIONARY };

unsigned hash_aggregate_key_types(const struct hash_aggregate *aggregation, unsigned worker)
{
    const struct group_table *table = &aggregation->tables[worker];

    bool is_lone = aggregation->plan.key_width == 1;

    if (table->bypass_rows)
        return is_lone ? TABLE_TYPES : 0;
    if (!is_lone)
        return table->cache.is_off ? 0 : VECTOR_ANY;
    return (table->cache.is_off ? TABLE_TYPES : VECTOR_ANY) | VECTOR_MEMOIZED;
}

/* Where rows' ids came from, if that is to be told of the groups that it lacked. */
struct id_source {
    uint32_t *cells;        /* of the cache, for each row */
    uint32_t *entry_groups; /* of the key's dictionary */
};

static bool find_by_codes(const struct hash_aggregate *aggregation, const struct group_table *table,
                          const struct hash_aggregate_rows *rows, uint32_t *restrict ids,
                          struct id_source *source)
{
    const struct vector coded = *rows->vectors;
    uint32_t *known = entries_pay(&coded, rows->count)
                          ? groups_of_entries(aggregation, table, &coded, rows->batch->arena)
                          : NULL;

    for (size_t row = 0, count = known ? rows->count : 0; row < count; row++)
        ids[row] = known[coded.codes[row]];
    source->entry_groups = known;
    return known;
}

/* Write the ids that the vectors alone tell, and else KEY_ABSENT. False if they are of no use. */
static bool find_by_vectors(const struct hash_aggregate *aggregation, struct group_table *table,
                            const struct hash_aggregate_rows *rows, uint32_t *ids,
                            struct id_source *source)
{
    const struct vector *first = rows->vectors;
    struct key_vectors keys = { first, aggregation->plan.key_width, rows->count,
                                matching_of(aggregation), rows->columns };

    if (keys.width == 1 && !first->type)
        return false;
    if (keys.width == 1 && first->type == VECTOR_DICTIONARY)
        return find_by_codes(aggregation, table, rows, ids, source);
    if (keys.width == 1 && first->type == VECTOR_INTEGER && direct_index_update(&table->keys)) {
        direct_index_find(&table->keys.direct, first, rows->count, ids);
        return true;
    }
    source->cells = ARENA_ARRAY(rows->batch->arena, uint32_t, rows->count);
    return source->cells && key_cache_find(&table->cache, keys, aggregation->table_limit / 8,
                                           source->cells, ids, rows->batch->arena);
}

/* The keys of rows selection[0 … count), or of all if that is NULL. NULL where memory runs out. */
static const struct value **read_key_columns(const struct hash_aggregate *aggregation,
                                             const struct hash_aggregate_rows *rows,
                                             const uint32_t *selection, size_t count)
{
    struct batch keys = { rows->batch->arena, rows->batch->simd, rows->count,
                          .columns = rows->columns, .width = aggregation->plan.key_width };
    const struct value **values = ARENA_ARRAY(keys.arena, const struct value *, keys.width);

    if (!values || (selection && !batch_pick(&keys, selection, count)))
        return NULL;
    for (size_t k = 0; k < keys.width; k++) {
        values[k] = batch_column(&keys, k);
        if (!values[k])
            return NULL;
    }
    return values;
}

/* Read the keys of just some rows, and find or start their groups. */
static bool find_selected(const struct hash_aggregate *aggregation, struct group_table *table,
                          const struct hash_aggregate_rows *rows, const uint32_t *selection,
                          size_t count, uint32_t *ids)
{
    uint32_t *found = ARENA_ARRAY(rows->batch->arena, uint32_t, count);
    struct key_rows keys = { read_key_columns(aggregation, rows, selection, count), rows->position,
                             selection };

    if (!found || !keys.columns || !find_groups(aggregation, table, &keys, 0, count, found))
        return false;
    for (size_t i = 0; i < count; i++)
        ids[selection[i]] = found[i];
    return true;
}

/* In a log that is grouped by time most rows are absent, but one is enough for each cell. */
static bool find_by_cells(const struct hash_aggregate *aggregation, struct group_table *table,
                          const struct hash_aggregate_rows *rows, const uint32_t *absent,
                          size_t count, uint32_t *ids, const uint32_t *cells)
{
    uint32_t *firsts = ARENA_ARRAY(rows->batch->arena, uint32_t, count);
    size_t claimed = firsts ? key_cache_claim(&table->cache, cells, absent, count, firsts) : 0;

    if (!firsts || !find_selected(aggregation, table, rows, firsts, claimed, ids))
        return false;
    for (size_t i = 0; i < claimed; i++)
        key_cache_fill(&table->cache, cells[firsts[i]], ids[firsts[i]]);
    for (size_t i = 0; i < count; i++)
        ids[absent[i]] = key_cache_id(&table->cache, cells[absent[i]]);
    return true;
}

static bool find_absent(const struct hash_aggregate *aggregation, struct group_table *table,
                        const struct hash_aggregate_rows *rows, uint32_t *ids,
                        struct id_source source)
{
    size_t count;
    const uint32_t *absent = absent_rows(ids, rows->count, &count, rows->batch->arena);

    if (!absent || !count)
        return absent;
    if (source.cells)
        return find_by_cells(aggregation, table, rows, absent, count, ids, source.cells);
    if (!find_selected(aggregation, table, rows, absent, count, ids))
        return false;
    for (size_t i = 0; source.entry_groups && i < count; i++)
        source.entry_groups[rows->vectors->codes[absent[i]]] = ids[absent[i]];
    return true;
}

static bool add_by_vectors(const struct hash_aggregate *aggregation, struct group_table *table,
                           const struct hash_aggregate_rows *rows, struct error *err)
{
    uint32_t *ids = ARENA_ARRAY(rows->batch->arena, uint32_t, rows->count);
    struct id_source source = { 0 };

    if (!ids || !find_by_vectors(aggregation, table, rows, ids, &source)) {
        struct hash_aggregate_rows read = *rows;

        read.keys = read_key_columns(aggregation, rows, NULL, rows->count);
        return read.keys ? add_by_keys(aggregation, table, &read, err) : error_memory(err);
    }
    if (!find_absent(aggregation, table, rows, ids, source))
        return error_memory(err);
    for (size_t first = 0, end; first < rows->count; first = end) {
        end = min_size(first + SLICE_ROWS, rows->count);
        key_table_prefetch(&table->keys, ids + first, end - first);
        if (!update_states(aggregation, table, rows, first, end, ids, 0, err))
            return false;
    }
    return true;
}

static bool spell_states(const struct hash_aggregate_plan *plan,
                         const struct aggregate_rows *inputs)
{
    for (size_t a = 0; a < plan->aggregate_count; a++)
        if (inputs[a].unspelled && !plan->aggregates[a]->spell(&inputs[a]))
            return false;
    return true;
}

static bool add_rows(const struct hash_aggregate *aggregation, struct group_table *table,
                     const struct hash_aggregate_rows *rows, struct error *err)
{
    if (rows->one_key || !aggregation->plan.key_width)
        return add_to_one(aggregation, table, rows, err);
    if (rows->vectors)
        return add_by_vectors(aggregation, table, rows, err);
    return add_by_keys(aggregation, table, rows, err);
}

static bool fits_budget(const struct hash_aggregate *aggregation, struct group_table *table)
{
    struct context *context = aggregation->context;
    size_t bytes = group_table_bytes(aggregation, table);

    bytes += bytes / 2; /* allows for partly used pages, and for merging and spilling */

    if (bytes <= table->reserved)
        return true;
    if (bytes > aggregation->table_limit || !budget_reserve(context, bytes - table->reserved))
        return false;
    table->reserved = bytes;
    return true;
}

static bool spill_table(struct hash_aggregate *aggregation, unsigned worker, struct error *err)
{
    if (aggregation->plan.phase.most_bytes)
        return error_failed(err, "there are too many groups to keep");
    if (aggregation->partials)
        return group_table_deliver(aggregation, worker, err);
    if (aggregation->spills_items)
        return hash_aggregate_spill_to_sorter(aggregation, worker, err);
    return hash_aggregate_spill_to_partitions(aggregation, worker, err);
}

/* If the table reduced its rows by less than a quarter, it was not worth its cache misses. */
static bool spill_full_table(struct hash_aggregate *aggregation, unsigned worker, struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];

    if (table->keys.count > table->rows / 4 * 3)
        table->bypass_rows = BYPASS_FACTOR * table->rows;
    table->rows = 0;

    bool ok = spill_table(aggregation, worker, err);

    group_table_release(table);
    return ok;
}

bool group_table_settle(struct hash_aggregate *aggregation, unsigned worker, struct error *err)
{
    return fits_budget(aggregation, &aggregation->tables[worker]) ||
           spill_full_table(aggregation, worker, err);
}

uint64_t hash_aggregate_row_count(const struct hash_aggregate *aggregation)
{
    return aggregation->rows;
}

bool hash_aggregate_add(struct hash_aggregate *aggregation, unsigned worker,
                        const struct hash_aggregate_rows *rows, struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];

    aggregation->rows += rows->count;
    if (!add_rows(aggregation, table, rows, err))
        return false;
    if (!spell_states(&aggregation->plan, rows->inputs))
        return error_memory(err);
    if (!table->bypass_rows) {
        table->rows += rows->count;
        return group_table_settle(aggregation, worker, err);
    }
    table->bypass_rows -= min_size(table->bypass_rows, rows->count);

    bool ok = spill_table(aggregation, worker, err);

    group_table_clear(table);
    return ok;
}

/* Delivering complete groups */

/* Put back into a spelling what its part of the key tells. */
static inline struct value spell(struct value part, struct value spelling)
{
    if (spelling.kind == VALUE_INT) {
        text_is_printed_integer(value_str(part), &spelling.integer);
    } else if (value_has_text(spelling) && !spelling.bytes) {
        spelling.bytes = part.bytes;
        spelling.len = part.len;
    }
    return value_is_nil(part) || value_is_nil(spelling) ? value_nil() : spelling;
}

/* Keys are read on demand, as a filter on the results may drop most groups first. */
struct keys_reader {
    struct column_reader reader;
    const struct hash_aggregate_plan *plan;
    const struct group *groups;
};

static bool read_keys(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                      size_t count, struct value *out, UNUSED struct arena *arena)
{
    const struct keys_reader keys = *(const struct keys_reader *)reader;

    for (size_t i = 0; i < count; i++) {
        const struct group *group = &keys.groups[selection ? selection[i] : i];

        out[i] = spell(key_column(group->key, keys.plan->key_width, field),
                       keys.plan->bare ? (struct value){ .kind = VALUE_CELL }
                                       : group->start->spellings[field]);
    }
    return true;
}

/* Deliver about a chunk's worth of the groups, and set *count to how many that was. */
static bool deliver_some(const struct hash_aggregate *aggregation, unsigned worker,
                         const struct group *groups, size_t *count, struct arena *arena,
                         struct error *err)
{
    const struct hash_aggregate_plan *plan = &aggregation->plan;
    size_t width = plan->key_width + plan->aggregate_count;
    size_t chunk = aggregation->context->chunk_bytes, done = 0;
    size_t most = min_size(*count, 1 + chunk / (1 + width) / sizeof(struct value));
    struct value *results = ARENA_ARRAY(arena, struct value, most * plan->aggregate_count);
    struct column *columns = ARENA_ARRAY(arena, struct column, width);
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, most);
    struct keys_reader keys = { { read_keys }, plan, groups };
    struct batch batch = { .arena = arena, .simd = aggregation->context->simd };

    if (!results || !columns || !positions)
        return error_memory(err);
    for (size_t bytes = 0; done < most && bytes < chunk; done++) {
        for (size_t a = 0; a < plan->aggregate_count; a++) {
            struct value *result = &results[a * most + done];

            if (!plan->aggregates[a]->result(groups[done].states + aggregation->offsets[a], arena,
                                             result, err))
                return false;
            bytes += result->len;
        }
        bytes += key_text(groups[done].key).len;
        positions[done] = plan->bare ? 0 : groups[done].start->position;
    }
    for (uint32_t c = 0; c < width; c++)
        columns[c] = c < plan->key_width
                         ? (struct column){ .reader = &keys.reader, .field = c }
                         : (struct column){ .values = results + (c - plan->key_width) * most };
    batch_set_columns(&batch, columns, width, done);
    *count = done;
    return context_check(aggregation->context, err) &&
           aggregation->visit(aggregation->arg, worker, &batch, positions, err);
}

bool groups_deliver(const struct hash_aggregate *aggregation, unsigned worker,
                    const struct group *groups, size_t count, struct arena *arena,
                    struct error *err)
{
    struct arena_mark mark = arena_mark(arena);

    if (aggregation->partials)
        return groups_export(aggregation, groups, count, arena, err);
    for (size_t done = 0, some; done < count; done += some) {
        some = count - done;
        if (!deliver_some(aggregation, worker, groups + done, &some, arena, err))
            return false;
        arena_rewind(arena, mark);
    }
    return true;
}

bool hash_aggregate_peek(const struct hash_aggregate *aggregation, struct context *context,
                         groups_visitor *visit, void *arg, struct error *err)
{
    const struct group_table *table = aggregation->tables;
    struct hash_aggregate view = *aggregation;
    struct arena arena = { 0 };
    struct group groups[SLICE_ROWS];
    bool ok = true;

    if (aggregation->partitions || aggregation->sorts)
        return error_failed(err, "the groups no longer fit in memory, so they cannot be shown");
    view.context = context;
    view.visit = visit;
    view.arg = arg;
    for (size_t first = 0; ok && first < table->keys.count; first += SLICE_ROWS) {
        size_t count = min_size(SLICE_ROWS, table->keys.count - first);

        for (size_t i = 0; i < count; i++)
            groups[i] = group_at(aggregation, table, first + i);
        ok = groups_deliver(&view, 0, groups, count, &arena, err);
    }
    arena_release(&arena);
    return ok;
}

/* Finishing */

static bool spill_task(void *arg, size_t table, UNUSED unsigned worker, struct error *err)
{
    return spill_table(arg, (unsigned)table, err);
}

/* With no keys there is one group even for no rows. Its position loses to that of any real row. */
static bool start_only_group(struct hash_aggregate *aggregation, struct error *err)
{
    struct key_rows none = { .position = UINT64_MAX };
    uint32_t id;

    return find_groups(aggregation, aggregation->tables, &none, 0, 1, &id) || error_memory(err);
}

static bool look_for_near_keys(const struct hash_aggregate *aggregation)
{
    const struct key_table *tables[LIMIT_THREADS];
    struct context *context = aggregation->context;

    for (unsigned i = 0; i < context->threads; i++)
        tables[i] = &aggregation->tables[i].keys;
    return note_near_keys(
        (struct near_keys){ context, aggregation->plan.key_width, tables, context->threads });
}

bool hash_aggregate_finish(struct hash_aggregate *aggregation, groups_visitor *visit, void *arg,
                           struct error *err)
{
    struct context *context = aggregation->context;

    aggregation->visit = visit;
    aggregation->arg = arg;
    if (aggregation->partials)
        return hash_aggregate_merge_tables(aggregation, err);
    if (aggregation->plan.notes_near_keys && !look_for_near_keys(aggregation))
        return error_memory(err);
    if (!aggregation->plan.key_width && !start_only_group(aggregation, err))
        return false;
    if (!aggregation->partitions && !aggregation->sorts)
        return hash_aggregate_merge_tables(aggregation, err);
    if (!parallel_for(context, context->threads, spill_task, aggregation, err))
        return false;
    release_tables(aggregation);
    if (aggregation->partitions && !hash_aggregate_merge_partitions(aggregation, err))
        return false;
    release_tables(aggregation);
    return !aggregation->sorts || hash_aggregate_merge_sorted(aggregation, err);
}
