#include "format/arrow/flatbuffers.h"

static bool holds(struct flat_buffer *in, size_t at, size_t size)
{
    bool within = at <= in->bytes.len && size <= in->bytes.len - at;

    in->damaged |= !within;
    return within;
}

static uint64_t load(struct flat_buffer *in, size_t at, size_t size)
{
    uint64_t value = 0;

    if (holds(in, at, size))
        memcpy(&value, in->bytes.bytes + at, size);
    return value;
}

static size_t follow(struct flat_buffer *in, size_t link)
{
    size_t at = link + load(in, link, 4);

    return holds(in, at, 4) ? at : 0;
}

/* Where a field lies, or 0. */
static size_t locate(struct flat_table table, unsigned slot)
{
    if (!table.at)
        return 0;

    size_t vtable = table.at - (size_t)(int32_t)load(table.in, table.at, 4);
    size_t entry = 4 + 2 * (size_t)slot;
    size_t offset = entry < load(table.in, vtable, 2) ? load(table.in, vtable + entry, 2) : 0;

    return offset ? table.at + offset : 0;
}

struct flat_table flat_root(struct flat_buffer *in)
{
    return (struct flat_table){ in, follow(in, 0) };
}

int64_t flat_integer(struct flat_table table, unsigned slot, size_t size, int64_t absent)
{
    size_t at = locate(table, slot), spare = 64 - 8 * size;

    return at ? (int64_t)(load(table.in, at, size) << spare) >> spare : absent;
}

struct flat_table flat_table(struct flat_table table, unsigned slot)
{
    size_t link = locate(table, slot);

    return (struct flat_table){ table.in, link ? follow(table.in, link) : 0 };
}

struct flat_vector flat_structs(struct flat_table table, unsigned slot, size_t item_size)
{
    size_t at = flat_table(table, slot).at, count = at ? load(table.in, at, 4) : 0;

    if (!count || !holds(table.in, at + 4, count * item_size))
        return (struct flat_vector){ table.in };
    return (struct flat_vector){ table.in, at + 4, count };
}

struct flat_vector flat_tables(struct flat_table table, unsigned slot)
{
    return flat_structs(table, slot, 4);
}

struct str flat_string(struct flat_table table, unsigned slot)
{
    struct flat_vector letters = flat_structs(table, slot, 1);

    return (struct str){ table.in->bytes.bytes + letters.at, letters.count };
}

struct flat_table flat_nth_table(struct flat_vector tables, size_t index)
{
    return (struct flat_table){ tables.in, follow(tables.in, tables.at + 4 * index) };
}

/* Start an object so that its first `before` bytes end on a multiple of eight. */
static size_t start_object(struct buf *out, size_t link, size_t before)
{
    buf_repeat(out, 0, -(out->len + before) % 8);
    if (!out->failed)
        memcpy(out->bytes + link, &(uint32_t){ (uint32_t)(out->len - link) }, 4);
    return out->len;
}

static void add_scalar(struct buf *out, uint64_t value, size_t size)
{
    buf_add(out, &value, size);
}

size_t flat_add_root(struct buf *out)
{
    add_scalar(out, 0, 4);
    return 0;
}

size_t flat_add_table(struct buf *out, size_t link, const int64_t *fields, size_t count)
{
    buf_repeat(out, 0, out->len % 2);

    size_t vtable = out->len;

    add_scalar(out, 4 + 2 * count, 2);
    add_scalar(out, flat_field_link(0, (unsigned)count), 2);
    for (unsigned slot = 0; slot < count; slot++)
        add_scalar(out, fields[slot] == FLAT_ABSENT ? 0 : flat_field_link(0, slot), 2);

    size_t table = start_object(out, link, 0);

    add_scalar(out, table - vtable, 8);
    buf_add(out, fields, count * sizeof *fields);
    return table;
}

static size_t start_vector(struct buf *out, size_t link, size_t count)
{
    start_object(out, link, 4);
    add_scalar(out, count, 4);
    return out->len;
}

size_t flat_add_tables(struct buf *out, size_t link, size_t count)
{
    size_t first = start_vector(out, link, count);

    buf_repeat(out, 0, 4 * count);
    return first;
}

void flat_add_structs(struct buf *out, size_t link, struct str items, size_t item_size)
{
    start_vector(out, link, items.len / item_size);
    buf_add_str(out, items);
}

void flat_add_string(struct buf *out, size_t link, struct str text)
{
    flat_add_structs(out, link, text, 1);
    buf_add_byte(out, 0);
}
