#include "view/figures.h"

#include "view/text.h"

#include <math.h>
#include <stdio.h>

enum { DIGITS = 6, CENTS = 2 };

static bool is_computed_fraction(struct value cell)
{
    return cell.kind == VALUE_REAL || cell.kind == VALUE_DECIMAL ||
           (cell.kind == VALUE_NUMERAL && cell.flags & FIGURE_COMPUTED);
}

/* A rounded number keeps its trailing zeros and one decimal, so that it does not pass for whole. */
struct str figure_text(struct value cell, struct number_text *room)
{
    struct str exact = value_text(cell, room);
    const char *point = is_computed_fraction(cell) ? memchr(exact.bytes, '.', exact.len) : NULL;
    struct number number = point ? number_read(exact) : (struct number){ NUMBER_NONE };

    if (number.kind == NUMBER_NONE || number_real(number) == 0)
        return exact;

    const char *exponent = memchr(exact.bytes, 'e', exact.len);
    double real = number_real(number);
    int given = (int)((exponent ? exponent : exact.bytes + exact.len) - point) - 1;
    int wanted = DIGITS - 1 - (exponent ? 0 : (int)floor(log10(fabs(real))));

    if (given <= wanted || given <= CENTS)
        return exact;

    int len = snprintf(room->bytes, NUMBER_TEXT_MAX, exponent ? "%.*e" : "%.*f",
                       wanted < 1 ? 1 : wanted, real);

    return (struct str){ room->bytes, (size_t)len };
}

size_t figure_tail(struct value cell, struct str text)
{
    char mark = cell.flags & VALUE_DECIMAL_COMMA ? ',' : '.';
    size_t end = 0; /* of the whole part, which may have separators between its digits */

    for (size_t at = 0; at < text.len; at++) {
        char c = text.bytes[at];

        if (c == mark)
            return text_show(NULL, str_after(text, at), SIZE_MAX);
        if (end && (c | 0x20) == 'e')
            break;
        if (is_digit(c))
            end = at + 1;
    }
    return end ? text_show(NULL, str_after(text, end), SIZE_MAX) : 0;
}
