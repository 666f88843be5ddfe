/* The aggregates that keep every value: list and rows. A state is a blob of entries, in order. */
#include "base/limits.h"
#include "expr/aggregate.h"
#include "format/json.h"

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

static uint64_t next_position(struct str entries)
{
    return entries.len ? ((const struct entry *)entries.bytes)->position : UINT64_MAX;
}

static bool list_merge(void *into, void *from, struct pool *pool)
{
    struct str sides[] = { blob_str(*(struct blob *)into), blob_str(*(struct blob *)from) };
    struct blob merged = { 0 };
    char *to = blob_extend(&merged, sides[0].len + sides[1].len, pool);

    if (!to)
        return false;
    while (sides[0].len || sides[1].len) {
        struct str *side = &sides[next_position(sides[1]) < next_position(sides[0])];
        size_t size = entry_size((const struct entry *)side->bytes);

        to = mempcpy(to, side->bytes, size);
        *side = str_after(*side, size);
    }
    blob_release(into);
    blob_release(from);
    *(struct blob *)into = merged;
    return true;
}

static bool list_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    struct str rest = blob_str(*(struct blob *)state);
    struct json_builder builder = { 0 };
    bool ok;

    *out = value_nil();
    if (!rest.len)
        return true;
    json_begin(&builder, VALUE_LIST);
    while (rest.len && builder.json.len <= LIMIT_RECORD_BYTES) {
        const struct entry *entry = (const struct entry *)rest.bytes;

        json_add(&builder, entry_value(entry));
        rest = str_after(rest, entry_size(entry));
    }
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
        .examples = { { "n4 | group 'odd = a % 2' all = list(a)", "odd\tall\n0\t[2,4]\n1\t[1,3]\n" } },
        .least = 1,
        .most = 1,
    },
    .state_size = sizeof(struct blob),
    .blobs = 1,
    .update = list_update,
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
    .merge = list_merge,
    .result = list_result,
};
