/* Decoding columns. The bytes may be damaged, so no length or code in them is trusted. */
#include "store/column.h"

#include "base/decimal.h"
#include "base/simd/bit_unpack.h"
#include "store/fsst.h"
#include "store/times.h"

#include <math.h>

struct decoder {
    struct unpacker *in;
    struct wanted wanted;
    struct packed tags;
    enum encoding encoding;
};

struct stored_decimals {
    char mark;
    struct str prefix, filler;
    struct packed forms, digits; /* a form is 1 + the digits after the mark, or 0 for the filler */
};

static bool tag_is_sound(uint64_t tag, enum encoding encoding)
{
    struct value v = tagged(tag, STR(""));
    bool takes_any = encoding == ENCODING_TEXT || encoding == ENCODING_SYMBOLS;

    if (v.flags & VALUE_EDN_TWIN)
        return takes_any && value_has_text(v);
    return value_has_text(v) ||
           (v.kind <= VALUE_LOCAL_TIME &&
            value_computed(v).scale <= (v.kind < VALUE_DATE ? DECIMAL_SCALE_MAX : TIME_SCALE_MAX) &&
            (takes_any || encoding == ENCODING_NUMBERS || encoding == ENCODING_TIMES));
}

static struct decoder decoder_start(struct unpacker *in, struct wanted wanted)
{
    struct decoder d = { .in = in, .wanted = wanted, .tags = unpack_integers(in, wanted.rows) };

    d.encoding = unpack_byte(in);
    in->failed |= d.encoding >= ENCODINGS;
    for (size_t row = 0; row < (d.tags.width ? wanted.rows : 1); row++)
        in->failed |= !tag_is_sound(packed_at(d.tags, row), d.encoding);
    return d;
}

static struct stored_decimals unpack_decimals(struct unpacker *in, size_t rows)
{
    struct stored_decimals decimals = { .mark = (char)unpack_byte(in) };

    decimals.prefix = unpack_text(in);
    in->failed |= decimals.prefix.len > PREFIX_BYTES_MAX;
    decimals.filler = unpack_text(in);
    decimals.forms = unpack_integers(in, rows);
    decimals.digits = unpack_integers(in, rows);
    return decimals;
}

int64_t *unpack_wanted(struct unpacker *in, struct packed packed, struct wanted wanted)
{
    int64_t *restrict integers = unpack_alloc(in, wanted.count, sizeof *integers);

    if (integers && !wanted.selection)
        packed_expand(packed, wanted.count, integers);
    for (size_t i = 0; integers && wanted.selection && i < wanted.count; i++)
        integers[i] = (int64_t)packed_at(packed, wanted.selection[i]);
    return integers;
}

/*
 * The usual case: the rows have one tag and one scale. Each text has a place of its own, so that
 * none waits for the length of the last.
 */
static ALWAYS_INLINE void spell_alike(const int64_t *digits, size_t count, size_t scale, char mark,
                                      struct value model, size_t stride, char *to,
                                      struct value *restrict out)
{
    for (size_t i = 0; i < count; i++, to += stride) {
        model.bytes = to;
        model.len = (uint32_t)(print_decimal(to, (uint64_t)digits[i], scale, mark) - to);
        out[i] = model;
    }
}

static bool decode_alike(const struct decoder *d, const struct stored_decimals *decimals,
                         struct value *out)
{
    struct value model = tagged(d->tags.base, STR(""));
    size_t count = d->wanted.count, scale = decimals->forms.base - 1;
    struct packed packed = decimals->digits;

    if (d->tags.width || decimals->forms.width || decimals->prefix.len || !value_has_text(model) ||
        scale >= DECIMAL_DIGITS_MAX)
        return false;

    bool are_short = !scale && packed.base < 100000000 && packed.mask < 100000000 - packed.base;
    size_t stride = are_short ? sizeof(uint64_t) : DECIMAL_TEXT_MAX;
    const int64_t *digits = unpack_wanted(d->in, packed, d->wanted);
    char *to = unpack_alloc(d->in, count, stride);

    if (to && scale)
        spell_alike(digits, count, scale, decimals->mark, model, stride, to, out);
    else if (to)
        spell_alike(digits, count, 0, 0, model, stride, to, out);
    return true;
}

static void decode_numbers(const struct decoder *d, struct value *restrict out)
{
    struct wanted wanted = d->wanted;
    struct stored_decimals decimals = unpack_decimals(d->in, wanted.rows);

    if (decode_alike(d, &decimals, out))
        return;

    char *to = unpack_alloc(d->in, wanted.count, PREFIX_BYTES_MAX + DECIMAL_TEXT_MAX);

    if (!to)
        return;
    for (size_t i = 0; i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        uint64_t form = tag_at(decimals.forms, row), digits = packed_at(decimals.digits, row);
        struct value v = tagged(tag_at(d->tags, row), STR(""));

        if (!value_has_text(v)) {
            v.integer = (int64_t)digits;
        } else if (form - 1 < DECIMAL_DIGITS_MAX) {
            v.bytes = to;
            memcpy(to, decimals.prefix.bytes, PREFIX_BYTES_MAX);
            to = print_decimal(to + decimals.prefix.len, digits, form - 1, decimals.mark);
            v.len = (uint32_t)(to - v.bytes);
        } else {
            v.bytes = decimals.filler.bytes;
            v.len = (uint32_t)decimals.filler.len;
        }
        out[i] = v;
    }
    arena_trim(d->in->arena, to);
}

bool tag_reads_as_decimal(uint64_t tag, char mark)
{
    struct value v = tagged(tag, STR(""));

    if (v.kind == VALUE_NUMERAL || v.kind == VALUE_INT)
        return mark == '.';
    if (v.kind == VALUE_NIL && v.flags & VALUE_MARKERS) /* which may be spelled -999 */
        return false;
    return v.kind <= VALUE_CELL && mark == (v.flags & VALUE_DECIMAL_COMMA ? ',' : '.');
}

static bool decode_scaled(const struct decoder *d, struct packed digits, unsigned scale,
                          struct vector *out)
{
    const int64_t *integers = unpack_wanted(d->in, digits, d->wanted);

    *out = (struct vector){ scale ? VECTOR_DECIMAL : VECTOR_INTEGER, scale, .integers = integers };
    return integers;
}

/* One-bit forms, 0 for nil and 1 for an integer, already are a validity bitmap. */
static bool decode_integers_or_nil(const struct decoder *d, const struct stored_decimals *decimals,
                                   struct vector *out)
{
    const uint8_t *validity = (const uint8_t *)decimals->forms.bits;

    if (d->wanted.selection)
        validity = validity_pick(validity, d->wanted.selection, d->wanted.count, d->in->arena);
    if (!validity || !decode_scaled(d, decimals->digits, 0, out))
        return false;
    out->validity = validity;
    return true;
}

static bool decode_mixed(const struct decoder *d, struct packed forms, struct packed digits,
                         struct vector *out)
{
    struct wanted wanted = d->wanted;
    struct number *restrict numbers = unpack_alloc(d->in, wanted.count, sizeof *numbers);

    if (!numbers)
        return false;
    for (size_t i = 0; i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        uint64_t form = packed_at(forms, row), whole = packed_at(digits, row);

        if (form > DECIMAL_DIGITS_MAX)
            return false;
        numbers[i] = form ? number_of_form((int64_t)whole, form) : (struct number){ NUMBER_NONE };
    }
    *out = vector_of_numbers(numbers);
    return true;
}

/* Numbers of which some are computed, so that their tags tell their kinds. NaN is left to values.
 */
static bool decode_computed(const struct decoder *d, const struct stored_decimals *decimals,
                            struct vector *out)
{
    struct wanted wanted = d->wanted;
    const int64_t *words = unpack_wanted(d->in, decimals->digits, wanted);

    if (!words)
        return false;
    if (!d->tags.width && tagged(d->tags.base, STR("")).kind == VALUE_REAL) {
        bool has_nan = false;

        for (size_t i = 0; i < wanted.count; i++)
            has_nan |= isnan((struct value){ .integer = words[i] }.real);
        *out = (struct vector){ VECTOR_DOUBLE, .integers = words };
        return !has_nan;
    }

    struct number *restrict numbers = unpack_alloc(d->in, wanted.count, sizeof *numbers);

    for (size_t i = 0; numbers && i < wanted.count; i++) {
        uint64_t tag = tag_at(d->tags, row_at(wanted, i));
        struct value v = tagged(tag, STR(""));

        v.integer = words[i];
        if (!value_has_text(v)) {
            numbers[i] = value_computed(v);
            if (v.kind == VALUE_REAL && isnan(v.real))
                return false;
            continue;
        }

        uint64_t form = tag_at(decimals->forms, row_at(wanted, i));

        if (form > DECIMAL_DIGITS_MAX || !tag_reads_as_decimal(tag, decimals->mark))
            return false;
        numbers[i] = form ? number_of_form(words[i], form) : (struct number){ NUMBER_NONE };
    }
    *out = vector_of_numbers(numbers);
    return numbers;
}

/* False unless each value is plainly a number or nil. */
static bool decode_number_vector(const struct decoder *d, struct vector *out)
{
    struct stored_decimals decimals = unpack_decimals(d->in, d->wanted.rows);
    struct packed forms = decimals.forms;
    bool plain = true;

    if (d->in->failed || decimals.prefix.len || decimals.filler.len)
        return false;
    for (size_t row = 0; row < (d->tags.width ? d->wanted.rows : 1); row++)
        plain &= tag_reads_as_decimal(packed_at(d->tags, row), decimals.mark);
    if (!plain)
        return decode_computed(d, &decimals, out);
    if (!forms.width && forms.base - 1 < DECIMAL_DIGITS_MAX)
        return decode_scaled(d, decimals.digits, (unsigned)forms.base - 1, out);
    if (forms.width == 1 && !forms.base)
        return decode_integers_or_nil(d, &decimals, out);
    return decode_mixed(d, forms, decimals.digits, out);
}

/* The usual case: the values have one tag, and are no more than their text. */
static void cut_texts(struct unpacker *in, struct value model, struct packed lengths,
                      struct str text, size_t count, struct value *restrict values)
{
    size_t at = 0;

    for (size_t i = 0; i < count; i++) {
        values[i] = model;
        values[i].bytes = text.bytes + at;
        values[i].len = (uint32_t)packed_at(lengths, i);
        at += values[i].len;
    }
    in->failed |= at > text.len;
}

static void unpack_values(struct unpacker *in, struct packed tags, size_t count, bool as_symbols,
                          struct value *restrict values)
{
    struct packed lengths = unpack_integers(in, count);
    struct str rest = as_symbols ? unpack_symbols(in) : in->rest;
    struct value first = tagged(tags.base, STR(""));

    if (!tags.width && value_has_text(first) && !(first.flags & VALUE_EDN_TWIN)) {
        cut_texts(in, first, lengths, rest, count, values);
        return;
    }
    for (size_t i = 0; !in->failed && i < count; i++) {
        struct value v = tagged(tag_at(tags, i), (struct str){ rest.bytes, packed_at(lengths, i) });
        size_t extent = v.len > rest.len ? SIZE_MAX : value_extent(v);

        if (!value_has_text(v)) {
            v.integer = (int64_t)load_u64(rest.bytes);
            v.len = 0;
            extent = sizeof v.integer;
        }
        in->failed |= extent > rest.len;
        values[i] = v;
        rest = str_after(rest, min_size(extent, rest.len));
    }
}

/* No code is left above `most`. The array is padded. */
static void unpack_codes(struct packed stored, size_t count, uint32_t most, uint32_t *codes)
{
    typedef uint32_t quad __attribute__((vector_size(16), aligned(4), may_alias));

    if (stored.base || stored.width > UNPACKED_WIDTH_MAX) {
        for (size_t i = 0; i < count; i++)
            codes[i] = (uint32_t)min_size(packed_at(stored, i), most);
        return;
    }
    bits_unpack(stored.bits, (unsigned)stored.width, count, codes);
    for (size_t i = 0; i < count; i += 4)
        *(quad *)&codes[i] &= (quad)(*(quad *)&codes[i] <= most);
}

/* The entries all have the first row's tag. */
static bool decode_codes(const struct decoder *d, struct vector *out)
{
    struct wanted wanted = d->wanted;
    uint64_t count = unpack_word(d->in);
    struct packed stored = unpack_integers(d->in, wanted.rows);
    struct packed first_tag = { value_no_text, .base = packed_at(d->tags, 0) };

    d->in->failed |= !count || count > wanted.rows;

    struct value *entries = unpack_alloc(d->in, count, sizeof *entries);

    if (entries)
        unpack_values(d->in, first_tag, count, false, entries);

    uint32_t *restrict codes = unpack_alloc(d->in, wanted.count, sizeof *codes);

    if (codes && !wanted.selection)
        unpack_codes(stored, wanted.count, (uint32_t)(count - 1), codes);
    for (size_t i = 0; codes && wanted.selection && i < wanted.count; i++)
        codes[i] = (uint32_t)min_size(packed_at(stored, wanted.selection[i]), count - 1);
    *out = (struct vector){ VECTOR_DICTIONARY, .codes = codes, .entries = entries,
                            .entry_count = count };
    return entries && codes;
}

bool column_decode_vector(struct unpacker *in, struct wanted wanted, unsigned types,
                          struct vector *out)
{
    struct decoder d = decoder_start(in, wanted);

    if (in->failed || !(encoding_vectors(d.encoding) & types))
        return false;
    if (d.encoding == ENCODING_TIMES)
        return decode_time_vector(in, wanted, d.tags, types, out);
    if (d.encoding == ENCODING_DICTIONARY)
        return !d.tags.width && decode_codes(&d, out);
    return decode_number_vector(&d, out) && out->type & types;
}

static void decode_dictionary(const struct decoder *d, struct value *restrict out)
{
    struct wanted wanted = d->wanted;
    struct vector coded;

    if (!decode_codes(d, &coded))
        return;
    vector_values(&coded, wanted.count, out, d->in->arena); /* a dictionary needs no memory */
    for (size_t i = 0; d->tags.width && i < wanted.count; i++)
        out[i] = tagged(packed_at(d->tags, row_at(wanted, i)), value_str(out[i]));
}

/* Fill one word of each wanted row's text. */
static void decode_pattern_word(const struct decoder *d, uint64_t *text, size_t stride)
{
    struct wanted wanted = d->wanted;
    uint64_t usual = unpack_word(d->in), mask = unpack_word(d->in);
    struct packed packed = unpack_integers(d->in, wanted.rows);
    uint64_t *restrict dense = unpack_alloc(d->in, wanted.count, sizeof *dense);
    uint64_t *restrict words = unpack_alloc(d->in, wanted.count, sizeof *words);

    if (!dense || !words)
        return;
    for (size_t i = 0; i < wanted.count; i++) {
        dense[i] = packed_at(packed, row_at(wanted, i));
        words[i] = usual;
    }
    for (struct bit_run run = { 0 }; bit_run_next(&run, &mask);)
        for (size_t i = 0; i < wanted.count; i++)
            words[i] |= (dense[i] >> run.dense & run.mask) << run.spread;
    for (size_t i = 0; i < wanted.count; i++)
        text[i * stride] = __builtin_bswap64(words[i]);
}

static void decode_pattern(const struct decoder *d, struct value *restrict out)
{
    struct wanted wanted = d->wanted;
    uint64_t len = unpack_word(d->in);
    struct packed filled = unpack_integers(d->in, wanted.rows);
    size_t stride = (len + 7) / 8;

    d->in->failed |= len > PATTERN_BYTES_MAX;

    uint64_t *text = unpack_alloc(d->in, wanted.count, stride * sizeof *text);

    if (!text)
        return;
    for (size_t word = 0; word < stride; word++)
        decode_pattern_word(d, text + word, stride);
    for (size_t i = 0; i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        struct str spelled = { (const char *)(text + i * stride), tag_at(filled, row) ? len : 0 };

        out[i] = tagged(tag_at(d->tags, row), spelled);
    }
}

static void decode_text(const struct decoder *d, struct value *out)
{
    struct wanted wanted = d->wanted;
    bool is_whole = !wanted.selection && wanted.count == wanted.rows;
    struct value *values = is_whole ? out : unpack_alloc(d->in, wanted.rows, sizeof *values);

    if (!values)
        return;
    unpack_values(d->in, d->tags, wanted.rows, d->encoding == ENCODING_SYMBOLS, values);
    for (size_t i = 0; !is_whole && !d->in->failed && i < wanted.count; i++)
        out[i] = values[row_at(wanted, i)];
}

void column_decode(struct unpacker *in, struct wanted wanted, struct value *out)
{
    static void (*const decoders[ENCODINGS])(const struct decoder *, struct value *) = {
        decode_numbers, decode_dictionary, decode_pattern, decode_text, decode_text,
    };
    struct decoder d = decoder_start(in, wanted);

    if (in->failed)
        return;
    if (d.encoding == ENCODING_TIMES)
        decode_times(in, wanted, d.tags, out);
    else
        decoders[d.encoding](&d, out);
}

struct column_range unpack_range(struct unpacker *in)
{
    uint8_t form = unpack_byte(in);
    struct column_range range = { form / 2, form % 2 };

    in->failed |= range.kind > RANGE_TIMES;
    memcpy(&range.text, unpack_bytes(in, range_bytes(range.kind)).bytes, range_bytes(range.kind));
    return range;
}
