/*
 * Writing CSV. Each cell is checked for special bytes as it is copied, and quoted only if it needs
 * it.
 */
#include "batch/coerce.h"
#include "format/csv/csv.h"

/*
 * Copy a cell, and say whether it holds a byte that may call for quotes. If wary, so do the other
 * separators that a reader might guess at.
 */
static inline bool copy_and_check(char *to, struct value cell, char separator, bool wary)
{
    unsigned found = 0;
    size_t at = 0;

    do {
        lanes bytes = lanes_copy(to + at, cell.bytes + at);
        lanes stops =
            lanes_within(bytes, 0, '\r') | is_quote(bytes) | lanes_equal(bytes, separator);

        if (wary)
            stops |= lanes_equal(bytes, ';') | lanes_equal(bytes, '|');
        found |= lanes_bits_before(stops, cell.len - at);
    } while ((at += LANES) < cell.len);
    return found;
}

static char *put_quoted(char *to, struct str text, bool as_text)
{
    *to++ = '"';
    if (as_text)
        *to++ = '\'';
    for (;;) {
        size_t plain = copy_until(to, text, is_quote);

        to += plain;
        *to++ = '"';
        if (plain == text.len)
            return to;
        *to++ = '"';
        text = str_after(text, plain + 1);
    }
}

/* A spreadsheet looks past leading space. A negative number is no formula, and stays a number. */
static bool starts_formula(struct value cell)
{
    struct str text = str_trim(value_str(cell));

    if (cell.len && (cell.bytes[0] == '\t' || cell.bytes[0] == '\r'))
        return true;
    if (!text.len ||
        (*text.bytes != '=' && *text.bytes != '+' && *text.bytes != '-' && *text.bytes != '@'))
        return false;
    return number_read(text).kind == NUMBER_NONE;
}

static ALWAYS_INLINE char *put_cell(char *to, struct value cell, struct csv_style style, bool wary)
{
    if (!value_has_text(cell))
        return value_print(to, cell);

    bool special = copy_and_check(to, cell, style.separator, wary);

    if (UNLIKELY(style.excel) && starts_formula(cell))
        return put_quoted(to, value_str(cell), true);
    return special ? put_quoted(to, value_str(cell), false) : to + cell.len;
}

/* A row with nothing in it would be read as no row, unless it says so in quotes. */
static inline char *end_row(char *row, char *to, size_t cells, struct csv_style style)
{
    to -= to > row;
    if (UNLIKELY((size_t)(to - row) < max_size(cells, 1))) {
        *to++ = '"';
        *to++ = '"';
    }
    if (style.excel)
        *to++ = '\r';
    *to++ = '\n';
    return to;
}

static size_t room_for(const struct value *cells, size_t count)
{
    size_t room = 0;

    for (size_t i = 0; i < count; i++)
        room += 2 * (size_t)cells[i].len + (value_has_text(cells[i]) ? 4 : NUMBER_TEXT_MAX);
    return room;
}

static struct str print_cells(struct batch *batch, struct csv_style style)
{
    struct cells cells;

    if (!batch_cells(batch, &cells))
        return (struct str){ 0 };

    size_t room = room_for(cells.values, cells.starts[batch->count]) + 4 * batch->count;
    char *text = arena_alloc(batch->arena, room), *to = text;

    for (size_t row = 0; text && row < batch->count; row++) {
        char *start = to;

        if (style.lines_are_csv && cells.starts[row + 1] == cells.starts[row] + 1) {
            to = value_print(to, cells.values[cells.starts[row]]);
            *to++ = '\n';
            continue;
        }
        for (size_t i = cells.starts[row]; i < cells.starts[row + 1]; i++) {
            to = put_cell(to, cells.values[i], style, style.excel);
            *to++ = style.separator;
        }
        to = end_row(start, to, cells.starts[row + 1] - cells.starts[row], style);
    }
    return text ? str_between(text, to) : (struct str){ 0 };
}

struct str csv_print(struct batch *batch, size_t width, struct csv_style style)
{
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);
    size_t room = 0;
    bool wary = style.excel || width == 1; /* one column gives a reader no separator to go by */

    if (!width)
        return print_cells(batch, style);
    if (!batch_prepare_text(batch, width, columns, &room))
        return (struct str){ 0 };

    /* Any byte may be doubled, and a cell may gain quotes, a guard and a separator. */
    char *text = arena_alloc(batch->arena, 2 * room + 4 * (width + 1) * batch->count), *to = text;

    for (size_t row = 0; text && row < batch->count; row++) {
        char *start = to;

        for (size_t i = 0; i < width; i++) {
            to = put_cell(to, columns[i][row], style, wary);
            *to++ = style.separator;
        }
        to = end_row(start, to, width, style);
    }
    return text ? str_between(text, to) : (struct str){ 0 };
}
