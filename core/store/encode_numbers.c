/*
 * The decimal encoding. A value such as 9.50 is stored as two bit-packed integers: its digits, 950,
 * and its form, which is 1 + the number of digits after the mark. So it prints back exactly as it
 * was spelled. Form 0 marks the column's filler, such as NA.
 */
#include "store/encoder.h"

#include "base/digits.h"

#include <math.h>

/* digits / 10^scale, spelled with `scale` digits after the mark. */
struct decimal {
    uint64_t digits;
    size_t scale;
};

/* False unless there is a fraction. */
static bool read_digits(struct str text, char mark, struct decimal *d)
{
    *d = (struct decimal){ 0 };
    if (text.len > DECIMAL_DIGITS_MAX + 1)
        return false;
    for (size_t i = 0; i < text.len; i++) {
        if (is_digit(text.bytes[i]))
            d->digits = d->digits * 10 + (uint64_t)(text.bytes[i] - '0');
        else if (text.bytes[i] == mark && !d->scale && i + 1 < text.len)
            d->scale = text.len - i - 1;
        else
            return false;
    }
    return d->scale;
}

/* Parse as simd->decimals does, for text that is too long for it. */
static bool read_long_decimal(struct str text, char mark, struct decimal *d)
{
    size_t negative = text.bytes[0] == '-';
    int64_t integer;

    /* An integer may use all 64 bits, as ids often do. */
    if (text_is_printed_integer(text, &integer)) {
        *d = (struct decimal){ (uint64_t)integer };
        return true;
    }
    text = str_after(text, negative);
    if (!read_digits(text, mark, d))
        return false;

    size_t whole = text.len - d->scale - 1;

    if (!whole || (text.bytes[0] == '0' && (whole > 1 || (negative && !d->digits))))
        return false;
    d->digits = (d->digits ^ -negative) + negative;
    return true;
}

/* What stands before the number in a value such as user42 or $9.50; else nothing. */
static struct str prefix_of(struct value v)
{
    for (size_t len = 0; len < v.len && len <= PREFIX_BYTES_MAX; len++)
        if (is_digit(v.bytes[len]))
            return (struct str){ v.bytes, len == 1 && v.bytes[0] == '-' ? 0 : len };
    return (struct str){ value_no_text, 0 };
}

/* How a column spells its numbers. One other text, the filler, may stand for missing values. */
struct spelling {
    char mark;
    struct str prefix, filler;
};

/* Write the forms and digits of some values. False if any got form 0, and needs read_unusual. */
static bool read_decimals(struct encoder *e, const struct spelling *spelling, size_t first,
                          size_t count)
{
    const struct value *values = e->values + first;
    size_t skip = spelling->prefix.len;
    uint64_t mask = low_bytes(UINT64_MAX, skip), prefix = load_u64(spelling->prefix.bytes);
    struct decimals block;

    for (size_t i = 0; !skip && !e->computed && i < count; i++)
        decimals_put(&block, i, value_str(values[i]));
    for (size_t i = 0; (skip || e->computed) && i < count; i++) {
        bool fits = values[i].len > skip && !((load_u64(values[i].bytes) ^ prefix) & mask);

        decimals_put(&block, i,
                     fits ? str_after(value_str(values[i]), skip) : (struct str){ value_no_text });
    }

    bool all = e->simd->decimals(&block, count, spelling->mark);

    memcpy(e->first + first, block.forms, count * sizeof *e->first);
    memcpy(e->second + first, block.digits, count * sizeof *e->second);
    return all;
}

/* A computed number, a long decimal or the filler; false if it is none of those. */
static bool read_unusual(struct encoder *e, struct spelling *spelling, size_t row)
{
    struct value v = e->values[row];
    struct decimal d = { .digits = (uint64_t)v.integer };
    size_t skip = spelling->prefix.len;

    if (!value_has_text(v) ||
        (v.len > skip + DECIMAL_BYTES && str_starts_with(value_str(v), spelling->prefix) &&
         read_long_decimal(str_after(value_str(v), skip), spelling->mark, &d))) {
        e->first[row] = 1 + d.scale;
        e->second[row] = d.digits;
        return true;
    }
    if (!spelling->filler.bytes)
        spelling->filler = value_str(v);
    return str_equal(spelling->filler, value_str(v));
}

void fill_gaps(const uint64_t *forms, uint64_t *digits, size_t count)
{
    size_t first = 0;

    while (first < count && !forms[first])
        first++;

    uint64_t last = first < count ? digits[first] : 0;

    for (size_t i = 0; i < count; i++) {
        last = forms[i] ? digits[i] : last;
        digits[i] = last;
    }
}

/* Whether the values read as the decimals that were found in them, and the filler as nil. */
static bool reads_as_stored(const struct encoder *e, const struct spelling *spelling)
{
    struct value filler = e->values[0];
    struct number number;

    if (!e->alike || spelling->prefix.len ||
        !tag_reads_as_decimal(value_tag(filler), spelling->mark))
        return false;
    filler.bytes = spelling->filler.bytes;
    filler.len = (uint32_t)spelling->filler.len;
    return !filler.bytes || value_number(filler, &number) == READING_NIL;
}

/* Few rows widen a range, so testing first spares most of the stores. */
static void add_by_form(struct range *restrict ranges, const uint64_t *forms,
                        const uint64_t *digits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct range *range = &ranges[forms[i]];

        if (UNLIKELY((int64_t)digits[i] < range->least || (int64_t)digits[i] > range->most))
            range_add(range, digits[i]);
    }
}

/* Compute the zone map from each form's least and greatest digits, without parsing again. */
static struct column_range range_of_decimals(const struct encoder *e, struct range forms,
                                             struct range all)
{
    struct range digits[DECIMAL_DIGITS_MAX + 2];
    struct column_range range = { RANGE_NUMBERS, !forms.least, .numbers = { INFINITY, -INFINITY } };
    int64_t first = forms.least ? forms.least : 1;

    for (int64_t form = 0; form <= forms.most; form++)
        digits[form] = (struct range){ INT64_MAX, INT64_MIN };
    if (first >= forms.most) /* any fillers have a neighbour's digits */
        digits[first] = all;
    else
        add_by_form(digits, e->first, e->second, e->count);
    for (int64_t form = first; form <= forms.most; form++) {
        if (digits[form].least > digits[form].most)
            continue;

        struct number least = number_of_form(digits[form].least, form),
                      most = number_of_form(digits[form].most, form);

        range.numbers.least = fmin(range.numbers.least, number_bound(least, -INFINITY));
        range.numbers.most = fmax(range.numbers.most, number_bound(most, INFINITY));
    }
    return range;
}

/* Packing needs the ranges of the forms and the digits too, so they are found once. */
static void pack_noting_range(struct encoder *e)
{
    struct range forms = e->simd->range(e->first, e->count);
    struct range digits = e->simd->range(e->second, e->count);

    *e->range = range_of_decimals(e, forms, digits);
    e->range = NULL;
    pack_within(e->out, e->simd, e->first, e->count, forms);
    pack_within(e->out, e->simd, e->second, e->count, digits);
}

bool encode_numbers(struct encoder *e)
{
    struct spelling spelling = { e->values->flags & VALUE_DECIMAL_COMMA ? ',' : '.',
                                 prefix_of(e->values[0]) };

    if (e->twins || e->computed_times)
        return false;
    for (size_t first = 0; first < e->count; first += DECIMALS) {
        size_t count = min_size(DECIMALS, e->count - first);

        if (read_decimals(e, &spelling, first, count))
            continue;
        for (size_t row = first; row < first + count; row++)
            if (!e->first[row] && !read_unusual(e, &spelling, row))
                return false;
    }
    if (spelling.filler.bytes)
        fill_gaps(e->first, e->second, e->count);
    buf_add_byte(e->out, spelling.mark);
    pack_text(e->out, spelling.prefix);
    pack_text(e->out, spelling.filler);
    if (e->range && reads_as_stored(e, &spelling)) {
        pack_noting_range(e);
    } else {
        pack_integers(e->out, e->simd, e->first, e->count);
        pack_integers(e->out, e->simd, e->second, e->count);
    }
    return true;
}
