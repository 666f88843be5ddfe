/* lower, upper, snake and title. Bytes that are not UTF-8 pass through. */
#include "base/simd/lanes.h"
#include "expr/row.h"

#include <utf8proc.h>

/* Flip the case of the 26 letters from `first`. False, with nonsense written, beyond ASCII. */
static inline bool recase_ascii(char *to, struct str text, char first)
{
    for (size_t at = 0; at < text.len; at += LANES) {
        lanes bytes = lanes_load(text.bytes + at);

        if (lanes_bits_before(bytes, text.len - at))
            return false;
        bytes ^= lanes_within(bytes, (uint8_t)first, (uint8_t)(first + 25)) & 0x20;
        memcpy(to + at, &bytes, sizeof bytes);
    }
    return true;
}

enum { RECASED_BITS = 10 };

/* A character that has been met, and what it became. A text has few, so most are here. */
struct recased {
    uint32_t key; /* its bytes, plus 1 */
    uint8_t bytes[4];
    uint32_t len;
};

/* False where text does not start with a character. */
static bool recase_character(struct recased *entry, struct str text, char first)
{
    utf8proc_int32_t point;

    if (utf8proc_iterate((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.len, &point) <= 0)
        return false;
    if (point == 0xdf && first == 'a') { /* ß, whose capital is two letters */
        memcpy(entry->bytes, "SS", 2);
        entry->len = 2;
        return true;
    }
    point = first == 'A' ? utf8proc_tolower(point) : utf8proc_toupper(point);
    entry->len = (uint32_t)utf8proc_encode_char(point, entry->bytes);
    return true;
}

static char *recase_utf8(char *to, struct str text, char first, struct recased *known)
{
    while (text.len) {
        uint32_t word = (uint32_t)load_u64(text.bytes);
        size_t len = 1 + (0xe5000000 >> (word >> 3 & 30) & 3); /* two bits for each high nibble */
        uint32_t key = (word & UINT32_MAX >> (32 - 8 * len)) + 1;
        struct recased *entry = &known[key * 0x9e3779b1 >> (32 - RECASED_BITS)];

        if (UNLIKELY(entry->key != key || !key || len > text.len) &&
            !recase_character(entry, text, first)) {
            *to++ = text.bytes[0];
            text = str_after(text, 1);
            continue;
        }
        entry->key = key;
        memcpy(to, entry->bytes, sizeof entry->bytes);
        to += entry->len;
        text = str_after(text, len);
    }
    return to;
}

/* The variant is the first of the letters to change. */
static inline bool recase_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);
    char first = (char)row->expr->function->variant;

    if (!row_reserve(row, text.len + text.len / 2)) /* a letter of two bytes may come to three */
        return false;

    char *end = recase_ascii(row->next, text, first)
                    ? row->next + text.len
                    : recase_utf8(row->next, text, first, row->state);

    *result = value_part(row_arg(row, 0), value_str(row_written(row, end)));
    return true;
}

static const struct value *recase_values(struct eval *eval, const struct expr *expr)
{
    struct recased known[1 << RECASED_BITS] = { 0 };

    return each_row(eval, expr, ROW_TEXTS, recase_row, known);
}

enum letter { NO_LETTER, SMALL, CAPITAL, DIGIT };

/* The kind of the first character, if any. A byte that is not UTF-8 counts as a small letter. */
static enum letter read_letter(struct str text, utf8proc_int32_t *point, size_t *len)
{
    utf8proc_ssize_t read =
        utf8proc_iterate((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.len, point);

    *len = read > 0 ? (size_t)read : 1;
    if (read <= 0)
        return text.len ? SMALL : NO_LETTER;

    utf8proc_category_t category = utf8proc_category(*point);

    if (category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT)
        return CAPITAL;
    if (category >= UTF8PROC_CATEGORY_LL && category <= UTF8PROC_CATEGORY_ME)
        return SMALL;
    return category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO ? DIGIT : NO_LETTER;
}

/* A word starts at the P of unitPrice, and at the S of HTTPServer. */
static bool starts_word(enum letter before, enum letter letter, struct str after)
{
    utf8proc_int32_t point;
    size_t len;

    if (before == NO_LETTER || letter != CAPITAL)
        return before == NO_LETTER;
    return before != CAPITAL || read_letter(after, &point, &len) == SMALL;
}

static bool snake_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);

    if (!row_reserve(row, 2 * text.len))
        return false;

    char *to = row->next;

    for (enum letter before = NO_LETTER, letter; text.len; before = letter) {
        const char *start = text.bytes;
        utf8proc_int32_t point;
        size_t len;

        letter = read_letter(text, &point, &len);
        text = str_after(text, len);
        if (letter == NO_LETTER)
            continue;
        if (to > row->next && starts_word(before, letter, text))
            *to++ = '_';
        if (letter == CAPITAL)
            to += utf8proc_encode_char(utf8proc_tolower(point), (uint8_t *)to);
        else
            to = mempcpy(to, start, len);
    }
    *result = row_written(row, to);
    return true;
}

static bool title_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);

    if (!row_reserve(row, 2 * text.len))
        return false;

    char *to = row->next;

    for (bool within = false; text.len;) {
        utf8proc_int32_t point;
        size_t len;
        enum letter letter = read_letter(text, &point, &len);

        if (point < 0)
            *to++ = text.bytes[0];
        else
            to += utf8proc_encode_char((within ? utf8proc_tolower : utf8proc_totitle)(point),
                                       (uint8_t *)to);
        if (point != '\'' && point != 0x2019) /* an apostrophe neither starts nor ends a word */
            within = letter != NO_LETTER;
        text = str_after(text, len);
    }
    *result = row_written(row, to);
    return true;
}

ROW_FUNCTION(snake, ROW_TEXTS)
ROW_FUNCTION(title, ROW_TEXTS)

const struct function letter_case_functions[] = {
    { { "lower", "lower(s)", "s in lower case.", { { "i[ÅS] | select lower(A)", "ås\n" } }, 1, 1 },
      .values = recase_values,
      .variant = 'A' },
    { { "upper",
        "upper(s)",
        "s in upper case.",
        { { "i[tea] | select upper(A)", "TEA\n" } },
        1,
        1 },
      .values = recase_values,
      .variant = 'a' },
    { { "snake",
        "snake(s)",
        "s in snake case: lower-case words joined by _. Words are split at characters other than "
        "letters and digits, and before a capital that starts a word.",
        { { "i[unitPrice] i['Order ID'] | select snake(A)", "unit_price\norder_id\n" } },
        1,
        1 },
      .values = snake_values },
    { { "title",
        "title(s)",
        "s with a capital at the start of each word, and the rest in lower case.",
        { { "i['green TEA'] | select title(A)", "Green Tea\n" } },
        1,
        1 },
      .values = title_values },
    { .signature.name = NULL },
};
