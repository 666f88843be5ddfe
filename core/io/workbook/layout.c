/*
 * Looks in a sheet's first rows for what is not one table under one row of names: tables side by
 * side or one above another, a header of two rows or of none, and headings among the data. Where
 * reading on would likely mix tables, that is an error; where it is likely right, a note.
 */
#include "io/workbook/workbook.h"

#include "format/csv/body.h"

enum { GRID_ROWS = 2000 };

/* Rows and fields count from 0, and messages count rows from 1. */
struct grid {
    struct binder *binder;
    const struct sheet *sheet;
    const struct csv_index *index;
    const char *path;
    size_t header;     /* or the first row of data, if there is none */
    size_t first, end; /* of the data */
    size_t width;
};

static struct str cell_at(const struct grid *grid, size_t row, size_t field)
{
    return csv_bare_field(grid->index, row, field);
}

static const char *letters(const struct grid *grid, size_t field)
{
    const char *text = column_letters(grid->binder->arena, grid->sheet->margin + field).bytes;

    return text ? text : "?";
}

static uint64_t lines_above(const struct grid *grid, size_t row)
{
    struct str above = str_between(grid->index->text.bytes, csv_row_text(grid->index, row).bytes);

    return grid->binder->context->simd->count(above, '\n');
}

/* Side by side */

/* Neighbouring columns that each hold something, and the rows that they span. */
struct block {
    size_t left, right, top, bottom; /* the ends are exclusive */
};

static bool is_under_merged_name(const struct grid *grid, size_t field)
{
    const struct merges *merges = &grid->sheet->merges;
    size_t column = grid->sheet->margin + field + 1;

    for (const struct cell_range *m = merges->items;
         m < merges->items + merges->count && m->top <= grid->header + 1; m++)
        if (m->top == grid->header + 1 && m->left < column && column <= m->right)
            return true;
    return false;
}

/* The first block from a field on. Its `bottom` is 0 if there is none. */
static struct block next_block(const struct grid *grid, size_t field)
{
    struct block block = { field, field, grid->end, 0 };

    for (; block.right < grid->width; block.right++) {
        size_t top = grid->header, bottom = grid->end;

        while (top < bottom && !cell_at(grid, top, block.right).len)
            top++;
        while (top < bottom && !cell_at(grid, bottom - 1, block.right).len)
            bottom--;
        if (top < bottom) {
            block.top = min_size(block.top, top);
            block.bottom = max_size(block.bottom, bottom);
        } else if (!block.bottom) {
            block.left++;
        } else if (!is_under_merged_name(grid, block.right)) {
            break;
        }
    }
    return block;
}

/* An empty column may only space out one table, whose figures then go on in the same rows. */
static bool check_columns(const struct grid *grid)
{
    struct block first = next_block(grid, 0), block = first;
    const char *from = letters(grid, first.left), *to = letters(grid, first.right - !!first.right);
    struct str name = cell_at(grid, grid->header, first.left);
    size_t blocks = 1;

    for (; (block = next_block(grid, block.right)).bottom; blocks++) {
        if (block.top == first.top && block.bottom == first.bottom &&
            csv_numbers_follow(grid->index, block.top, block.left) &&
            !str_equal(cell_at(grid, block.top, block.left), name))
            continue;
        (void)error_failed(grid->binder->error,
                           "%s seems to have tables side by side, as column %s is empty",
                           grid->path, letters(grid, block.left - 1));
        return error_hint(
            grid->binder->error,
            "for the first, add --range %s:%s; for the other, --range %s:%s; to read all as one, "
            "--range %s:%s",
            from, to, letters(grid, block.left), letters(grid, block.right - 1), from,
            letters(grid, grid->width - 1));
    }
    for (size_t field = first.left + 2; blocks == 1 && name.len && field < first.right; field++) {
        if (str_equal(cell_at(grid, grid->header, field), name)) {
            to = letters(grid, field - 1);
            blocks++;
        }
    }
    if (blocks > 1 && first.right - first.left > 1)
        context_note(grid->binder->context,
                     "%s: all columns are read as one table; if another starts after column %s, "
                     "--range %s:%s reads only the first",
                     grid->path, to, from, to);
    return true;
}

/* The header */

/* How many different words a row has above numbers: 0, 1, or 2 for more. 0 if it has a number. */
static int count_names(const struct grid *grid, size_t row)
{
    struct str first = { 0 };
    int names = 0;

    for (size_t field = 0; field < grid->width; field++)
        if (looks_numeric(cell_at(grid, row, field)))
            return 0;
    for (size_t field = 0; field < grid->width && names < 2; field++) {
        struct str cell = cell_at(grid, row, field);

        if (csv_field_is_word(grid->index, row, field) && !str_equal(cell, first) &&
            csv_numbers_follow(grid->index, row, field)) {
            first = cell;
            names++;
        }
    }
    return names;
}

static bool error_two_headers(const struct grid *grid, size_t other, const char *reason)
{
    (void)error_failed(grid->binder->error, "%s, row %zu could be the header, as %s", grid->path,
                       other + 1, reason);
    return error_hint(
        grid->binder->error,
        "for the names in that row, add --skip %llu; for those in row %zu, --skip %llu",
        0ULL + lines_above(grid, other), grid->header + 1, 0ULL + lines_above(grid, grid->header));
}

/* A name over several columns has more names below it, unless the next row is merged alike. */
static bool has_merged_name(const struct grid *grid)
{
    const struct merges *merges = &grid->sheet->merges;

    for (const struct cell_range *name = merges->items;
         name < merges->items + merges->count && name->top <= grid->header + 1; name++) {
        const struct cell_range *below = merge_at(merges, name->bottom + 1, name->left);

        if (name->top == grid->header + 1 && name->left < name->right &&
            name->left > grid->sheet->margin && name->left <= grid->sheet->margin + grid->width &&
            !(below && below->right == name->right))
            return true;
    }
    return false;
}

/* Without merged cells, such a name is repeated or has empty cells after it. */
static bool has_spread_name(const struct grid *grid)
{
    size_t row = grid->header;

    if (!cell_at(grid, row, 0).len || cell_at(grid, row + 1, 0).len)
        return false;
    for (size_t field = 2; field < grid->width; field++) {
        struct str name = cell_at(grid, row, field), before = cell_at(grid, row, field - 1);

        if (before.len && (!name.len || str_equal(name, before)) &&
            cell_at(grid, row + 1, field).len && cell_at(grid, row + 1, field - 1).len)
            return true;
    }
    return false;
}

/* Whether the header has a number that is no year, and is in every column like the next row. */
static bool header_is_like_data(const struct grid *grid)
{
    bool has_amount = false;

    for (size_t field = 0; field < grid->width; field++) {
        struct str name = cell_at(grid, grid->header, field),
                   cell = cell_at(grid, grid->first, field);
        bool is_year =
            name.len >= 4 && (str_starts_with(name, STR("19")) || str_starts_with(name, STR("20")));

        if (looks_numeric(name) != looks_numeric(cell) || (cell.len && !name.len))
            return false;
        has_amount |= looks_numeric(name) && !is_year;
    }
    return has_amount;
}

static bool check_header(const struct grid *grid)
{
    size_t next = grid->header + 1;

    if (grid->first >= grid->end)
        return true;
    if (has_merged_name(grid) || has_spread_name(grid))
        return error_two_headers(grid, next, "a name above it spans several columns");
    for (size_t row = grid->first; row < grid->end; row++) {
        size_t filled = csv_filled_fields(grid->index, row);
        bool is_wider = filled > csv_filled_fields(grid->index, grid->header);

        if (!filled)
            break;
        if ((row == next || is_wider) && csv_row_kind(grid->index, row) == ROW_DATA &&
            count_names(grid, row) > 1)
            return error_two_headers(grid, row, "it has words above numbers");
    }
    if (header_is_like_data(grid))
        context_note(grid->binder->context,
                     "%s: row %zu is read as the header; if it is data, add --no-header",
                     grid->path, grid->header + 1);
    return true;
}

/* One above another */

static bool error_second_table(const struct grid *grid, size_t end, size_t second)
{
    const char *from = letters(grid, 0), *to = letters(grid, grid->width - 1);

    (void)error_failed(grid->binder->error, "%s, row %zu: a second table seems to start here",
                       grid->path, second + 1);
    return error_hint(grid->binder->error,
                      "for the first, add --range %s%zu:%s%zu; for the second, --range %s%zu:%s",
                      from, grid->header + 1, to, end, from, second + 1, to);
}

static bool is_heading(const struct grid *grid, size_t row, bool follows_gap)
{
    return csv_filled_fields(grid->index, row) == 1 && cell_at(grid, row, 0).len &&
           (grid->width > 2 || (follows_gap && grid->width > 1));
}

/* What a row could be besides data, or NULL. */
static const char *doubt_of(const struct grid *grid, size_t row, bool follows_gap)
{
    if (is_heading(grid, row, follows_gap))
        return "has one cell, like a heading or a remark";
    if (count_names(grid, row))
        return "has words above numbers, like a header";
    return follows_gap ? "follows an empty row, like the start of another table" : NULL;
}

static bool starts_table(const struct grid *grid, size_t row)
{
    return csv_row_starts_table(grid->index, row) ||
           (csv_filled_fields(grid->index, row) > 1 && count_names(grid, row));
}

static bool check_rows(const struct grid *grid, bool has_totals)
{
    const char *doubt = NULL;
    size_t doubted = 0, end = grid->first; /* past the last row of plain data */
    bool follows_gap = false, follows_heading = false;

    for (size_t row = grid->first; row < grid->end; row++) {
        enum row_kind kind = csv_row_kind(grid->index, row);

        if (kind == ROW_HEADER ? follows_heading : follows_gap && starts_table(grid, row))
            return error_second_table(grid, end, row);
        if (kind != ROW_DATA) {
            follows_gap = kind == ROW_EMPTY;
            continue;
        }
        if (!doubt) { /* A total that was left out is an empty row too. */
            doubt = doubt_of(grid, row, follows_gap && !has_totals && end > grid->first);
            doubted = row;
        }
        follows_heading = follows_gap && is_heading(grid, row, true);
        follows_gap = follows_heading;
        end = follows_heading ? end : row + 1;
    }
    if (doubt)
        context_note(grid->binder->context,
                     "%s: row %zu %s, but is read as data; --range chooses the cells to read",
                     grid->path, doubted + 1, doubt);
    return true;
}

/* Find the header, and the data between it and the footer. False where memory runs out. */
static bool find_rows(struct grid *grid, const struct layout *layout, const struct head *head)
{
    const struct csv_index *index = grid->index;
    struct footer footer = { index->fields.rows };
    uint64_t lines = 0;

    if (head->whole && !csv_judge_footer(index, NULL, head->arena, &footer))
        return false;
    for (; grid->first < footer.start && lines < layout->prefix_lines; grid->first++) {
        lines += head->simd->count(csv_row_text(index, grid->first), '\n');
        if (!layout->units_line || lines < layout->units_line)
            grid->header = grid->first + layout->headless;
    }
    grid->end = min_size(footer.start, grid->first + GRID_ROWS);
    return true;
}

bool check_sheet_layout(struct binder *binder, const struct read_input *input, struct head head,
                        const struct read_options *options)
{
    const struct layout *layout = &input->layout;
    bool keeps_all = options->has_footer_rows && !options->footer_rows;
    unsigned findings;
    const struct sheet *sheet = sheet_of(input, &findings);
    struct grid grid = { binder, sheet, .path = layout->path, .width = layout->width };

    head.text.len = whole_lines(head.text);
    if (!head.text.len || !layout->width || range_has_rows(sheet->range))
        return true;
    grid.index = csv_index(head.arena, head.simd, head.text, layout);
    if (!grid.index || !find_rows(&grid, layout, &head))
        return error_memory(binder->error);
    if (grid.header >= grid.end)
        return true;
    if (!sheet->range.left && !check_columns(&grid))
        return false;
    if (!layout->headless && !options->header_is_first && !keeps_all && !check_header(&grid))
        return false;
    return layout->headless || options->has_footer_rows ||
           check_rows(&grid, findings & FOUND_TOTAL);
}
