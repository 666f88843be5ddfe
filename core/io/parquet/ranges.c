#include "io/parquet/ranges.h"

#include "base/civil.h"
#include "format/parquet/read/convert.h"

#include <float.h>
#include <math.h>

struct padded_bound {
    char bytes[BOUND_BYTES + PADDING];
};

static struct str pad(const struct parquet_bound *bound, struct padded_bound *room)
{
    *room = (struct padded_bound){ 0 };
    memcpy(room->bytes, bound->bytes, BOUND_BYTES);
    return (struct str){ room->bytes, min_size(bound->len, BOUND_BYTES) };
}

/* NaN where a bound says nothing. */
static double number_of_bound(const struct parquet_leaf *leaf, const struct parquet_bound *bound)
{
    const struct declared_type *type = leaf->declared;
    struct padded_bound room;
    struct str plain = pad(bound, &room);
    int64_t digits = (int64_t)load_u64(plain.bytes);

    if (plain.len != bound->len || (leaf->width && plain.len != leaf->width))
        return NAN;
    if (type->kind == DECLARED_FLOAT)
        return plain_real(plain.bytes, plain.len);
    if (type->is_unsigned)
        return (double)(uint64_t)digits;
    if (leaf->type == PARQUET_INT32)
        digits = (int32_t)digits;
    if (leaf->type >= PARQUET_BYTE_ARRAY && !plain_digits(plain, &digits))
        return NAN;
    return decimal_real(digits, type->scale);
}

/* Old bounds, and those of a file that states no order, are in the order of signed values. */
static bool has_sound_bounds(const struct parquet_leaf *leaf,
                             const struct parquet_statistics *statistics)
{
    bool is_signed = leaf->type < PARQUET_BYTE_ARRAY && !leaf->declared->is_unsigned;

    return statistics->has_bounds && (is_signed || (leaf->has_order && !statistics->is_old));
}

static struct column_range range_of_texts(const struct parquet_statistics *statistics)
{
    struct column_range range = { RANGE_TEXT, !statistics->has_no_null };
    struct padded_bound room;

    if (statistics->is_all_null)
        return (struct column_range){ RANGE_TEXT, true, .text = { ~(text_prefix)0, 0 } };
    range.text.least = text_prefix_of(pad(&statistics->least, &room));
    range.text.most = text_prefix_of(pad(&statistics->most, &room));
    return range.text.least <= range.text.most ? range : (struct column_range){ 0 };
}

/* Bounds leave out NaN, which is nil. */
static struct column_range range_of_numbers(const struct parquet_leaf *leaf,
                                            const struct parquet_statistics *statistics)
{
    if (statistics->is_all_null)
        return (struct column_range){ RANGE_NUMBERS, true, .numbers = { INFINITY, -INFINITY } };

    bool has_nil = !statistics->has_no_null || leaf->declared->kind == DECLARED_FLOAT;
    double least = number_of_bound(leaf, &statistics->least);
    double most = number_of_bound(leaf, &statistics->most);

    if (leaf->declared->precision > DBL_DIG) { /* other decimals may share the bound's double */
        least = nextafter(least, -INFINITY);
        most = nextafter(most, INFINITY);
    }
    return least <= most
               ? (struct column_range){ RANGE_NUMBERS, has_nil, .numbers = { least, most } }
               : (struct column_range){ 0 };
}

/* A second of slack makes up for the fractions that a double has lost. */
static struct column_range range_of_times(const struct parquet_leaf *leaf,
                                          const struct parquet_statistics *statistics)
{
    struct column_range range = range_of_numbers(leaf, statistics);
    bool days = leaf->declared->kind == DECLARED_DATE;
    double least = days ? range.numbers.least * DAY : floor(range.numbers.least) - 1;
    double most = days ? range.numbers.most * DAY : ceil(range.numbers.most) + 1;

    if (range.kind != RANGE_NUMBERS || least < (double)EARLIEST_SECOND ||
        most > (double)LATEST_SECOND)
        return (struct column_range){ 0 };
    return (struct column_range){ RANGE_TIMES, range.has_nil, .numbers = { least, most } };
}

static struct column_range range_of(const struct parquet_leaf *leaf,
                                    const struct parquet_statistics *statistics)
{
    if (!statistics->is_all_null && !has_sound_bounds(leaf, statistics))
        return (struct column_range){ 0 };
    if (leaf_is_text(leaf))
        return range_of_texts(statistics);
    if (leaf_vector(leaf).type & VECTOR_TEMPORAL)
        return range_of_times(leaf, statistics);
    return leaf_vector(leaf).type & VECTOR_NUMERIC ? range_of_numbers(leaf, statistics)
                                                   : (struct column_range){ 0 };
}

struct column_range range_of_chunk(const struct parquet_leaf *leaf,
                                   const struct parquet_chunk *chunk)
{
    return range_of(leaf, &chunk->statistics);
}

static void widen(struct column_range *range, const struct column_range *more)
{
    range->has_nil |= more->has_nil;
    if (more->kind != range->kind) {
        range->kind = RANGE_UNKNOWN;
    } else if (more->kind == RANGE_TEXT) {
        range->text.least =
            more->text.least < range->text.least ? more->text.least : range->text.least;
        range->text.most = more->text.most > range->text.most ? more->text.most : range->text.most;
    } else {
        range->numbers.least = fmin(range->numbers.least, more->numbers.least);
        range->numbers.most = fmax(range->numbers.most, more->numbers.most);
    }
}

bool range_of_rows(struct page_window *window, uint64_t first, size_t count,
                   struct column_range *range)
{
    for (uint64_t row = first; row < first + count;) {
        const struct page *page = window_find(window, row);
        const struct parquet_statistics *statistics = page ? window_statistics(window, page) : NULL;

        if (!statistics)
            return false;

        struct column_range of_page = range_of(window->leaf, statistics);

        if (row == first)
            *range = of_page;
        widen(range, &of_page);
        row = page->first_row + page->rows;
    }
    if (range->kind == RANGE_UNKNOWN)
        *range = range_of_chunk(window->leaf, window->chunk);
    return true;
}
