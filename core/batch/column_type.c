/* What the first cells of a column settle about all of it. */
#include "batch/times.h"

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

/* What a cell that is more than digits shows of its column. */
static unsigned evidence_of(struct value cell, unsigned settled)
{
    struct str text = value_str(cell);
    unsigned flags = 0;

    if (!(settled & VALUE_DECIMAL_MARK) &&
        (memchr(text.bytes, ',', text.len) || memchr(text.bytes, '.', text.len)))
        flags |= decimal_evidence(text);
    if (!(settled & VALUE_UNIT) && !(is_digit(text.bytes[0]) && is_digit(text.bytes[text.len - 1])))
        flags |= currency_evidence(text);
    return flags;
}

/* A number whose decimal mark or currency is unclear is a number all the same. */
static enum column_kind kind_of(struct value cell)
{
    struct number number;
    enum reading reading = value_number(cell, &number);
    bool truth;

    if (reading == READING_NIL)
        return COLUMN_UNKNOWN;
    if (reading == READING_TEXT)
        return value_truth(cell, &truth) ? COLUMN_BOOLEANS : COLUMN_TEXT;
    if (reading == READING_UNCLEAR && value_is_unclear_date(cell))
        return COLUMN_TIMES;
    return number_is_time(number) ? COLUMN_TIMES : COLUMN_NUMBERS;
}

/* Whether a cell is a few digits, with no mark but the one that is settled. It shows nothing new.
 */
static inline bool is_plain_number(const struct value *cell, unsigned settled)
{
    struct word_digits word;

    return cell->len - 1 < 8 && cell->kind == VALUE_CELL && is_digit(cell->bytes[0]) &&
           read_word_digits(cell->bytes, cell->len, settled & VALUE_DECIMAL_COMMA ? ',' : '.',
                            &word) &&
           (!word.mark || settled & VALUE_DECIMAL_MARK);
}

void column_type_infer(struct column_type *type, const struct value *cells, size_t count)
{
    unsigned kinds = 0, flags = type->flags & ~VALUE_MARKERS;

    if (!(flags & VALUE_DATE_ORDER))
        flags |= date_order_evidence(cells, count);
    for (size_t row = 0; row < count; row++) {
        if (kinds & 1U << COLUMN_TEXT && is_letter(cells[row].bytes[0]))
            continue;
        if (is_plain_number(&cells[row], flags)) {
            kinds |= 1U << COLUMN_NUMBERS;
            continue;
        }

        struct value cell = cells[row];

        if (value_is_nil(cell))
            continue;
        if (!is_letter(cell.bytes[0]))
            flags |= evidence_of(cell, flags);
        cell.flags = (uint16_t)flags;
        if (!(kinds & 1U << COLUMN_TEXT))
            kinds |= 1U << kind_of(cell);
    }
    kinds &= ~(1U << COLUMN_UNKNOWN);
    type->kind = !kinds                ? COLUMN_UNKNOWN
                 : kinds & (kinds - 1) ? COLUMN_TEXT
                                       : (uint8_t)__builtin_ctz(kinds);
    type->flags = (uint16_t)(flags | (kinds && !(kinds & 1U << COLUMN_TEXT) ? VALUE_MARKERS : 0));
}
