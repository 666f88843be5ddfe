/* What the first cells of a column settle about all of it. */
#include "batch/coerce.h"

enum { KIND_ROWS = 64 }; /* that settle whether a column holds numbers */

struct column_type column_types_merge(struct column_type a, struct column_type b)
{
    static const uint16_t settings[] = { VALUE_DECIMAL_MARK, VALUE_MARKERS, VALUE_DATE_ORDER,
                                         VALUE_UNIT };
    struct column_type both = { a.kind ? a.kind : b.kind };

    if (b.kind && b.kind != both.kind)
        both.kind = COLUMN_TEXT;
    if (declared_types_equal(a.declared, b.declared))
        both.declared = a.declared;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!((a.flags ^ b.flags) & settings[i]))
            both.flags |= a.flags & settings[i];
    return both;
}

static bool has_mark(struct value cell)
{
    char first = cell.bytes[0];

    return cell.len && !is_letter(first) &&
           (memchr(cell.bytes, ',', cell.len) || memchr(cell.bytes, '.', cell.len));
}

/* A number whose decimal mark is unclear is a number all the same. */
static enum column_kind kind_of(const struct value *cells, size_t count, uint16_t flags)
{
    enum column_kind kind = COLUMN_UNKNOWN;

    for (size_t row = 0; row < min_size(count, KIND_ROWS); row++) {
        struct value cell = cells[row];
        struct number number;

        cell.flags = flags;

        enum reading reading = value_number(cell, &number);

        if (reading == READING_TEXT)
            return COLUMN_TEXT;
        if (reading != READING_NIL)
            kind = COLUMN_NUMBERS;
    }
    return kind;
}

void column_type_infer(struct column_type *type, const struct value *cells, size_t count)
{
    for (size_t row = 0; !(type->flags & VALUE_DECIMAL_MARK) && row < count; row++)
        if (has_mark(cells[row]))
            type->flags |= decimal_evidence(value_str(cells[row]));
    type->kind = kind_of(cells, count, type->flags);
}
