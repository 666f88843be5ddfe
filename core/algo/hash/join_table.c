#include "algo/hash/join_table.h"

#include "base/digits.h"
#include "base/os/parallel.h"

enum {
    TRIAL_ROWS = 16 << 10,
    TASK_KEYS = 16 << 10,
    PREFETCH_AHEAD = 24,
    GROWTH_MAX = 2,
    PIECE_MIN = 64,
    PIECE_BYTES = 4 << 20
};

static bool keys_repeat(const struct join_table *table)
{
    return table->count > table->keys.count;
}

struct join_rows join_rows_of(const struct key *keys, const struct value *rows, size_t count)
{
    struct join_rows made = { keys, rows, count };

    for (size_t i = 0; rows && i < count; i++) {
        made.text_len += rows[i].len;
        made.longest = max_size(made.longest, rows[i].len);
    }
    for (size_t i = 0; i < count; i++)
        made.key_text_len += key_is_long(keys[i]) ? key_text(&keys[i]).len : 0;
    return made;
}

static bool has_room(const struct slab *slab, size_t bytes)
{
    return bytes + PADDING <= slab->capacity;
}

bool join_table_may_move(const struct join_table *table, const struct join_rows *rows)
{
    size_t count = table->count + rows->count;

    return !has_room(&table->text, table->text_len + rows->text_len) ||
           !has_room(&table->bounds, (count + 1) * sizeof(uint64_t)) ||
           (table->is_unhashed && !has_room(&table->keys.entries, count * sizeof(struct key)));
}

static bool make_room_for_text(struct join_table *table, struct join_rows *rows)
{
    rows->first = table->count;
    rows->text_at = table->text_len;

    size_t count = table->count + rows->count;

    if (count >= NO_ROW || !slab_reserve(&table->text, table->text_len + rows->text_len) ||
        !slab_reserve(&table->bounds, (count + 1) * sizeof(uint64_t)))
        return false;
    table->count = count;
    table->text_len += rows->text_len;
    table->longest = max_size(table->longest, rows->longest);
    return true;
}

/* Another thread may be filling what lies past the end. */
static inline char *copy_before(char *to, const char *end, struct str text)
{
    return (size_t)(end - to) >= text.len + PADDING ? copy_padded(to, text.bytes, text.len)
                                                    : mempcpy(to, text.bytes, text.len);
}

static void fill_keys(const struct key_table *table, const struct join_rows *rows)
{
    struct key *keys =
        memcpy(key_table_key(table, rows->first), rows->keys, rows->count * sizeof *keys);
    char *to = rows->key_text;

    for (size_t i = 0; to && i < rows->count; i++) {
        if (!key_is_long(keys[i]))
            continue;
        keys[i].bytes = to;
        to = copy_before(to, rows->key_text + rows->key_text_len, key_text(&rows->keys[i]));
    }
}

void join_table_fill(const struct join_table *table, const struct join_rows *rows)
{
    if (table->keeps == KEEPS_KEYS)
        return;
    if (rows->with_keys)
        fill_keys(&table->keys, rows);

    uint64_t *ends = (uint64_t *)table->bounds.items + rows->first + 1;
    char *text = table->text.items, *to = text + rows->text_at, *end = to + rows->text_len;

    for (size_t i = 0; i < rows->count; i++) {
        to = copy_before(to, end, value_str(rows->rows[i]));
        ends[i] = (uint64_t)(to - text);
    }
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

bool join_table_make_room(struct join_table *table, struct join_rows *rows, struct arena *scratch)
{
    rows->with_keys = table->is_unhashed;
    if (rows->with_keys)
        return key_table_extend(&table->keys, rows->count, rows->key_text_len, &rows->key_text) &&
               make_room_for_text(table, rows);

    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, rows->count);

    if (!ids || !key_table_add(&table->keys, rows->keys, rows->count, ids))
        return false;
    if (table->keeps == KEEPS_KEYS) {
        table->count = table->keys.count;
        return true;
    }
    if (!make_room_for_text(table, rows))
        return false;
    if (keys_repeat(table))
        return add_row_keys(table, ids, rows->count);
    table->is_unhashed = table->may_defer && table->count >= TRIAL_ROWS;
    return true;
}

bool join_table_add(struct join_table *table, const struct key *keys, const struct value *rows,
                    size_t count, struct arena *scratch)
{
    struct join_rows added = join_rows_of(keys, rows, count);

    if (!join_table_make_room(table, &added, scratch))
        return false;
    join_table_fill(table, &added);
    return true;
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

static bool spell_share(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    const struct key_table *keys = arg;
    size_t first = task * TASK_KEYS;

    keys_spell(key_table_key(keys, first), min_size(TASK_KEYS, keys->count - first));
    return true;
}

bool join_table_hash(struct join_table *table, struct context *context, struct error *err)
{
    if (!table->is_unhashed)
        return true;
    if (!parallel_for(context, table->keys.count / TASK_KEYS + 1, spell_share, &table->keys, err) ||
        !key_table_hash_all(&table->keys, context, &table->row_keys, err))
        return false;
    table->is_unhashed = false;
    return true;
}

static bool index_directly(struct key_table *keys, struct context *context)
{
    struct str first = key_text(key_table_key(keys, 0));

    if (text_is_printed_integer(first, &(int64_t){ 0 }) && direct_index_update_on(keys, context) &&
        direct_index_is_one_to_one(keys, context))
        return true;
    direct_index_release(&keys->direct);
    return false;
}

bool join_table_seal(struct join_table *table, struct context *context, struct error *err)
{
    if (table->is_unhashed && !index_directly(&table->keys, context) &&
        !join_table_hash(table, context, err))
        return false;
    return group_by_key(table) || error_memory(err);
}

size_t join_table_bytes(const struct join_table *table)
{
    size_t per_row = (table->bounds.items ? sizeof(uint64_t) : 0) +
                     (keys_repeat(table) ? 3 * sizeof(uint32_t) : 0);

    return key_table_bytes(&table->keys) + table->count * per_row + table->text_len;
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
    return table->text_len == table->count * table->longest ? table->longest : 0;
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
