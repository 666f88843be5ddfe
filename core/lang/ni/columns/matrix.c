/*
 * These convert between a dense matrix and a sparse one, which has a row, a column and a value per
 * line.
 */
#include "base/limits.h"
#include "lang/ni/cells/scalar.h"
#include "lang/ni/columns/walk.h"
#include "lang/ops.h"

#define SHOWN(text) (int)min_size((text).len, 60), (text).bytes

static bool sparse_row(struct walk *walk)
{
    uint64_t *row = walk->state;

    *row = walk->starts_run || !walk->count ? 0 : *row + 1; /* as in ni, a bare key starts anew */
    for (size_t column = 0; column < walk->count; column++) {
        struct str cell = walk_field(walk, column);
        char *room = buf_reserve(&walk->out, walk->key.len + 2 * NUMBER_TEXT_MAX + cell.len);

        if (!room)
            return error_memory(walk->error);

        char *to = print_unsigned(copy_padded(room, walk->key.bytes, walk->key.len), *row);

        *to++ = '\t';
        to = print_unsigned(to, column);
        *to++ = '\t';
        to = copy_padded(to, cell.bytes, cell.len);
        *to++ = '\n';
        walk->out.len += (size_t)(to - room);
    }
    return true;
}

static const struct walker sparse_walker = { "dense to sparse", sizeof(uint64_t), sparse_row };

struct slot {
    size_t start, len;
};

/* The row being filled. */
struct dense {
    bool open;
    struct buf label;
    int64_t lines; /* begun so far */
    struct buf slots, text;
};

static bool dense_end(struct walk *walk)
{
    struct dense *dense = walk->state;
    const struct slot *slots = (struct slot *)dense->slots.bytes;

    if (!dense->open)
        return true;
    walk_add_key(walk);
    for (size_t i = 0; i < dense->slots.len / sizeof *slots; i++)
        walk_add(walk, (struct str){ dense->text.bytes + slots[i].start, slots[i].len }, '\t');
    walk_end_line(walk);
    dense->open = false;
    dense->slots.len = dense->text.len = 0;
    return true;
}

/* Empty lines make up for the numbers that are left out. A row may also be just labelled. */
static bool begin_dense_row(struct walk *walk, struct str label)
{
    struct dense *dense = walk->state;
    struct number n = number_read(label), last = number_read(buf_str(&dense->label));

    if (dense->open && n.kind == NUMBER_INT && last.kind == NUMBER_INT &&
        n.integer < last.integer) {
        (void)error_failed(walk->error, "row %.*s comes after row %.*s", SHOWN(label),
                           SHOWN(buf_str(&dense->label)));
        return error_hint(walk->error, "sort by the row number first");
    }
    dense_end(walk);
    for (; n.kind == NUMBER_INT && dense->lines < n.integer; dense->lines++) {
        buf_add_byte(&walk->out, '\n');
        if (!walk_relieve(walk))
            return false;
    }
    dense->lines++;
    dense->label.len = 0;
    buf_add_str(&dense->label, label);
    return dense->open = true;
}

static bool fill_slot(struct walk *walk, struct slot *slot, struct str cell)
{
    struct dense *dense = walk->state;
    struct str old = { dense->text.bytes + slot->start, slot->len };
    struct number_text room;

    if (old.len && !cell.len)
        return true;
    if (old.len) {
        if (number_read(old).kind == NUMBER_NONE || number_read(cell).kind == NUMBER_NONE)
            return error_failed(
                walk->error, "\"%.*s\" and \"%.*s\" share a place, and only numbers can be added",
                SHOWN(old), SHOWN(cell));

        struct scalar sum = scalar_add(scalar_read(value_cell(old)), scalar_read(value_cell(cell)));

        cell = str_between(room.bytes, scalar_print(room.bytes, sum));
    }
    if (cell.len > slot->len) {
        char *end = buf_reserve(&dense->text, cell.len);

        if (!end)
            return error_memory(walk->error);
        *slot = (struct slot){ dense->text.len, cell.len };
        dense->text.len = (size_t)(copy_padded(end, cell.bytes, cell.len) - dense->text.bytes);
    } else {
        memcpy(dense->text.bytes + slot->start, cell.bytes, slot->len = cell.len);
    }
    return true;
}

/* The nth item of an array that grows with zeros; NULL where memory runs out. */
static void *item_at(struct buf *array, size_t nth, size_t size)
{
    if (array->len <= nth * size)
        buf_repeat(array, 0, (nth + 1) * size - array->len);
    return array->failed ? NULL : array->bytes + nth * size;
}

static bool dense_row(struct walk *walk)
{
    struct dense *dense = walk->state;
    struct str label = walk_field(walk, 0), place = walk_field(walk, 1);
    struct number column = number_read(place);

    if (column.kind != NUMBER_INT || column.integer < 0 || column.integer >= LIMIT_COLUMNS)
        return error_failed(walk->error, "\"%.*s\" is not a column's number, from 0 to %d",
                            SHOWN(place), LIMIT_COLUMNS - 1);
    if (!(dense->open && str_equal(label, buf_str(&dense->label))) && !begin_dense_row(walk, label))
        return false;

    struct slot *slot = item_at(&dense->slots, (size_t)column.integer, sizeof *slot);

    if (!slot || dense->label.failed || !buf_reserve(&dense->text, 0))
        return error_memory(walk->error);
    return fill_slot(walk, slot, walk_rest(walk, 2));
}

static void dense_release(void *state)
{
    struct dense *dense = state;

    buf_release(&dense->label);
    buf_release(&dense->slots);
    buf_release(&dense->text);
}

static const struct walker dense_walker = { "sparse to dense", sizeof(struct dense), dense_row,
                                            dense_end, dense_release };

static bool matrix_bind(struct binder *binder, const struct stage *stage)
{
    return bind_walk(binder, stage->op->traits, stage->arguments[0].count, NULL, SCHEMA_LINES);
}

const struct op ops_matrix[] = {
    {
        .name = "Y",
        .synopsis = "Y or YCOLUMN",
        .help = "Output a row for each cell, with its row and column numbers. The cells before "
                "COLUMN are kept as a key, and each run of equal keys is a separate matrix.",
        .examples = { { "i[a b] Y", "0\t0\ta\n0\t1\tb\n" }, { "i[k a] YB", "k\t0\t0\ta\n" } },
        .traits = &sparse_walker,
        .parse = key_before_parse,
        .bind = matrix_bind,
    },
    {
        .name = "X",
        .synopsis = "X or XCOLUMN",
        .help = "The inverse of Y. Rows must be in order. Numbers for the same cell are added.",
        .examples = { { "i[0 1 a] i[1 0 2] i[1 0 3] X", "\ta\n5\n" } },
        .traits = &dense_walker,
        .parse = key_before_parse,
        .bind = matrix_bind,
    },
    { 0 },
};
