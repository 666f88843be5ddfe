#include "batch/locale_number.h"

#include "batch/times.h"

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
    struct number n = number_read_exactly(text);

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

/* A numeral, and what was written around it. */
struct amount {
    struct str numeral;
    unsigned currency; /* from 1, or 0 */
    bool negative, percent;
};

/* Stored names have these places on disk. */
static const char *const currencies[] = { "$", "€", "£", "¥", "₹", "₩", "₽", "₺",
                                          "₪", "₫", "₴", "₦", "₱", "฿", "￥" };

static bool take_prefix(struct str *text, struct str prefix)
{
    bool found = str_starts_with(*text, prefix);

    if (found)
        *text = str_after(*text, prefix.len);
    return found;
}

static bool take_suffix(struct str *text, struct str suffix)
{
    bool found = str_ends_with(*text, suffix);

    if (found)
        text->len -= suffix.len;
    return found;
}

/* Take a unit from one end of text, with the one space that may part it from the digits. */
static bool take_unit(struct str *text, struct str unit, bool (*take)(struct str *, struct str))
{
    if (!take(text, unit))
        return false;
    if (!take(text, STR(" ")) && !take(text, STR("\u00a0")))
        take(text, STR("\u202f"));
    return true;
}

static void take_sign(struct amount *amount)
{
    struct str *text = &amount->numeral;

    if (amount->negative)
        return;
    if (text->len > 2 && text->bytes[0] == '(' && text->bytes[text->len - 1] == ')') {
        *text = str_trim((struct str){ text->bytes + 1, text->len - 2 });
        amount->negative = true;
    } else if (!take_prefix(text, STR("+"))) {
        amount->negative = take_prefix(text, STR("-")) || take_prefix(text, STR("\u2212"));
    }
}

static inline bool is_bare(struct str text)
{
    return starts_like_number(text) && is_digit(text.bytes[text.len - 1]) &&
           (text.bytes[0] >= '.' || (text.len > 1 && text.bytes[1] >= ',' && text.bytes[1] <= '9'));
}

/* Every symbol but $ lies beyond ASCII. */
static bool may_have_currency(struct str text)
{
    if (!text.len)
        return false;

    char first = text.bytes[0], last = text.bytes[text.len - 1];

    return first == '$' || last == '$' || (first | last) & 0x80;
}

/* The sign may stand within the unit or outside it. The numeral is empty if there can be none. */
static struct amount amount_of(struct str cell)
{
    struct amount amount = { str_trim(cell) };
    struct str *text = &amount.numeral;

    if (is_bare(*text))
        return amount;
    take_sign(&amount);
    amount.percent = take_unit(text, STR("%"), take_suffix);

    bool has_unit = amount.percent, may_have_one = may_have_currency(*text);

    for (unsigned i = 0; may_have_one && !has_unit && i < COUNT_OF(currencies); i++) {
        struct str symbol = str_of(currencies[i]);

        has_unit = take_unit(text, symbol, take_prefix) || take_unit(text, symbol, take_suffix);
        amount.currency = has_unit ? i + 1 : 0;
    }
    if (has_unit)
        take_sign(&amount);
    if (!starts_like_number(*text) || sign_length(*text))
        text->len = 0;
    return amount;
}

static struct number amount_value(struct amount amount, struct number n)
{
    if (amount.negative && number_is_exact(n))
        n.integer = -n.integer;
    else if (amount.negative)
        n.real = -n.real;
    if (amount.percent && !(number_is_exact(n) && decimal_fit(n.integer, n.scale + 2, &n)))
        n = (struct number){ NUMBER_REAL, .real = number_real(n) / 100 };
    return n;
}

unsigned decimal_evidence(struct str cell)
{
    cell = amount_of(cell).numeral;
    if (!cell.len || is_dotted(cell))
        return 0;

    bool by_point = read_by_mark(cell, '.').kind, by_comma = read_by_mark(cell, ',').kind;

    if (by_point == by_comma)
        return 0;
    return by_point ? VALUE_DECIMAL_POINT : VALUE_DECIMAL_COMMA;
}

unsigned currency_evidence(struct str cell)
{
    struct amount amount = amount_of(cell);

    return amount.numeral.len ? amount.currency << VALUE_UNIT_SHIFT : 0;
}

/* The first cells of a column of numbers settle its currency, even as none. */
static bool has_other_currency(struct value v, unsigned currency)
{
    return currency && v.flags & (VALUE_UNIT | VALUE_MARKERS) &&
           currency != (unsigned)v.flags >> VALUE_UNIT_SHIFT;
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
    if (!text.len || text_is_marker(text))
        return READING_NIL;

    struct amount amount = amount_of(text);

    if (!amount.numeral.len)
        return READING_TEXT;
    *n = read_plain(amount.numeral);

    enum reading reading = READING_NUMBER;

    if (!n->kind || (decimal_mark(v) == ',' && count_byte(amount.numeral, '.'))) {
        *n = (struct number){ NUMBER_NONE };
        reading = read_local(v, amount.numeral, n);
    }
    if (reading != READING_NUMBER)
        return reading;
    if (has_other_currency(v, amount.currency)) {
        *n = (struct number){ NUMBER_NONE };
        return READING_UNCLEAR;
    }
    *n = amount_value(amount, *n);
    return READING_NUMBER;
}

bool spells_identifier(struct value v, struct number n)
{
    struct str text = str_trim(value_str(v)), digits = str_after(text, sign_length(text));

    if (n.kind == NUMBER_HUGE ||
        (digits.len > 1 && digits.bytes[0] == '0' && is_digit(digits.bytes[1])))
        return true;
    if (v.kind == VALUE_NUMERAL)
        return false;
    /* Telephone numbers have a plus; and in a column of text, 192.168.100.200 is an address. */
    return (text.bytes[0] == '+' && n.kind == NUMBER_INT) ||
           (is_dotted(text) && !(v.flags & VALUE_MARKERS));
}

/* The point that groups thousands in v, if a reader without its column would take it for a mark. */
static const char *misleading_point(struct value v)
{
    struct str text = value_str(v);
    struct number n;

    if (!may_be_number(v) || decimal_mark(v) != ',' || count_byte(text, '.') != 1 ||
        count_byte(text, ',') || value_number(v, &n) != READING_NUMBER || number_is_time(n))
        return NULL;
    return memchr(text.bytes, '.', text.len);
}

const struct value *values_respell(struct arena *arena, const struct value *values, size_t count)
{
    struct value *copies = NULL;

    for (size_t i = 0; i < count; i++) {
        const char *point =
            values[i].flags & VALUE_DECIMAL_COMMA ? misleading_point(values[i]) : NULL;

        if (!point)
            continue;
        if (!copies)
            copies = (struct value *)values_copy(arena, values, count);
        if (!copies)
            return NULL;

        size_t at = (size_t)(point - values[i].bytes);
        char *text = (char *)copies[i].bytes;

        memmove(text + at, text + at + 1, --copies[i].len - at);
    }
    return copies ? copies : values;
}

static bool error_currency(struct error *err, const struct batch *batch, size_t row,
                           struct str what, struct value v, unsigned currency)
{
    size_t settled = v.flags >> VALUE_UNIT_SHIFT;
    char fault[64] = "but its column has no currency";

    if (settled - 1 < COUNT_OF(currencies))
        snprintf(fault, sizeof fault, "but the currency of its column is %s",
                 currencies[settled - 1]);
    error_value(err, batch, row, what, v, fault);
    return error_hint(err,
                      "contains(x, \"%s\") finds such cells, and replace(x, \"%s\", \"\") converts "
                      "them to numbers",
                      currencies[currency - 1], currencies[currency - 1]);
}

bool error_not_number(struct error *err, const struct batch *batch, size_t row, struct str what,
                      struct value v)
{
    struct instant instant;
    struct number n;

    if (value_time(v, &instant) >= TIME_IMPOSSIBLE)
        return error_not_time(err, batch, row, what, v);
    if (value_number(v, &n) == READING_UNCLEAR) {
        unsigned currency = amount_of(value_str(v)).currency;

        if (has_other_currency(v, currency))
            return error_currency(err, batch, row, what, v, currency);
        error_value(err, batch, row, what, v,
                    !decimal_evidence(value_str(v)) ? "whose comma may mark decimals or thousands"
                    : decimal_mark(v) == ','        ? "but its decimal mark is the comma"
                                                    : "but its decimal mark is the point");
        return error_hint(err, "pass the decimal mark to open or from: --decimal , or --decimal . "
                               "(in JSON, remove a mark with replace(x, \",\", \"\"))");
    }
    error_value(err, batch, row, what, v, "which is not a number");
    if (may_be_number(v) && read_by_mark(value_str(v), ',').kind)
        return error_hint(err, "if its points group thousands, open it with --decimal ,");
    return error_hint(err, "num(x) returns nil for such values");
}

struct str whole_digits(struct value v, struct number n, char room[static NUMERAL_MAX + PADDING])
{
    struct str text = { room, 0 };

    if (number_is_exact(n))
        text = str_between(room, print_int(room, n.integer / integer_powers_of_ten[n.scale]));
    else if (n.kind == NUMBER_REAL)
        text.len = (size_t)snprintf(room, NUMERAL_MAX, "%.0f", n.real);
    else if (v.len > NUMERAL_MAX)
        text = amount_of(value_str(v)).numeral;
    else
        text = make_plain(amount_of(value_str(v)).numeral, decimal_mark(v), room);
    text = str_after(text, sign_length(text));
    while (text.len && text.bytes[0] == '0')
        text = str_after(text, 1);
    return text;
}
