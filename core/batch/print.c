/* Rows and columns to tab-separated text. */
#include "batch/coerce.h"

/* Gives the most bytes that the values take. They are respelled, or NULL where memory runs out. */
static size_t prepare_text(struct arena *arena, const struct value **values, size_t count)
{
    const struct value *given = *values;
    size_t room = 0;
    uint16_t flags = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        room += value_has_text(given[i]) ? given[i].len : NUMBER_TEXT_MAX;
        flags |= given[i].flags;
    }
    if (UNLIKELY(flags & VALUE_DECIMAL_COMMA))
        *values = values_respell(arena, given, count);
    return room;
}

bool batch_prepare_text(struct batch *batch, size_t width, const struct value **columns,
                        size_t *room)
{
    for (size_t i = 0; columns && i < width; i++) {
        columns[i] = batch_column(batch, i);
        if (columns[i])
            *room += prepare_text(batch->arena, &columns[i], batch->count);
        if (!columns[i])
            return false;
    }
    return columns;
}

static struct str finish_text(struct batch *batch, const char *text, const char *end)
{
    arena_trim(batch->arena, end);
    return str_between(text, end);
}

static struct str print_rows(struct batch *batch)
{
    const struct value *rows = batch_resolve(batch, &batch->rows);
    size_t count = batch->count;
    size_t room = rows ? count + prepare_text(batch->arena, &rows, count) : 0;
    char *text = rows ? arena_alloc(batch->arena, room) : NULL, *to = text;

    if (!text)
        return (struct str){ 0 };
    for (size_t row = 0; row < count; row++) {
        to = copy_padded(to, rows[row].bytes, rows[row].len);
        *to++ = '\n';
    }
    return finish_text(batch, text, to);
}

static char *print_escaped(char *to, struct value value)
{
    if (!value_has_text(value))
        return value_print(to, value);
    for (size_t at = 0; at < value.len;) {
        uint64_t word = load_u64(value.bytes + at);
        uint64_t stops = word_find(word, '\t') | word_find(word, '\n');
        size_t plain = min_size(stops ? (size_t)__builtin_ctzll(stops) / 8 : 8, value.len - at);

        memcpy(to, &word, sizeof word);
        to += plain;
        at += plain;
        if (UNLIKELY(plain < 8 && at < value.len)) {
            *to++ = '\\';
            *to++ = value.bytes[at++] == '\t' ? 't' : 'n';
        }
    }
    return to;
}

static struct str print_cells(struct batch *batch, struct cells cells, size_t count, bool escape)
{
    size_t total = cells.starts[count];
    size_t room = prepare_text(batch->arena, &cells.values, total) + total + count;
    char *text = cells.values ? arena_alloc(batch->arena, escape ? 2 * room : room) : NULL;
    char *to = text;

    if (!text)
        return (struct str){ 0 };
    for (size_t row = 0; row < count; row++) {
        size_t first = cells.starts[row], end = cells.starts[row + 1];

        for (size_t i = first; i < end; i++) {
            to = escape ? print_escaped(to, cells.values[i]) : value_print(to, cells.values[i]);
            *to++ = '\t';
        }
        to += first == end;
        to[-1] = '\n';
    }
    return finish_text(batch, text, to);
}

/* Few cells hold a tab or a newline, so it is quicker to count them all afterwards. */
static bool has_stray_ends(struct batch *batch, struct str text, size_t expected)
{
    struct arena_mark mark = arena_mark(batch->arena);
    uint64_t *bits = ARENA_ARRAY(batch->arena, uint64_t, bitmap_words(text.len));
    bool stray = !bits || batch->simd->match(text, '\t', '\n', bits) != expected;

    arena_rewind(batch->arena, mark);
    return stray;
}

static struct str print_carefully(struct batch *batch)
{
    struct cells cells;

    if (!batch_cells(batch, &cells))
        return (struct str){ 0 };
    return print_cells(batch, cells, batch->count, true);
}

static struct str print_columns(struct batch *batch)
{
    size_t count = batch->count, width = batch->width, ends = count * width, room = ends;
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);

    if (!width)
        return print_carefully(batch);

    if (!batch_prepare_text(batch, width, columns, &room))
        return (struct str){ 0 };

    char *text = arena_alloc(batch->arena, room), *to = text;

    if (!text)
        return (struct str){ 0 };
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < width; column++) {
            to = value_print(to, columns[column][row]);
            *to++ = '\t';
        }
        for (size_t last = width - 1; last && columns[last][row].kind == VALUE_MISSING; last--) {
            to--;
            ends--;
        }
        to[-1] = '\n';
    }

    struct str printed = finish_text(batch, text, to);

    return has_stray_ends(batch, printed, ends) ? print_carefully(batch) : printed;
}

struct str batch_text(struct batch *batch)
{
    if (!batch->text.bytes)
        batch->text =
            batch->rows.values || batch->rows.reader ? print_rows(batch) : print_columns(batch);
    return batch->text;
}

bool batch_set_cells(struct batch *batch, struct cells cells, size_t count)
{
    struct str text = print_cells(batch, cells, count, false);
    size_t ends = cells.starts[count];

    for (size_t row = 0; row < count; row++)
        ends += cells.starts[row] == cells.starts[row + 1];
    if (text.bytes && has_stray_ends(batch, text, ends))
        text = print_cells(batch, cells, count, true);
    batch_set_bytes(batch, text);
    batch->count = count;
    return text.bytes;
}
