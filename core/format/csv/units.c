/* A row of units, or of more names, between the header and the data. */
#include "format/csv/body.h"

enum { SAMPLE_ROWS = 100, ABBREVIATION_BYTES = 4 };

bool csv_field_is_word(const struct csv_index *index, size_t row, size_t field)
{
    struct str cell = csv_bare_field(index, row, field);

    return cell.len && !text_is_marker(cell) && !looks_numeric(cell) &&
           !strchr("<>#?*-", cell.bytes[0]);
}

bool csv_numbers_follow(const struct csv_index *index, size_t row, size_t field)
{
    size_t end = min_size(index->fields.rows, row + SAMPLE_ROWS), numbers = 0;

    while (++row < end) {
        struct str cell = csv_bare_field(index, row, field);

        if (csv_field_is_word(index, row, field))
            return false;
        if (numbers && !cell.len && !csv_filled_fields(index, row))
            break;
        numbers += looks_numeric(cell);
    }
    return numbers;
}

static bool is_bracketed(struct str cell)
{
    return (str_starts_with(cell, STR("(")) && str_ends_with(cell, STR(")"))) ||
           (str_starts_with(cell, STR("[")) && str_ends_with(cell, STR("]")));
}

static bool looks_like_unit(struct str cell)
{
    for (size_t i = 0; i < cell.len; i++)
        if (strchr("/%^_-([", cell.bytes[i]))
            return true;
    return cell.len <= ABBREVIATION_BYTES;
}

bool csv_row_is_units(const struct csv_index *index, size_t row)
{
    struct str first = { 0 };
    size_t next = row + 1;
    bool differ = false, all_look_so = true, lacks_text = false;

    while (next < index->fields.rows && !csv_filled_fields(index, next))
        next++;
    for (size_t field = 0; field < csv_row_width(index, row); field++) {
        struct str cell = csv_bare_field(index, row, field);

        if (looks_numeric(cell))
            return false;
        if (!csv_field_is_word(index, row, field)) {
            lacks_text |= next < index->fields.rows && csv_field_is_word(index, next, field);
        } else if (csv_numbers_follow(index, row, field)) {
            first = first.len ? first : cell;
            differ |= !str_equal(first, cell);
            all_look_so &= looks_like_unit(cell);
        } else if (!is_bracketed(cell)) {
            return false;
        }
    }
    /* Any one sign could be chance in a row of data whose numbers are missing. */
    return first.len && (is_bracketed(first) || differ + all_look_so + lacks_text > 1);
}
