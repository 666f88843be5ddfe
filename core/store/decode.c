/* Columns back from their bytes. Nothing in them is trusted to be in range. */
#include "store/column.h"

#include "store/symbols.h"

enum { DECIMAL_TEXT_MAX = 24 }; /* a sign, nineteen digits and a mark */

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

static inline size_t row_at(struct wanted wanted, size_t i)
{
    return wanted.picks ? wanted.picks[i] : i;
}

static inline uint64_t tag_at(struct packed tags, size_t row)
{
    return tags.width ? packed_at(tags, row) : tags.base;
}

static bool tag_is_sound(uint64_t tag, enum encoding encoding)
{
    struct value v = tagged(tag, STR(""));

    if (v.flags & VALUE_EDN_TWIN)
        return encoding >= ENCODING_TEXT && value_has_text(v);
    return value_has_text(v) ||
           (v.kind <= VALUE_REAL && (encoding >= ENCODING_TEXT || encoding == ENCODING_NUMBERS));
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

/* Print n in at least `least` digits. */
static inline char *print_digits(char *to, uint64_t n, size_t least)
{
    if (LIKELY(n < 100000000 && least <= 8)) {
        uint64_t digits = eight_digits(n);
        size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * least)) / 8;

        digits = (digits | 0x3030303030303030) >> 8 * zeros;
        memcpy(to, &digits, sizeof digits);
        return to + 8 - zeros;
    }

    struct number_text room;
    size_t len = (size_t)(print_unsigned(room.bytes, n) - room.bytes);

    memset(to, '0', DECIMAL_TEXT_MAX);
    return copy_padded(to + max_size(least, len) - len, room.bytes, len);
}

static inline char *print_decimal(char *to, uint64_t digits, size_t scale, char mark)
{
    bool negative = (int64_t)digits < 0;

    *to = '-';
    to = print_digits(to + negative, negative ? -digits : digits, scale + 1);
    if (!scale)
        return to;
    if (LIKELY(scale <= 8))
        memmove(to - scale + 1, to - scale, 8);
    else
        memmove(to - scale + 1, to - scale, scale);
    *(to - scale) = mark;
    return to + 1;
}

static void decode_numbers(const struct decoder *d, struct value *restrict out)
{
    struct wanted wanted = d->wanted;
    struct stored_decimals decimals = unpack_decimals(d->in, wanted.rows);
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

/* Whether values with this tag read as the decimals that they spell, and the filler as nil. */
static bool reads_as_decimal(uint64_t tag, char mark)
{
    struct value v = tagged(tag, STR(""));

    if (v.kind == VALUE_NUMERAL || v.kind == VALUE_INT)
        return mark == '.';
    return v.kind <= VALUE_CELL && mark == (v.flags & VALUE_DECIMAL_COMMA ? ',' : '.');
}

/* One division rounds correctly only where all the digits have doubles of their own. */
static inline bool is_exact(uint64_t form, struct packed digits)
{
    return form - 1 < DECIMAL_DIGITS_MAX && digits.width < 52 &&
           digits.base + (UINT64_C(1) << 52) < UINT64_C(1) << 53;
}

static void decode_one_form(struct packed digits, uint64_t form, struct wanted wanted,
                            struct number *restrict out)
{
    if (form == 1 && !wanted.picks) {
#pragma GCC unroll 8
        for (size_t i = 0; i < wanted.count; i++)
            out[i] = number_of_form((int64_t)packed_at(digits, i), 1);
        return;
    }
    for (size_t i = 0; i < wanted.count; i++)
        out[i] = number_of_form((int64_t)packed_at(digits, row_at(wanted, i)), form);
}

bool column_decode_numbers(struct unpacker *in, struct wanted wanted, struct number *restrict out)
{
    struct decoder d = decoder_start(in, wanted);

    if (in->failed || d.encoding != ENCODING_NUMBERS)
        return false;

    struct stored_decimals decimals = unpack_decimals(in, wanted.rows);
    struct packed forms = decimals.forms, digits = decimals.digits;
    bool sound = !in->failed && !decimals.prefix.len && !decimals.filler.len;

    for (size_t row = 0; row < (d.tags.width ? wanted.rows : 1); row++)
        sound &= reads_as_decimal(packed_at(d.tags, row), decimals.mark);
    if (sound && !forms.width && (forms.base == 1 || is_exact(forms.base, digits))) {
        decode_one_form(digits, forms.base, wanted, out);
        return true;
    }
    for (size_t i = 0; sound && i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        uint64_t form = tag_at(forms, row), whole = packed_at(digits, row);

        if (form > 1 && !is_exact(form, (struct packed){ .base = whole }))
            return false;
        out[i] = form ? number_of_form((int64_t)whole, form) : (struct number){ NUMBER_NONE };
    }
    return sound;
}

static struct value *unpack_values(struct unpacker *in, struct packed tags, size_t count,
                                   bool as_symbols)
{
    struct packed lengths = unpack_integers(in, count);
    struct value *values = unpack_alloc(in, count, sizeof *values);
    struct str rest = as_symbols ? unpack_symbols(in) : in->rest;

    for (size_t i = 0; values && i < count; i++) {
        struct value v = tagged(tag_at(tags, i), (struct str){ rest.bytes, packed_at(lengths, i) });
        size_t extent = v.len > rest.len ? SIZE_MAX : value_extent(v);

        if (!value_has_text(v)) {
            v.integer = (int64_t)load_u64(rest.bytes);
            v.len = 0;
            extent = sizeof v.integer;
        }
        if (extent > rest.len) {
            in->failed = true;
            return NULL;
        }
        values[i] = v;
        rest = str_after(rest, extent);
    }
    return values;
}

/* The entries all have the first row's tag. */
static bool decode_codes(const struct decoder *d, struct coded_column *out)
{
    struct wanted wanted = d->wanted;
    uint64_t count = unpack_word(d->in);
    struct packed stored = unpack_integers(d->in, wanted.rows);
    struct packed first_tag = { value_no_text, .base = packed_at(d->tags, 0) };

    d->in->failed |= !count || count > wanted.rows;

    const struct value *entries =
        d->in->failed ? NULL : unpack_values(d->in, first_tag, count, false);
    uint32_t *restrict codes = unpack_alloc(d->in, wanted.count, sizeof *codes);

    for (size_t i = 0; codes && !wanted.picks && i < wanted.count; i++)
        codes[i] = (uint32_t)min_size(packed_at(stored, i), count - 1);
    for (size_t i = 0; codes && wanted.picks && i < wanted.count; i++)
        codes[i] = (uint32_t)min_size(packed_at(stored, wanted.picks[i]), count - 1);
    *out = (struct coded_column){ entries, count, codes };
    return entries && codes;
}

bool column_decode_codes(struct unpacker *in, struct wanted wanted, struct coded_column *out)
{
    struct decoder d = decoder_start(in, wanted);

    return !in->failed && d.encoding == ENCODING_DICTIONARY && !d.tags.width &&
           decode_codes(&d, out);
}

static void decode_dictionary(const struct decoder *d, struct value *restrict out)
{
    struct wanted wanted = d->wanted;
    struct coded_column coded;

    if (!decode_codes(d, &coded))
        return;
    for (size_t i = 0; i < wanted.count; i++)
        out[i] = coded.entries[coded.codes[i]];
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

static void decode_text(const struct decoder *d, struct value *restrict out)
{
    const struct value *values =
        unpack_values(d->in, d->tags, d->wanted.rows, d->encoding == ENCODING_SYMBOLS);

    for (size_t i = 0; values && i < d->wanted.count; i++)
        out[i] = values[row_at(d->wanted, i)];
}

void column_decode(struct unpacker *in, struct wanted wanted, struct value *out)
{
    static void (*const decoders[ENCODINGS])(const struct decoder *, struct value *) = {
        decode_numbers, decode_dictionary, decode_pattern, decode_text, decode_text,
    };
    struct decoder d = decoder_start(in, wanted);

    if (!in->failed)
        decoders[d.encoding](&d, out);
}
