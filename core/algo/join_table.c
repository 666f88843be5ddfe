#include "algo/join_table.h"

enum { PREFETCH_AHEAD = 24, GROWTH_MAX = 2, PIECE_MIN = 64, PIECE_BYTES = 4 << 20 };

static void put_row(struct join_table *table, size_t number, struct value row, uint32_t key)
{
    copy_padded((char *)table->text.items + table->text_len, row.bytes, row.len);
    ((struct join_row *)table->rows.items)[number] =
        (struct join_row){ table->text_len, row.len, key };
    table->text_len += row.len;
    table->longest = max_size(table->longest, row.len);
}

static bool reserve_rows(struct join_table *table, const struct keyed_rows *rows)
{
    size_t bytes = table->text_len, count = table->count + rows->count;

    for (size_t i = 0; i < rows->count; i++)
        bytes += rows->rows[i].len;
    return count < KEY_SKIPPED && slab_reserve(&table->text, bytes) &&
           slab_reserve(&table->rows, count * sizeof(struct join_row)) &&
           (!rows->positions || slab_reserve(&table->positions, count * sizeof(uint64_t)));
}

bool join_table_add(struct join_table *table, const struct key *keys, const struct keyed_rows *rows,
                    struct arena *scratch)
{
    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, rows->count);

    if (!ids || !key_table_add(&table->keys, keys, rows->count, ids))
        return false;
    if (table->keeps == KEEPS_KEYS) {
        table->count = table->keys.count;
        return true;
    }
    if (!reserve_rows(table, rows))
        return false;
    uint64_t *positions = table->positions.items;

    for (size_t i = 0; i < rows->count; i++) {
        size_t number = table->keeps == KEEPS_LAST ? ids[i] : table->count;

        if (number == table->count)
            table->count++;
        else if (positions && positions[number] > rows->positions[i])
            continue;
        put_row(table, number, rows->rows[i], ids[i]);
        if (positions)
            positions[number] = rows->positions[i];
    }
    return true;
}

static bool keys_repeat(const struct join_table *table)
{
    return table->count > table->keys.count;
}

bool join_table_seal(struct join_table *table)
{
    size_t keys = table->keys.count;

    if (!slab_reserve(&table->found, keys * sizeof(atomic_bool)))
        return false;
    if (!keys_repeat(table))
        return true;
    if (!slab_reserve(&table->starts, (keys + 1) * sizeof(uint32_t)) ||
        !slab_reserve(&table->members, table->count * sizeof(uint32_t)))
        return false;
    const struct join_row *rows = table->rows.items;
    uint32_t *starts = table->starts.items, *members = table->members.items;

    for (size_t row = 0; row < table->count; row++)
        starts[rows[row].key]++;
    for (size_t key = 0; key < keys; key++)
        starts[key + 1] += starts[key];
    for (size_t row = table->count; row--;)
        members[--starts[rows[row].key]] = row;
    return true;
}

size_t join_table_bytes(const struct join_table *table)
{
    size_t per_row = (table->rows.items ? sizeof(struct join_row) : 0) +
                     (table->positions.items ? sizeof(uint64_t) : 0) +
                     (keys_repeat(table) ? 2 * sizeof(uint32_t) : 0);

    return key_table_bytes(&table->keys, 0) + table->count * per_row + table->text_len;
}

void join_table_release(struct join_table *table)
{
    key_table_release(&table->keys);
    slab_release(&table->rows);
    slab_release(&table->positions);
    slab_release(&table->text);
    slab_release(&table->starts);
    slab_release(&table->members);
    slab_release(&table->found);
    *table = (struct join_table){ table->keeps };
}

/* Rows are copied side by side, so that only one loop waits for memory, and for many at once. */
const struct value *join_table_rows(const struct join_table *table, const uint32_t *rows,
                                    size_t count, struct arena *arena)
{
    const struct join_row *all = table->rows.items;
    const char *text = table->text.items;
    struct value *values = ARENA_ARRAY(arena, struct value, count);
    size_t room = 0;

    for (size_t i = 0; values && i < count; i++) {
        if (!all || rows[i] == NO_ROW)
            values[i] = value_missing();
        else
            values[i] = value_cell((struct str){ text + all[rows[i]].start, all[rows[i]].len });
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

    /* Looking first keeps the line shared between the cores. */
    for (size_t i = 0; i < count; i++)
        if (ids[i] < KEY_SKIPPED && !atomic_load_explicit(&found[ids[i]], memory_order_relaxed))
            atomic_store_explicit(&found[ids[i]], true, memory_order_relaxed);
}

bool join_table_was_found(const struct join_table *table, uint32_t row)
{
    return ((atomic_bool *)table->found.items)[join_table_key_of(table, row)];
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
        pairs += ((id < KEY_SKIPPED) & matched) | ((id == KEY_ABSENT) & unmatched);
    }
    probe->row = end;
    return pairs;
}

size_t probe_next(struct probe *probe, const struct join_table *table, size_t most, uint32_t *ours,
                  uint32_t *theirs)
{
    const uint32_t *starts = table->starts.items, *members = table->members.items;
    size_t pairs = 0;

    if (!keys_repeat(table))
        return pair_once(probe, most, ours, theirs);
    for (; probe->row < probe->count && pairs < most; probe->row++, probe->taken = 0) {
        uint32_t id = probe->ids[probe->row];

        if (id == KEY_ABSENT && probe->unmatched) {
            ours[pairs] = probe->row;
            theirs[pairs++] = NO_ROW;
        }
        for (; id < KEY_SKIPPED && starts[id] + probe->taken < starts[id + 1]; probe->taken++) {
            if (pairs == most)
                return pairs;
            ours[pairs] = probe->row;
            theirs[pairs++] = members[starts[id] + probe->taken];
        }
    }
    return pairs;
}
