/* The aggregates that keep every value: list and rows. A state is a blob of entries. */
#include "algo/slab.h"
#include "base/limits.h"
#include "expr/aggregates/aggregate.h"
#include "format/json/json.h"

/* The bytes of the value follow, to a multiple of 8. */
struct entry {
    uint64_t position;
    union {
        uint64_t number; /* if the value is computed */
        uint64_t extent;
    };
    uint32_t len;
    uint16_t kind, flags;
};

static size_t entry_size(const struct entry *entry)
{
    return sizeof *entry + (entry->kind < VALUE_INT ? (entry->extent + 7) / 8 * 8 : 0);
}

static struct value entry_value(const struct entry *entry)
{
    struct value value = {
        .integer = (int64_t)entry->number, entry->len, entry->kind, entry->flags
    };

    if (value_has_text(value))
        value.bytes = (const char *)(entry + 1);
    return value;
}

static bool list_add(struct blob *list, struct value value, uint64_t position, struct pool *pool)
{
    struct entry entry = {
        position, { (uint64_t)value.integer }, value.len, value.kind, value.flags
    };

    if (value_has_text(value))
        entry.extent = value_extent(value);

    struct entry *room = blob_extend(list, entry_size(&entry), pool);

    if (!room)
        return false;
    *room = entry;
    if (value_has_text(value))
        memcpy(room + 1, value.bytes, entry_size(&entry) - sizeof entry);
    return true;
}

static bool add_rows(const struct aggregate_rows *rows, bool nils, struct error *err)
{
    for (size_t i = rows->first; i < rows->end; i++)
        if ((nils || !value_is_nil(rows->values[0][i])) &&
            !list_add(aggregate_state(rows, i), rows->values[0][i], rows->position + i, rows->pool))
            return error_memory(err);
    return true;
}

static bool list_update(const struct aggregate_rows *rows, struct error *err)
{
    return add_rows(rows, false, err);
}

static bool rows_update(const struct aggregate_rows *rows, struct error *err)
{
    return add_rows(rows, true, err);
}

static bool list_merge(void *into, void *from, struct pool *pool)
{
    bool ok = blob_append(into, blob_str(*(struct blob *)from), pool);

    blob_release(from);
    return ok;
}

static void list_shift(void *state, uint64_t distance)
{
    const struct blob *list = state;

    for (size_t at = 0; at < list->len; at += entry_size((struct entry *)(list->bytes + at)))
        ((struct entry *)(list->bytes + at))->position += distance;
}

static uint64_t next_position(struct str entries)
{
    return entries.len ? ((const struct entry *)entries.bytes)->position : UINT64_MAX;
}

static struct str take_entry(struct str *entries)
{
    struct str entry = { entries->bytes, entry_size((const struct entry *)entries->bytes) };

    *entries = str_after(*entries, entry.len);
    return entry;
}

/* Take entries for as long as they are in order. */
static struct str take_run(struct str *entries)
{
    const char *start = entries->bytes;

    for (uint64_t last = 0; entries->len && next_position(*entries) >= last;)
        last = next_position(take_entry(entries));
    return str_between(start, entries->bytes);
}

/* Merge the runs in pairs, until there is one. */
static bool put_in_order(struct blob *list)
{
    struct slab spare = { 0 };

    for (;;) {
        struct str rest = blob_str(*list), first = take_run(&rest);

        if (!rest.len || !slab_reserve(&spare, list->len)) {
            slab_release(&spare);
            return !rest.len;
        }
        for (char *to = spare.items; first.len; first = take_run(&rest)) {
            for (struct str second = take_run(&rest); first.len || second.len;) {
                struct str entry =
                    take_entry(next_position(first) < next_position(second) ? &first : &second);

                to = mempcpy(to, entry.bytes, entry.len);
            }
        }
        memcpy(list->bytes, spare.items, list->len);
    }
}

static bool list_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    struct str rest = blob_str(*(struct blob *)state);
    struct json_builder builder = { 0 };
    bool ok;

    *out = value_nil();
    if (!rest.len)
        return true;
    if (!put_in_order(state))
        return error_memory(err);
    json_begin(&builder, VALUE_LIST);
    while (rest.len && builder.json.len <= LIMIT_RECORD_BYTES)
        json_add(&builder, entry_value((const struct entry *)take_entry(&rest).bytes));
    if (builder.json.len > LIMIT_RECORD_BYTES)
        ok = error_failed(err, "a list is over the limit of %d MB", LIMIT_RECORD_BYTES >> 20);
    else
        ok = json_end(&builder, arena, out) || error_memory(err);
    json_builder_release(&builder);
    return ok;
}

const struct aggregate aggregate_list = {
    .signature = {
        .name = "list",
        .synopsis = "list(x)",
        .help = "The values that are not nil, as a list in input order.",
        .examples = { { "n4 | group 'odd = A % 2' all = list(A)", "odd\tall\n0\t[2,4]\n1\t[1,3]\n" } },
        .least = 1,
        .most = 1,
    },
    .state_size = sizeof(struct blob),
    .blobs = 1,
    .update = list_update,
    .shift = list_shift,
    .merge = list_merge,
    .result = list_result,
};

const struct aggregate aggregate_all_rows = {
    .signature = {
        .name = "rows",
        .synopsis = "rows()",
        .help = "The whole rows, as a list in input order.",
        .examples = { { "rows '[{\"a\":1},{\"b\":2}]' | reduce all = rows()",
                        "all\n[{\"a\":1},{\"b\":2}]\n" } },
    },
    .input = AGGREGATE_ROWS,
    .state_size = sizeof(struct blob),
    .blobs = 1,
    .update = rows_update,
    .shift = list_shift,
    .merge = list_merge,
    .result = list_result,
};
