/* Totals and closing remarks. A row that could as well be data is never left out on a guess. */
#include "format/csv/body.h"

#include "batch/coerce.h"

#include <math.h>
#include <utf8proc.h>

#define TOTAL_WORDS                                                                                \
    "total totals subtotal totaal totale totalt totaux gesamt gesamtsumme summe summa razem "      \
    "итого всего 合計 合计 总计"
#define SUMMARY_WORDS "sum all overall average avg mean count"

enum { LABEL_BYTES = 64, SENTENCE_SPACES = 4 };

/* A label such as `Total sales` or `Sum` may be a name as well, so only its numbers can tell. */
enum label { LABEL_NONE, LABEL_POSSIBLE, LABEL_TOTAL };

static struct str lower_case(struct str text, char room[static 2 * LABEL_BYTES])
{
    size_t len = 0;

    for (text.len = min_size(text.len, LABEL_BYTES); text.len;) {
        int32_t character;
        ptrdiff_t used =
            utf8proc_iterate((const uint8_t *)text.bytes, (ptrdiff_t)text.len, &character);

        if (used <= 0)
            break;
        len += (size_t)utf8proc_encode_char(utf8proc_tolower(character), (uint8_t *)room + len);
        text = str_after(text, (size_t)used);
    }
    return (struct str){ room, len };
}

static enum label label_of(struct str cell)
{
    char room[2 * LABEL_BYTES];
    struct str text = lower_case(cell, room), word;

    if (str_starts_with(text, STR("grand ")))
        text = str_after(text, strlen("grand "));
    text.len -= str_ends_with(text, STR(":"));
    text = str_trim(text);
    for (word = (struct str){ text.bytes, 0 }; word.len < text.len && text.bytes[word.len] != ' ';)
        word.len++;
    if (str_in_list(word, TOTAL_WORDS))
        return word.len == text.len ? LABEL_TOTAL : LABEL_POSSIBLE;
    return str_in_list(text, SUMMARY_WORDS) || str_ends_with(text, STR(" total")) ? LABEL_POSSIBLE
                                                                                  : LABEL_NONE;
}

/* The label of a row is its first cell, where some figure follows. */
static enum label row_label(const struct csv_index *index, size_t row, size_t *field)
{
    size_t width = csv_row_width(index, row);

    for (*field = 0; *field < width && !csv_bare_field(index, row, *field).len;)
        ++*field;

    enum label label = label_of(csv_bare_field(index, row, *field));

    for (size_t i = *field + 1; label && i < width; i++)
        if (str_has_digit(csv_bare_field(index, row, i)))
            return label;
    return LABEL_NONE;
}

/* As a database's shell ends its output: (2 rows), or (2 row(s) affected). */
static bool is_row_count(struct str cell)
{
    return cell.len > 2 && cell.bytes[0] == '(' && is_digit(cell.bytes[1]) &&
           str_ends_with(cell, STR(")")) && memmem(cell.bytes, cell.len, " row", 4);
}

static bool may_be_remark(const struct csv_index *index, size_t row)
{
    const struct layout *layout = index->layout;
    struct str first = csv_bare_field(index, row, 0);
    bool numeric = body_is_numeric(&layout->body, 0);

    if (is_row_count(first))
        return true;
    if (!first.len || looks_numeric(first))
        return false;
    if (layout->width == 1)
        return numeric && is_prose(first);
    return csv_filled_fields(index, row) == 1 || str_ends_with(first, STR(":")) ||
           (is_prose(first) && (numeric || csv_row_width(index, row) != layout->width));
}

bool csv_row_is_plain_data(const struct csv_index *index, size_t row)
{
    size_t field;

    if (csv_row_kind(index, row) != ROW_DATA ||
        str_ends_with(csv_row_text(index, row), STR("\0\0\n")))
        return false;
    return !index->layout->body.header.len ||
           (!row_label(index, row, &field) && !may_be_remark(index, row));
}

size_t csv_footer_start(const struct csv_index *index)
{
    const struct body *body = &index->layout->body;
    size_t row = index->fields.rows;

    if (!body->has_footer_rows) {
        while (row && !csv_row_is_plain_data(index, row - 1))
            row--;
        return row;
    }

    uint64_t wanted = body->footer_rows;

    for (; row; row--) {
        enum row_kind kind = csv_row_kind(index, row - 1);

        if (kind != ROW_EMPTY && kind != ROW_PADDING && !wanted--)
            break;
    }
    return row;
}

/* Sums */

bool csv_add_sums(const struct csv_index *index, size_t first, long double *sums,
                  struct arena *arena)
{
    const struct column_reader *reader = &index->fields.reader;
    size_t width = index->layout->width, count = 0;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, index->fields.rows);
    struct value *cells = ARENA_ARRAY(arena, struct value, index->fields.rows);

    if (!rows || !cells)
        return false;
    for (size_t row = first; row < index->fields.rows; row++)
        if (csv_row_kind(index, row) == ROW_DATA)
            rows[count++] = (uint32_t)row;
    for (uint32_t field = 0; field < width; field++) {
        if (!reader->read(reader, field, rows, count, cells, arena))
            return false;
        for (size_t i = 0; i < count; i++) {
            struct number number;

            if (value_number(cells[i], &number) == READING_NUMBER)
                sums[field] += number_real(number);
        }
    }
    sums[width] += (long double)count;
    return true;
}

/* Half a unit of a figure's last digit, by which it may have been rounded. */
static double rounding_of(struct str figure)
{
    double unit = 1;
    bool fraction = false;

    for (size_t i = 0; i < figure.len; i++) {
        if (figure.bytes[i] == '.' || figure.bytes[i] == ',') {
            unit = 1;
            fraction = true;
        }
        unit /= figure.bytes[i] == '%' ? 100 : fraction && is_digit(figure.bytes[i]) ? 10 : 1;
    }
    return unit / 2;
}

/* A total may be the only figure of its column that is large enough to show a thousands mark. */
static bool states_sum(struct str figure, long double sum)
{
    static const uint16_t marks[] = { VALUE_DECIMAL_POINT, VALUE_DECIMAL_COMMA };

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        struct value cell = value_cell(figure);
        struct number number;

        cell.flags = marks[i];
        if (value_number(cell, &number) == READING_NUMBER &&
            fabsl(number_real(number) - sum) <= rounding_of(figure) + fabsl(sum) * 1e-14L)
            return true;
    }
    return false;
}

static bool states_sums(const struct csv_index *index, size_t row, size_t label,
                        const long double *sums)
{
    for (size_t i = label + 1; i < index->layout->width; i++) {
        struct str cell = csv_bare_field(index, row, i);

        if (str_has_digit(cell) && !states_sum(cell, sums[i]))
            return false;
    }
    return true;
}

/* Judging */

enum verdict { IS_DATA, IS_FOOTER, IS_EITHER };

static bool is_sentence(struct str cell)
{
    size_t spaces = 0;

    for (size_t i = 0; i < cell.len; i++)
        spaces += cell.bytes[i] == ' ';
    return spaces >= SENTENCE_SPACES;
}

/* `apart`: an empty row or a comment lies between this row and the data. */
static enum verdict judge_remark(const struct csv_index *index, size_t row, bool apart)
{
    const struct body *body = &index->layout->body;
    struct str first = csv_bare_field(index, row, 0);
    bool numeric = body_is_numeric(body, 0), alone = csv_filled_fields(index, row) == 1;
    bool misshapen = csv_row_width(index, row) != index->layout->width && !body->is_ragged;
    bool caption = memmem(first.bytes, first.len, ": ", 2);

    if (is_row_count(first))
        return IS_FOOTER;
    if (!may_be_remark(index, row))
        return IS_DATA;
    if (!is_prose(first))
        return !misshapen || !(apart || numeric) ? IS_DATA
               : apart && numeric                ? IS_FOOTER
                                                 : IS_EITHER;
    if (apart)
        return body->starts_with_prose && !misshapen ? IS_EITHER : IS_FOOTER;
    if (!alone)
        return IS_DATA;
    if (numeric)
        return index->layout->width > 1 || caption ? IS_FOOTER : IS_DATA;
    if (body->starts_with_prose)
        return misshapen ? IS_EITHER : IS_DATA;
    if (caption || (misshapen && is_sentence(first)))
        return IS_FOOTER;
    return misshapen || is_sentence(first) ? IS_EITHER : IS_DATA;
}

/* The sums of the data above a row. NULL where memory runs out. */
static const long double *sums_above(const struct csv_index *index, size_t row,
                                     const long double *all, struct arena *arena)
{
    size_t count = index->layout->width + 1;
    long double *sums = ARENA_ZEROS(arena, long double, count);

    if (!sums || !csv_add_sums(index, row, sums, arena))
        return NULL;
    for (size_t i = 0; i < count; i++)
        sums[i] = all[i] - sums[i];
    return sums;
}

static enum verdict judge_total(const struct csv_index *index, size_t row, const long double *sums)
{
    size_t field;
    bool sure = row_label(index, row, &field) == LABEL_TOTAL;

    if (!sums)
        return sure ? IS_FOOTER : IS_DATA;

    long double rows = sums[index->layout->width];

    if (rows < (sure ? 1 : 2))
        return IS_DATA;
    if (states_sums(index, row, field, sums))
        return IS_FOOTER;
    return sure ? IS_EITHER : IS_DATA;
}

/* Find where the footer starts. All that follows is then part of it. */
static bool find_start(const struct csv_index *index, const long double *all, struct arena *arena,
                       struct footer *footer)
{
    size_t rows = index->fields.rows, field;
    bool apart = false;

    for (size_t row = csv_footer_start(index); row < rows; row++) {
        if (csv_row_kind(index, row) != ROW_DATA) {
            apart = true;
            continue;
        }

        bool labelled = row_label(index, row, &field), summed = labelled && all;
        struct arena_mark mark = arena_mark(arena);
        const long double *sums = summed ? sums_above(index, row, all, arena) : NULL;

        if (summed && !sums)
            return false;

        enum verdict verdict = labelled ? judge_total(index, row, sums) : IS_DATA;
        const char *doubt = "a total, but its numbers are not the sums above";

        arena_rewind(arena, mark);
        if (verdict == IS_DATA) {
            verdict = judge_remark(index, row, apart);
            doubt = "a closing remark";
        }
        if (verdict != IS_DATA) {
            *footer = (struct footer){ row, verdict == IS_EITHER ? doubt : NULL };
            break;
        }
        apart = false;
    }
    return true;
}

bool csv_footer_has_label(const struct csv_index *index)
{
    const struct body *body = &index->layout->body;
    size_t field;

    for (size_t row = 0; body->header.len && !body->has_footer_rows && row < index->fields.rows;
         row++)
        if (row_label(index, row, &field))
            return true;
    return false;
}

bool csv_judge_footer(const struct csv_index *index, const long double *sums, struct arena *arena,
                      struct footer *footer)
{
    const struct body *body = &index->layout->body;

    *footer =
        (struct footer){ body->has_footer_rows ? csv_footer_start(index) : index->fields.rows };
    return body->has_footer_rows || !body->header.len || find_start(index, sums, arena, footer);
}

enum row_kind csv_footer_row_kind(const struct csv_index *index, size_t row)
{
    enum row_kind kind = csv_row_kind(index, row);
    size_t field;

    if (kind != ROW_DATA)
        return kind;
    return row_label(index, row, &field) ? ROW_TOTAL : ROW_REMARK;
}

struct str csv_data_text(const struct csv_index *index, bool ends_file, struct arena *arena)
{
    struct footer footer = { index->fields.rows };

    if (ends_file && !csv_judge_footer(index, NULL, arena, &footer))
        return (struct str){ 0 };
    if (footer.start == index->fields.rows && index->fields.width && csv_is_all_data(index))
        return index->text;

    char *text = arena_alloc(arena, index->text.len), *to = text;

    for (size_t row = 0; text && row < footer.start; row++) {
        struct str line = csv_row_text(index, row);

        if (csv_row_kind(index, row) == ROW_DATA)
            to = copy_padded(to, line.bytes, line.len);
    }
    return str_between(text, to);
}
