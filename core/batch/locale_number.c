#include "batch/locale_number.h"

#include <math.h>
#include <stdio.h>

static size_t count_digits(struct str text)
{
    size_t count = 0;

    while (count < text.len && is_digit(text.bytes[count]))
        count++;
    return count;
}

static size_t sign_length(struct str text)
{
    return text.len && (text.bytes[0] == '-' || text.bytes[0] == '+');
}

/* The group separator that text starts with, or nothing. */
static struct str separator_at(struct str text, char mark)
{
    const struct str separators[] = {
        mark == '.' ? STR(",") : STR("."), STR(" "), STR("\u00a0"), STR("\u202f"), STR("'"),
    };

    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (str_starts_with(text, separators[i]))
            return separators[i];
    return STR("");
}

static char *move_bytes(char *to, struct str *from, size_t count)
{
    memcpy(to, from->bytes, count);
    *from = str_after(*from, count);
    return to + count;
}

/* Spell a number without groups, and with a point. Gives nothing if text is none by that mark. */
static struct str make_plain(struct str text, char mark, char room[static NUMERAL_MAX + PADDING])
{
    if (text.len > NUMERAL_MAX)
        return STR("");

    char *to = move_bytes(room, &text, sign_length(text));
    size_t whole = count_digits(text), fraction = 0;
    struct str separator = separator_at(str_after(text, whole), mark);

    if (separator.len && (!whole || whole > 3 || text.bytes[0] == '0'))
        return STR("");
    if (!whole)
        *to++ = '0';
    to = move_bytes(to, &text, whole);
    while (separator.len && str_starts_with(text, separator)) {
        text = str_after(text, separator.len);
        if (count_digits(text) != 3)
            return STR("");
        to = move_bytes(to, &text, 3);
    }
    if (text.len && text.bytes[0] == mark) {
        text = str_after(text, 1);
        fraction = count_digits(text);
        *to++ = '.';
        to = move_bytes(to, &text, fraction);
        *to++ = '0';
    }
    if (!(whole + fraction) || (text.len && (text.bytes[0] | 0x20) != 'e'))
        return STR("");
    return str_between(room, move_bytes(to, &text, text.len));
}

static struct number read_plain(struct str text)
{
    struct number n = number_read(text);

    if (n.kind == NUMBER_REAL && fabs(n.real) >= 0x1p63) {
        text = str_after(text, sign_length(text));
        if (count_digits(text) == text.len)
            n.kind = NUMBER_HUGE;
        else if (isinf(n.real)) /* no double holds 12e345, which is more likely a hash */
            n = (struct number){ NUMBER_NONE };
    }
    return n;
}

static struct number read_by_mark(struct str text, char mark)
{
    char room[NUMERAL_MAX + PADDING];

    return read_plain(make_plain(text, mark, room));
}

static size_t count_byte(struct str text, char byte)
{
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++)
        count += text.bytes[i] == byte;
    return count;
}

/* As 192.168.100.200 or 1.234.567 may well be no number at all, they are not held against one. */
static bool is_dotted(struct str text)
{
    return count_byte(text, '.') > 1 && !count_byte(text, ',');
}

static inline bool starts_like_number(struct str text)
{
    return text.len && (is_digit(text.bytes[0]) || (text.bytes[0] >= '+' && text.bytes[0] <= '.'));
}

unsigned decimal_evidence(struct str cell)
{
    cell = str_trim(cell);
    if (!starts_like_number(cell) || is_dotted(cell))
        return 0;

    bool by_point = read_by_mark(cell, '.').kind, by_comma = read_by_mark(cell, ',').kind;

    if (by_point == by_comma)
        return 0;
    return by_point ? VALUE_DECIMAL_POINT : VALUE_DECIMAL_COMMA;
}

static bool spells_nil(struct str text)
{
    return !text.len ||
           (text.len <= 4 && text.bytes[0] == 'N' && str_in_list(text, "NA N/A NULL NaN"));
}

/* Text with groups or a comma, or that is no number after all. */
static enum reading read_local(struct value v, struct str text, struct number *n)
{
    bool settled = v.flags & (VALUE_DECIMAL_POINT | VALUE_DECIMAL_COMMA);
    char mark = decimal_mark(v);
    struct number ours = read_by_mark(text, mark);

    if (ours.kind && (settled || !count_byte(text, ','))) {
        *n = ours;
        return READING_NUMBER;
    }

    struct number theirs = read_by_mark(text, mark == '.' ? ',' : '.');

    if (!theirs.kind || is_dotted(text)) {
        *n = ours;
        return ours.kind ? READING_NUMBER : READING_TEXT;
    }
    /* A string belongs to no column with a mark, so it may show its own. */
    if (!settled && !ours.kind && v.kind == VALUE_STRING) {
        *n = theirs;
        return READING_NUMBER;
    }
    return READING_UNCLEAR;
}

enum reading read_spelled(struct value v, struct number *n)
{
    struct str text = str_trim(value_str(v));

    *n = (struct number){ NUMBER_NONE };
    if (!starts_like_number(text))
        return spells_nil(text) ? READING_NIL : READING_TEXT;

    struct number plain = read_plain(text);

    if (!plain.kind || (plain.kind == NUMBER_REAL && decimal_mark(v) == ','))
        return read_local(v, text, n);
    *n = plain;
    return READING_NUMBER;
}

bool error_not_number(struct error *err, const struct batch *batch, size_t row, struct str what,
                      struct value v)
{
    struct number n;

    if (value_number(v, &n) == READING_UNCLEAR) {
        error_value(err, batch, row, what, v,
                    !decimal_evidence(value_str(v)) ? "whose comma may mark decimals or thousands"
                    : decimal_mark(v) == ','        ? "but its decimal mark is the comma"
                                                    : "but its decimal mark is the point");
        return error_hint(err, "give open or from the right mark: --decimal , or --decimal .");
    }
    error_value(err, batch, row, what, v, "which is not a number");
    if (may_be_number(v) && read_by_mark(value_str(v), ',').kind)
        return error_hint(err, "if its points group thousands, open it with --decimal ,");
    return error_hint(err, "num(x) gives nil for such values");
}

struct str whole_digits(struct value v, struct number n, char room[static NUMERAL_MAX + PADDING])
{
    struct str text = { room, 0 };

    if (n.kind == NUMBER_INT)
        text = str_between(room, print_int(room, n.integer));
    else if (n.kind == NUMBER_REAL)
        text.len = (size_t)snprintf(room, NUMERAL_MAX, "%.0f", n.real);
    else if (v.len > NUMERAL_MAX)
        text = str_trim(value_str(v));
    else
        text = make_plain(str_trim(value_str(v)), decimal_mark(v), room);
    text = str_after(text, sign_length(text));
    while (text.len && text.bytes[0] == '0')
        text = str_after(text, 1);
    return text;
}
