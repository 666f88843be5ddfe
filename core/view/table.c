#include "view/table.h"

#include "view/text.h"

#include <stdlib.h>

#define NIL_MARK "∅"
#define MORE_MARK "  …"

enum {
    GAP = 2,
    MORE_CELLS = 3,
    TEXT_CELLS_LEAST = 12,   /* a column is left out rather than cut to less than this */
    NUMBER_CELLS_LEAST = 21, /* enough for any computed number */
    WANTED_MAX = 1 << 16,    /* a longer cell is shown, but its neighbours are not padded to it */
};

struct table_column {
    size_t wanted; /* by its widest cell so far */
    size_t cells;  /* that it has been given */
    bool numeric;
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

static size_t least_cells(const struct table_column *column)
{
    return min_size(column->wanted, column->numeric ? NUMBER_CELLS_LEAST : TEXT_CELLS_LEAST);
}

/* Limit each column's width to a cap, as far as it may shrink, and give their total width. */
static size_t cap_columns(struct table_column *layout, size_t count, size_t cap)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        layout[i].cells = max_size(least_cells(&layout[i]), min_size(layout[i].wanted, cap));
        total += layout[i].cells + (i ? GAP : 0);
    }
    return total;
}

/* Show as many columns as can be read, and then take the room from the widest. */
static void fit(struct table *table)
{
    struct table_column *layout = table->layout;
    size_t shown = table->width, room = table->columns, cap = room, total;

    if (!room) {
        cap_columns(layout, shown, SIZE_MAX);
        return;
    }
    total = cap_columns(layout, shown, 0);
    if (total > room && shown > 1)
        room -= min_size(room - 1, MORE_CELLS);
    for (; total > room && shown > 1; shown--)
        total -= layout[shown - 1].cells + GAP;
    while (cap_columns(layout, shown, cap) > room && cap)
        cap--;
    if (shown)
        layout[0].cells = min_size(layout[0].cells, room);
    table->hidden = table->width - shown;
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
        layout[i] = (struct table_column){
            .wanted = max_size(1, text_show(NULL, heading(sample, i, scratch), room)),
            .numeric = !is_bare(sample) && sample_is_numeric(sample, i, first, count),
        };
    table->layout = layout;
    table->width = sample->width;

    for (size_t i = 0; i < table->width; i++) {
        size_t before = layout[i].wanted;

        for (size_t row = first; row < first + count; row++)
            layout[i].wanted = max_size(
                layout[i].wanted, text_show(NULL, value_str(sample_cell(sample, row, i)), room));
        *changed |= layout[i].wanted > before && layout[i].cells == before;
    }
    if (*changed)
        fit(table);
    return true;
}

static void put_cell(const struct table *table, size_t column, struct str text,
                     enum text_style style, struct buf *out)
{
    const struct table_column *place = &table->layout[column];
    size_t room = table->columns ? place->cells : SIZE_MAX;
    size_t padding = place->cells - min_size(place->cells, text_show(NULL, text, room));

    buf_repeat(out, ' ', (column ? GAP : 0) + (place->numeric ? padding : 0));
    text_set_style(out, table->colour && style != TEXT_PLAIN, style);
    text_show(out, text, room);
    text_set_style(out, table->colour && style != TEXT_PLAIN, TEXT_PLAIN);
    buf_repeat(out, ' ', place->numeric ? 0 : padding);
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
    size_t shown = table->width - table->hidden;

    for (size_t i = 0; i < shown; i++)
        put_cell(table, i, heading(sample, i, scratch), sample->names ? TEXT_BOLD : TEXT_DIM, out);
    buf_add_text(out, table->hidden ? MORE_MARK : "");
    end_row(out);

    text_set_style(out, table->colour, TEXT_DIM);
    for (size_t i = 0; i < shown; i++) {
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
    for (size_t i = 0; i < table->width - table->hidden; i++) {
        struct value cell = sample_cell(sample, row, i);

        if (shows_as_nil(sample, cell))
            put_cell(table, i, STR(NIL_MARK), TEXT_DIM, out);
        else
            put_cell(table, i, value_str(cell), TEXT_PLAIN, out);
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
    size_t first = table->width - table->hidden;

    text_counted(out, table->hidden, "more column");
    for (size_t i = 0; sample->names && i < min_size(table->hidden, NAMED_MAX); i++) {
        buf_add_text(out, i ? ", " : ": ");
        text_show(out, sample->names[first + i], NAME_CELLS);
    }
}

void table_release(struct table *table)
{
    free(table->layout);
    table->layout = NULL;
    table->width = table->hidden = 0;
}
