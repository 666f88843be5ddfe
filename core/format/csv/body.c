#include "format/csv/body.h"

#include "batch/coerce.h"

enum { LEARNED_ROWS = 200, END_OF_FILE = 0x1a /* with which DOS ended text */ };

bool looks_numeric(struct str cell)
{
    cell = str_after(cell, cell.len && cell.bytes[0] < '0' && strchr("+-.$", cell.bytes[0]));
    if (!cell.len || !is_digit(cell.bytes[0]))
        return false;
    for (size_t i = 0; i < cell.len; i++)
        if (is_letter(cell.bytes[i]) && !strchr("eETZ", cell.bytes[i]))
            return false;
    return true;
}

bool is_prose(struct str cell)
{
    size_t spaces = 0;

    for (size_t i = 0; i < cell.len; i++)
        spaces += cell.bytes[i] == ' ';
    return spaces > 1 || str_ends_with(cell, STR(":")) || memmem(cell.bytes, cell.len, ": ", 2);
}

struct str csv_bare_field(const struct csv_index *index, size_t row, size_t field)
{
    size_t at = index->fields.starts[row] + field;

    if (field >= csv_row_width(index, row))
        return STR("");

    struct str text = str_trim(field_index_span(&index->fields, at, at));

    if (index->has_quotes && text.len > 1 && *text.bytes == '"' && str_ends_with(text, STR("\"")))
        return str_trim((struct str){ text.bytes + 1, text.len - 2 });
    return text;
}

size_t csv_filled_fields(const struct csv_index *index, size_t row)
{
    size_t filled = 0;

    for (size_t i = 0; i < csv_row_width(index, row); i++)
        filled += csv_bare_field(index, row, i).len > 0;
    return filled;
}

/* Learning */

void csv_learn_body(struct layout *layout, const struct csv_index *rows)
{
    struct body *body = &layout->body;
    int votes[BODY_FIELDS] = { 0 };
    size_t width = min_size(layout->width, BODY_FIELDS);
    bool short_above = false, prose_above = false;

    for (size_t row = 0; row < min_size(rows->fields.rows, LEARNED_ROWS); row++) {
        struct str text = csv_row_text(rows, row), first = csv_bare_field(rows, row, 0);
        bool full = csv_row_width(rows, row) >= layout->width;
        size_t filled = csv_filled_fields(rows, row);

        if (!filled || str_equal(str_trim(text), body->header) ||
            (*text.bytes == '#' && (!full || text.bytes[1] == ' ')))
            continue;
        /* Such rows may yet prove to be the footer, so they count once a fuller one follows. */
        if ((!full || filled == 1 || is_prose(first)) && layout->width > 1 &&
            !looks_numeric(first)) {
            short_above |= !full;
            prose_above |= is_prose(first);
            if (!full || filled == 1)
                continue;
        }
        body->is_ragged |= short_above || !full;
        body->starts_with_prose |= prose_above;
        body->starts_with_hash |= *text.bytes == '#';
        for (size_t i = 0; i < width; i++) {
            struct str cell = csv_bare_field(rows, row, i);

            votes[i] += looks_numeric(cell) ? 1 : -(cell.len > 0);
        }
    }
    for (size_t i = 0; i < width; i++)
        body->numeric |= (uint64_t)(votes[i] > 0) << i;
}

/* Rows */

static bool is_comment(const struct csv_index *index, size_t row)
{
    const struct layout *layout = index->layout;
    const struct body *body = &layout->body;
    struct str text = csv_row_text(index, row);
    bool spaced = text.bytes[1] == ' ';

    if (layout->width == 1) /* #N/A is a cell */
        return spaced && body_is_numeric(body, 0);
    if (csv_row_width(index, row) < layout->width)
        return spaced || !body->starts_with_hash;
    if (csv_filled_fields(index, row) == 1)
        return spaced;
    if (body_is_numeric(body, 0) && !is_letter(text.bytes[1]) && !is_digit(text.bytes[1]))
        return true;

    /* A sentence has a space after its comma. */
    const struct field_index *fields = &index->fields;

    return spaced && !layout->padded && fields->text[fields->ends[fields->starts[row]] + 1] == ' ';
}

static bool repeats_header(const struct layout *layout, struct str text)
{
    if (str_starts_with(text, BYTE_ORDER_MARK))
        text = str_after(text, BYTE_ORDER_MARK.len);
    return str_equal(str_trim(text), layout->body.header) &&
           (layout->width > 1 || body_is_numeric(&layout->body, 0));
}

/* Gives ROW_DATA if the text holds more than separators, space and padding. */
static enum row_kind blank_kind(struct str text, char separator)
{
    enum row_kind kind = ROW_EMPTY;

    for (const char *p = text.bytes; p < text.bytes + text.len; p++) {
        if (*p == separator || is_space(*p))
            continue;
        if (*p && *p != END_OF_FILE)
            return ROW_DATA;
        kind = ROW_PADDING;
    }
    return kind;
}

enum row_kind csv_row_kind(const struct csv_index *index, size_t row)
{
    const struct layout *layout = index->layout;
    struct str text = csv_row_text(index, row);
    enum row_kind kind = blank_kind(text, layout->separator);

    /* Among lines, only one that could be no row of the table is passed over. */
    if (layout->body.is_literal)
        return kind == ROW_EMPTY && layout->width > 1 && csv_row_width(index, row) == 1 ? kind
                                                                                        : ROW_DATA;
    if (kind != ROW_DATA || !layout->body.header.len)
        return kind;
    if (repeats_header(layout, text))
        return ROW_HEADER;
    return *text.bytes == '#' && is_comment(index, row) ? ROW_COMMENT : ROW_DATA;
}

bool csv_is_all_data(const struct csv_index *index)
{
    const struct field_index *fields = &index->fields;
    const uint32_t *before = fields->ends - 1;
    struct str header = index->layout->body.header;
    size_t compared = min_size(header.len, sizeof(uint32_t));
    uint32_t mask = compared ? UINT32_MAX >> 8 * (sizeof mask - compared) : 0, start = 1;
    bool doubtful[UINT8_MAX + 1] = { ['#'] = true, [0xef] = true /* a byte order mark */ };

    memset(doubtful, true, ' ' + 1);
    doubtful[(uint8_t)index->layout->separator] = true;
    if (compared)
        start = (uint32_t)load_u64(header.bytes) & mask;
    for (size_t row = 0; row < fields->rows; row++, before += fields->width) {
        uint32_t word = (uint32_t)load_u64(fields->text + (uint32_t)(*before + 1));

        if (UNLIKELY(doubtful[(uint8_t)word] || (word & mask) == start) &&
            csv_row_kind(index, row) != ROW_DATA)
            return false;
    }
    return true;
}

bool csv_row_starts_table(const struct csv_index *index, size_t row)
{
    const struct layout *layout = index->layout;
    size_t width = csv_row_width(index, row), filled = 0;
    bool named = false;

    if (!layout->body.header.len || layout->body.has_footer_rows)
        return false;
    /* Its other names may be years, or dates. */
    if (csv_filled_fields(index, row) > 1 && layout->width && layout->names[0].len > 1 &&
        !looks_numeric(layout->names[0]) &&
        str_equal(csv_bare_field(index, row, 0), layout->names[0]))
        return true;
    for (size_t i = 0; i < width; i++) {
        struct str cell = csv_bare_field(index, row, i);
        struct number number;

        if (!cell.len)
            continue;
        if (looks_numeric(cell) || value_number(value_cell(cell), &number) != READING_TEXT)
            return false;
        filled++;
        named |= i >= layout->width || str_equal(cell, layout->names[i]) ||
                 (body_is_numeric(&layout->body, i) && cell.len > 1);
    }
    return named && filled > 1;
}
