#include "format/binary_records.h"

#include <math.h>
#include <utf8proc.h>

static uint64_t load(const struct pack_field *field, const char *from)
{
    uint64_t word = load_u64(from);
    unsigned spare = 64 - 8 * field->length;

    if (field->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        word = __builtin_bswap64(word);
    word = field->big_endian ? word : word << spare;
    return field->kind == PACK_SIGNED ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

static void store(const struct pack_field *field, uint64_t word, struct buf *out)
{
    char *room = buf_reserve(out, sizeof word);

    if (!room)
        return;
    word <<= field->big_endian ? 64 - 8 * field->length : 0;
    if (field->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        word = __builtin_bswap64(word);
    memcpy(room, &word, sizeof word);
    out->len += field->length;
}

union real_bits {
    float narrow;
    uint32_t narrow_bits;
    double wide;
    uint64_t wide_bits;
};

static unsigned digit_bits(const struct pack_field *field)
{
    return (field->letter | 0x20) == 'b' ? 1 : 4;
}

/* How far up its byte a digit stands. B and H start at the high end. */
static unsigned digit_shift(const struct pack_field *field, size_t digit)
{
    unsigned bits = digit_bits(field), from_low = digit * bits % 8;

    return field->letter < 'a' ? 8 - bits - from_low : from_low;
}

static char *print_digits(const struct pack_field *field, const char *from, char *to)
{
    unsigned bits = digit_bits(field);

    for (size_t i = 0; i < field->length; i++)
        *to++ = "0123456789abcdef"[(unsigned char)from[i * bits / 8] >> digit_shift(field, i) &
                                   ((1U << bits) - 1)];
    return to;
}

static char *print_text(const struct pack_field *field, const char *from, char *to)
{
    size_t len = field->letter == 'Z' ? strnlen(from, field->length) : field->length;

    while (field->letter == 'A' && len && (!from[len - 1] || is_space(from[len - 1])))
        len--;
    return copy_padded(to, from, len);
}

static char *print_field(const struct pack_field *field, const char *from, char *to)
{
    switch (field->kind) {
    case PACK_SIGNED:
        return print_int(to, (int64_t)load(field, from));
    case PACK_UNSIGNED:
        return print_unsigned(to, load(field, from));
    case PACK_FLOAT:
        if (field->length == sizeof(float))
            return print_real(
                to, (union real_bits){ .narrow_bits = (uint32_t)load(field, from) }.narrow);
        return print_real(to, (union real_bits){ .wide_bits = load(field, from) }.wide);
    case PACK_TEXT:
        return print_text(field, from, to);
    default:
        return print_digits(field, from, to);
    }
}

char *pack_unpack(const struct pack_template *template, const char *record, char *to)
{
    const char *start = to;

    for (size_t i = 0; i < template->count; i++) {
        const struct pack_field *field = &template->fields[i];

        if (field->kind != PACK_SKIP) {
            to = print_field(field, record + field->offset, to);
            *to++ = '\t';
        }
    }
    to -= to > start;
    *to++ = '\n';
    return to;
}

/* As Perl does: the low bits of the whole part. Digits past 2^63 are read exactly. */
static bool integer_bits(struct str text, uint64_t *word, struct error *err)
{
    struct number n = number_read_loosely(text);
    size_t digits = 0;

    if (n.kind != NUMBER_REAL) {
        *word = (uint64_t)n.integer;
        return true;
    }
    if (!isfinite(n.real))
        return error_failed(err, "cannot pack %.*s as an integer", STR_ARG(text));
    for (*word = 0; digits < text.len && is_digit(text.bytes[digits]); digits++)
        if (__builtin_mul_overflow(*word, 10, word) ||
            __builtin_add_overflow(*word, text.bytes[digits] - '0', word))
            break;
    if (digits < text.len)
        *word = n.real >= 0x1p64 ? UINT64_MAX
                : n.real >= 0    ? (uint64_t)n.real
                                 : (uint64_t)(int64_t)fmax(n.real, -0x1p63);
    return true;
}

static size_t text_length(const struct pack_field *field, struct str text)
{
    return field->open_ended ? text.len + (field->letter == 'Z') : field->length;
}

static void add_text(const struct pack_field *field, struct str text, struct buf *out)
{
    size_t length = text_length(field, text);
    size_t kept = min_size(text.len, length - (length && field->letter == 'Z'));

    buf_add(out, text.bytes, kept);
    buf_repeat(out, field->letter == 'A' ? ' ' : '\0', length - kept);
}

static void add_digits(const struct pack_field *field, struct str text, struct buf *out)
{
    size_t start = out->len, length = text_length(field, text);
    unsigned bits = digit_bits(field);

    buf_repeat(out, 0, pack_bytes(field, length));
    for (size_t i = 0; i < min_size(length, text.len) && !out->failed; i++) {
        unsigned digit =
            (unsigned char)text.bytes[i] + (bits > 1 && is_letter(text.bytes[i]) ? 9 : 0);

        ((unsigned char *)out->bytes)[start + i * bits / 8] |= (digit & ((1U << bits) - 1))
                                                               << digit_shift(field, i);
    }
}

/* Each line is its length and then six bits to a character, of which ` stands for a space. */
static void add_uuencoded(struct str text, struct buf *out)
{
    enum { LINE_BYTES = 45 };

    for (size_t len; (len = min_size(text.len, LINE_BYTES)); text = str_after(text, len)) {
        buf_add_byte(out, (char)(' ' + len));
        for (size_t at = 0; at < len; at += 3) {
            uint32_t bits = 0;

            for (size_t i = at; i < at + 3; i++)
                bits = bits << 8 | (i < len ? (unsigned char)text.bytes[i] : 0);
            for (int shift = 18; shift >= 0; shift -= 6)
                buf_add_byte(out, (char)(bits >> shift & 63 ? ' ' + (bits >> shift & 63) : '`'));
        }
        buf_add_byte(out, '\n');
    }
}

/* U is a character in UTF-8. w has seven bits to a byte, whose eighth says that more follow. */
static bool add_varying(const struct pack_field *field, struct str text, struct buf *out,
                        struct error *err)
{
    double real = number_real(number_read_loosely(text));
    uint8_t bytes[10], *start = bytes + sizeof bytes;
    uint64_t word;

    if (real < 0 || real >= (field->letter == 'U' ? 0x110000 : 0x1p64))
        return error_failed(err, "%c cannot hold %.*s", field->letter, STR_ARG(text));
    if (!integer_bits(text, &word, err))
        return false;
    if (field->letter == 'U') {
        buf_add(out, bytes, (size_t)utf8proc_encode_char((int32_t)word, bytes));
        return true;
    }
    for (uint8_t more = 0; word || !more; word >>= 7, more = 0x80)
        *--start = (word & 0x7f) | more;
    buf_add(out, start, (size_t)(bytes + sizeof bytes - start));
    return true;
}

static void move(const struct pack_field *field, size_t record_start, struct buf *out)
{
    size_t used = out->len - record_start;
    size_t wanted = field->letter == '@'   ? field->length
                    : field->letter == 'x' ? used + field->length
                                           : used - min_size(used, field->length);

    if (wanted > used)
        buf_repeat(out, 0, wanted - used);
    else
        out->len = record_start + wanted;
}

static bool add_field(const struct pack_field *field, struct str text, struct buf *out,
                      struct error *err)
{
    uint64_t word = 0;

    if (field->kind == PACK_VARYING)
        return add_varying(field, text, out, err);
    if (field->letter == 'u') {
        add_uuencoded(text, out);
        return true;
    }
    if (field->kind == PACK_TEXT) {
        add_text(field, text, out);
        return true;
    }
    if (field->kind == PACK_DIGITS) {
        add_digits(field, text, out);
        return true;
    }
    if (field->counts) {
        word = text_length(field + 1, text);
        if (field->length < sizeof word &&
            word >> (8 * field->length - (field->kind == PACK_SIGNED)))
            return error_failed(err, "%c/ cannot count a cell of %zu bytes", field->letter,
                                text.len);
    } else if (field->kind == PACK_FLOAT) {
        double real = number_real(number_read_loosely(text));

        word = field->length == sizeof(float)
                   ? (union real_bits){ .narrow = (float)real }.narrow_bits
                   : (union real_bits){ .wide = real }.wide_bits;
    } else if (!integer_bits(text, &word, err)) {
        return false;
    }
    store(field, word, out);
    return true;
}

bool pack_row(const struct pack_template *template, const struct value *cells, size_t count,
              struct buf *out, struct error *err)
{
    size_t start = out->len, used = 0, used_at_loop = SIZE_MAX;

    for (size_t i = 0; i < template->count; i = i + 1 < template->count ? i + 1 : template->loop) {
        const struct pack_field *field = &template->fields[i];
        struct number_text room;

        if (i == template->loop && (used >= count || used == used_at_loop))
            break;
        used_at_loop = i == template->loop ? used : used_at_loop;
        if (field->kind == PACK_SKIP)
            move(field, start, out);
        else if (!add_field(field, value_text(used < count ? cells[used] : value_nil(), &room), out,
                            err))
            return false;
        used += field->kind != PACK_SKIP && !field->counts;
    }
    return !out->failed || error_memory(err);
}
