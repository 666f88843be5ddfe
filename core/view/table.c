#include "view/table.h"

#include "view/figures.h"
#include "view/text.h"

#include <stdlib.h>

#define NIL_MARK "∅"
#define MORE_MARK "  …"

enum {
    GAP = 2,
    MORE_CELLS = 3,
    TEXT_CELLS_LEAST = 12,    /* a column is left out rather than cut to less than this */
    HEADING_CELLS_LEAST = 24, /* values are cut before a name that is no longer than this */
    NUMBER_CELLS_LEAST = 21,  /* enough for any computed number */
    WANTED_MAX = 1 << 16,     /* a longer cell is shown, but its neighbours are not padded to it */
};

struct table_column {
    size_t wanted; /* by its widest cell so far */
    size_t least;  /* that it may be cut to */
    size_t cells;  /* that it has been given */
    size_t tail;   /* the longest that its numbers have after their units */
    bool numeric, hidden;
};

static bool is_bare(const struct sample *sample)
{
    return !sample->names && sample->width <= 1;
}

static struct str heading(const struct sample *sample, size_t column, struct arena *scratch)
{
    struct str name = sample->names ? sample->names[column] : column_letters(scratch, column);

    return name.bytes ? name : STR("");
}

/* An empty field of a line is shown as empty, and not as nil. */
static bool shows_as_nil(const struct sample *sample, struct value cell)
{
    return sample->names && value_is_nil(cell);
}

/* Limit each column's width to a cap, as far as it may shrink, and give their total width. */
static size_t cap_columns(struct table_column *layout, size_t count, size_t cap)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        layout[i].cells = min_size(layout[i].wanted, max_size(layout[i].least, cap));
        if (!layout[i].hidden)
            total += layout[i].cells + (total ? GAP : 0);
    }
    return total;
}

/* Leave out columns, by rank and then from the right, until the rest fit. The first one stays. */
static void hide_columns(struct table *table, size_t total, size_t room)
{
    for (unsigned rank = 0; total > room && table->hidden + 1 < table->width; rank++)
        for (size_t i = table->width - 1; i && total > room; i--)
            if (!table->ranks || table->ranks[i] == rank) {
                table->layout[i].hidden = true;
                table->hidden++;
                total -= table->layout[i].cells + GAP;
            }
}

/* Show as many columns as can be read, and then take the room from the widest. */
static void fit(struct table *table)
{
    struct table_column *layout = table->layout;
    size_t room = table->columns, cap = room, total;

    if (!room) {
        cap_columns(layout, table->width, SIZE_MAX);
        return;
    }
    table->hidden = 0;
    for (size_t i = 0; i < table->width; i++)
        layout[i].hidden = false;
    total = cap_columns(layout, table->width, 0);
    if (total > room && table->width > 1)
        room -= min_size(room - 1, MORE_CELLS);
    hide_columns(table, total, room);
    while (cap_columns(layout, table->width, cap) > room && cap)
        cap--;
    if (table->width)
        layout[0].cells = min_size(layout[0].cells, room);
}

/* A cell as it is shown, with the spaces after it that line it up at the point. */
struct shown {
    struct str text;
    size_t after;
};

static struct shown shown_cell(const struct table *table, const struct sample *sample, size_t row,
                               size_t column, struct number_text *room)
{
    struct value cell = sample_cell(sample, row, column);
    size_t tail = table->layout[column].tail;
    struct str text = shows_as_nil(sample, cell) ? STR(NIL_MARK)
                      : table->exact             ? value_str(cell)
                                                 : figure_text(cell, room);

    return (struct shown){ text, tail ? tail - min_size(tail, figure_tail(cell, text)) : 0 };
}

/* The first column usually names the rows, as in `describe`, so it is the last to be cut. */
static struct table_column new_column(const struct table *table, size_t column, size_t heading,
                                      bool numeric)
{
    size_t least = numeric ? NUMBER_CELLS_LEAST : TEXT_CELLS_LEAST;

    least = max_size(least, min_size(heading, HEADING_CELLS_LEAST));
    if (!column)
        least = max_size(least, table->columns * 2 / 5);
    return (struct table_column){ max_size(1, heading), least, .numeric = numeric };
}

/* Widen a column for these rows. True if what was printed before will not line up. */
static bool widen(struct table *table, const struct sample *sample, size_t column, size_t first,
                  size_t count, size_t room)
{
    struct table_column *place = &table->layout[column], before = *place;

    if (place->numeric && !table->exact)
        place->tail = max_size(place->tail, sample_tail(sample, column, first, count));
    for (size_t row = first; row < first + count; row++) {
        struct number_text digits;
        struct shown cell = shown_cell(table, sample, row, column, &digits);

        place->wanted = max_size(place->wanted, text_show(NULL, cell.text, room) + cell.after);
    }
    return place->wanted > before.wanted && before.cells == before.wanted;
}

/* Widen the layout for these rows. Sets *changed if what was printed before will not line up. */
static bool measure(struct table *table, const struct sample *sample, size_t first, size_t count,
                    struct arena *scratch, bool *changed)
{
    struct table_column *layout = realloc(table->layout, (sample->width + 1) * sizeof *layout);
    size_t room = table->columns ? table->columns : WANTED_MAX;

    if (!layout)
        return false;
    *changed = table->width < sample->width;
    for (size_t i = table->width; i < sample->width; i++)
        layout[i] = new_column(table, i, text_show(NULL, heading(sample, i, scratch), room),
                               !is_bare(sample) && sample_is_numeric(sample, i, first, count));
    table->layout = layout;
    table->width = sample->width;
    for (size_t i = 0; i < table->width; i++)
        *changed |= widen(table, sample, i, first, count, room);
    if (*changed)
        fit(table);
    return true;
}

static void put_cell(const struct table *table, size_t column, struct shown cell,
                     enum text_style style, struct buf *out)
{
    const struct table_column *place = &table->layout[column];

    if (place->hidden)
        return;

    size_t room = table->columns ? place->cells : SIZE_MAX;
    size_t padding = place->cells - min_size(place->cells, text_show(NULL, cell.text, room));
    size_t after = place->numeric ? min_size(cell.after, padding) : padding;

    buf_repeat(out, ' ', (column ? GAP : 0) + padding - after);
    text_set_style(out, table->colour && style != TEXT_PLAIN, style);
    text_show(out, cell.text, room);
    text_set_style(out, table->colour && style != TEXT_PLAIN, TEXT_PLAIN);
    buf_repeat(out, ' ', after);
}

static void end_row(struct buf *out)
{
    while (out->len && out->bytes[out->len - 1] == ' ')
        out->len--;
    buf_add_byte(out, '\n');
}

static void put_header(const struct table *table, const struct sample *sample,
                       struct arena *scratch, struct buf *out)
{
    for (size_t i = 0; i < table->width; i++)
        put_cell(table, i, (struct shown){ heading(sample, i, scratch) },
                 sample->names ? TEXT_BOLD : TEXT_DIM, out);
    buf_add_text(out, table->hidden ? MORE_MARK : "");
    end_row(out);

    text_set_style(out, table->colour, TEXT_DIM);
    for (size_t i = 0; i < table->width; i++) {
        if (table->layout[i].hidden)
            continue;
        buf_repeat(out, ' ', i ? GAP : 0);
        for (size_t cell = 0; cell < table->layout[i].cells; cell++)
            buf_add_text(out, "─");
    }
    text_set_style(out, table->colour, TEXT_PLAIN);
    end_row(out);
}

static void put_row(const struct table *table, const struct sample *sample, size_t row,
                    struct buf *out)
{
    for (size_t i = 0; i < table->width; i++) {
        bool nil = shows_as_nil(sample, sample_cell(sample, row, i));
        struct number_text digits;

        put_cell(table, i, shown_cell(table, sample, row, i, &digits), nil ? TEXT_DIM : TEXT_PLAIN,
                 out);
    }
    end_row(out);
}

size_t table_header_rows(const struct sample *sample)
{
    return is_bare(sample) ? 0 : 2;
}

void table_print(struct table *table, const struct sample *sample, size_t first, size_t count,
                 struct buf *out)
{
    struct arena scratch = { 0 };
    bool changed;

    if (measure(table, sample, first, count, &scratch, &changed)) {
        if (changed && !table->headless && !is_bare(sample))
            put_header(table, sample, &scratch, out);
        for (size_t row = first; row < first + count; row++)
            put_row(table, sample, row, out);
    } else {
        out->failed = true;
    }
    arena_release(&scratch);
}

void table_name_hidden(const struct table *table, const struct sample *sample, struct buf *out)
{
    enum { NAMED_MAX = 40, NAME_CELLS = 30 };

    text_counted(out, table->hidden, "more column");
    for (size_t i = 0, named = 0; sample->names && i < table->width && named < NAMED_MAX; i++) {
        if (!table->layout[i].hidden)
            continue;
        buf_add_text(out, named++ ? ", " : ": ");
        text_show(out, sample->names[i], NAME_CELLS);
    }
}

void table_release(struct table *table)
{
    free(table->layout);
    table->layout = NULL;
    table->width = table->hidden = 0;
}
