#include "algo/hash/join_table.h"

enum {
    TRIAL_ROWS = 16 << 10,
    PREFETCH_AHEAD = 24,
    GROWTH_MAX = 2,
    PIECE_MIN = 64,
    PIECE_BYTES = 4 << 20
};

static size_t text_bytes(const struct join_table *table)
{
    return table->bounds.items ? ((const uint64_t *)table->bounds.items)[table->count] : 0;
}

static bool keys_repeat(const struct join_table *table)
{
    return table->count > table->keys.count;
}

static bool add_rows(struct join_table *table, const struct value *rows, size_t count)
{
    size_t used = text_bytes(table), bytes = used;

    for (size_t i = 0; i < count; i++) {
        bytes += rows[i].len;
        table->longest = max_size(table->longest, rows[i].len);
    }
    if (table->count + count >= NO_ROW || !slab_reserve(&table->text, bytes) ||
        !slab_reserve(&table->bounds, (table->count + count + 1) * sizeof(uint64_t)))
        return false;

    uint64_t *ends = (uint64_t *)table->bounds.items + table->count + 1;
    char *text = table->text.items;

    for (size_t i = 0; i < count; i++) {
        copy_padded(text + used, rows[i].bytes, rows[i].len);
        used += rows[i].len;
        ends[i] = used;
    }
    table->count += count;
    return true;
}

/*
 * Record the key ids of the newest rows; and at the first repeated key, those of all earlier rows.
 */
static bool add_row_keys(struct join_table *table, const uint32_t *ids, size_t count)
{
    size_t first = table->count - count, unnoted = table->row_keys.items ? 0 : first;
    uint32_t *row_keys =
        slab_reserve(&table->row_keys, table->count * sizeof *ids) ? table->row_keys.items : NULL;

    if (!row_keys)
        return false;
    for (uint32_t row = 0; row < unnoted; row++)
        row_keys[row] = row;
    memcpy(row_keys + first, ids, count * sizeof *ids);
    return true;
}

bool join_table_add(struct join_table *table, const struct key *keys, const struct value *rows,
                    size_t count, struct arena *scratch)
{
    table->is_unhashed = table->may_defer && table->keeps != KEEPS_KEYS &&
                         table->count >= TRIAL_ROWS && !keys_repeat(table);
    if (table->is_unhashed)
        return key_table_append(&table->keys, keys, count) && add_rows(table, rows, count);

    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, count);

    if (!ids || !key_table_add(&table->keys, keys, count, ids))
        return false;
    if (table->keeps == KEEPS_KEYS) {
        table->count = table->keys.count;
        return true;
    }
    return add_rows(table, rows, count) && (!keys_repeat(table) || add_row_keys(table, ids, count));
}

static bool group_by_key(struct join_table *table)
{
    size_t keys = table->keys.count;

    if (!slab_reserve(&table->found, keys * sizeof(atomic_bool)))
        return false;
    if (!keys_repeat(table))
        return true;
    if (!slab_reserve(&table->starts, (keys + 1) * sizeof(uint32_t)) ||
        !slab_reserve(&table->members, table->count * sizeof(uint32_t)))
        return false;
    const uint32_t *row_keys = table->row_keys.items;
    uint32_t *starts = table->starts.items, *members = table->members.items;

    for (size_t row = 0; row < table->count; row++)
        starts[row_keys[row]]++;
    for (size_t key = 0; key < keys; key++)
        starts[key + 1] += starts[key];
    for (size_t row = table->count; row--;)
        members[--starts[row_keys[row]]] = row;
    return true;
}

bool join_table_seal(struct join_table *table, struct context *context, struct error *err)
{
    if (table->is_unhashed && !key_table_hash_all(&table->keys, context, &table->row_keys, err))
        return false;
    return group_by_key(table) || error_memory(err);
}

size_t join_table_bytes(const struct join_table *table)
{
    size_t per_row = (table->bounds.items ? sizeof(uint64_t) : 0) +
                     (keys_repeat(table) ? 3 * sizeof(uint32_t) : 0);

    return key_table_bytes(&table->keys) + table->count * per_row + text_bytes(table);
}

void join_table_release(struct join_table *table)
{
    key_table_release(&table->keys);
    slab_release(&table->bounds);
    slab_release(&table->row_keys);
    slab_release(&table->text);
    slab_release(&table->starts);
    slab_release(&table->members);
    slab_release(&table->found);
    *table = (struct join_table){ table->keeps };
}

/* Rows that are all of one size, as numbers are, can be found without their bounds. 0 if not. */
static size_t even_size(const struct join_table *table)
{
    return text_bytes(table) == table->count * table->longest ? table->longest : 0;
}

/*
 * The rows are gathered together here, so that their cache misses overlap and later loops have
 * none.
 */
const struct value *join_table_rows(const struct join_table *table, const uint32_t *rows,
                                    size_t count, struct arena *arena)
{
    struct value *values = ARENA_ARRAY(arena, struct value, count);
    const char *text = table->text.items;
    size_t room = 0, size = even_size(table);

    for (size_t i = 0; values && i < count; i++) {
        if (rows[i] == NO_ROW)
            values[i] = value_missing();
        else if (size)
            values[i] = value_cell((struct str){ text + rows[i] * size, size });
        else
            values[i] = value_cell(join_table_row(table, rows[i]));
        room += values[i].len;
    }
    char *to = values ? arena_alloc(arena, room) : NULL;

    for (size_t i = 0; to && i < count; i++) {
        struct value ahead = values[min_size(i + PREFETCH_AHEAD, count - 1)], row = values[i];

        __builtin_prefetch(ahead.bytes);
        __builtin_prefetch(ahead.bytes + max_size(ahead.len, PADDING / 2));
        values[i].bytes = to;
        to = copy_padded(to, row.bytes, row.len);
    }
    return to ? values : NULL;
}

size_t join_table_piece(const struct join_table *table, size_t rows)
{
    return min_size(max_size(rows * GROWTH_MAX, PIECE_MIN), PIECE_BYTES / (table->longest + 1) + 1);
}

void join_table_mark(struct join_table *table, const uint32_t *ids, size_t count)
{
    atomic_bool *found = table->found.items;

    /* Testing before the store keeps the cache line shared between the cores. */
    for (size_t i = 0; i < count; i++)
        if (ids[i] != KEY_ABSENT && !atomic_load_explicit(&found[ids[i]], memory_order_relaxed))
            atomic_store_explicit(&found[ids[i]], true, memory_order_relaxed);
}

bool join_table_was_found(const struct join_table *table, uint32_t row)
{
    return ((atomic_bool *)table->found.items)[join_table_key_of(table, row)];
}

bool probe_is_one_to_one(const struct probe *probe, const struct join_table *table)
{
    return !keys_repeat(table) && probe->matched &&
           (probe->unmatched || !any_absent(probe->ids, probe->count));
}

/* With at most one pair to a row, no branch depends on the data. */
static size_t pair_once(struct probe *probe, size_t most, uint32_t *ours, uint32_t *theirs)
{
    size_t end = min_size(probe->count, probe->row + most), pairs = 0;
    bool matched = probe->matched, unmatched = probe->unmatched;

    _Static_assert(KEY_ABSENT == NO_ROW, "an id is the number of its row");
    for (size_t row = probe->row; row < end; row++) {
        uint32_t id = probe->ids[row];

        ours[pairs] = row;
        theirs[pairs] = id;
        pairs += ((id != KEY_ABSENT) & matched) | ((id == KEY_ABSENT) & unmatched);
    }
    probe->row = end;
    return pairs;
}

size_t probe_next(struct probe *probe, const struct join_table *table, size_t most, uint32_t *ours,
                  uint32_t *theirs)
{
    size_t pairs = 0;

    if (!keys_repeat(table))
        return pair_once(probe, most, ours, theirs);
    for (; probe->row < probe->count && pairs < most; probe->row++, probe->taken = 0) {
        uint32_t id = probe->ids[probe->row];

        if (id == KEY_ABSENT) {
            ours[pairs] = probe->row;
            theirs[pairs] = NO_ROW;
            pairs += probe->unmatched;
            continue;
        }

        struct matches matches = join_table_matches(table, id);

        for (; matches.first + probe->taken < matches.end; probe->taken++) {
            if (pairs == most)
                return pairs;
            ours[pairs] = probe->row;
            theirs[pairs++] = join_table_member(table, matches.first + probe->taken);
        }
    }
    return pairs;
}
