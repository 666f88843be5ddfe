/* Functions of text. They count characters of UTF-8, and pass other bytes through. */
#include "base/limits.h"
#include "base/percent.h"
#include "expr/functions/characters.h"
#include "expr/row.h"

static inline bool str_row(struct row *row, struct value *result)
{
    *result = value_part(row_arg(row, 0), row_str(row, 0));
    return true;
}

static inline bool len_row(struct row *row, struct value *result)
{
    struct value v = row_arg(row, 0);
    bool nested = v.kind == VALUE_LIST || v.kind == VALUE_MAP;

    *result = value_int((int64_t)(nested ? json_length(v) : count_characters(value_str(v))));
    return true;
}

static inline struct str first_character(struct str text)
{
    size_t len = text.len > 0;

    while (len < text.len && !starts_character(text.bytes[len]))
        len++;
    return (struct str){ text.bytes, len };
}

static inline struct str last_character(struct str text)
{
    size_t at = text.len - 1;

    while (at && !starts_character(text.bytes[at]))
        at--;
    return str_after(text, at);
}

static inline bool is_trimmed(struct str character, struct str set)
{
    if (set.bytes)
        return text_find(set, character);
    return character.len == 1 ? is_space(character.bytes[0]) : str_equal(character, STR("\u00a0"));
}

static inline bool trim_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0), end;
    struct str set = row->expr->arg_count > 1 ? row_str(row, 1) : (struct str){ 0 };

    while (text.len && is_trimmed(end = first_character(text), set))
        text = str_after(text, end.len);
    while (text.len && is_trimmed(end = last_character(text), set))
        text.len -= end.len;
    *result = value_part(row_arg(row, 0), text);
    return true;
}

/* Take what comes before the next separator. After the last piece, the rest has NULL bytes. */
static ALWAYS_INLINE struct str next_piece(struct str *rest, struct str separator)
{
    const char *found = separator.len ? text_find(*rest, separator) : NULL;
    struct str piece = found           ? str_between(rest->bytes, found)
                       : separator.len ? *rest
                                       : first_character(*rest);

    *rest = piece.len < rest->len ? str_after(*rest, piece.len + separator.len) : (struct str){ 0 };
    return piece;
}

static inline bool split_row(struct row *row, struct value *result)
{
    struct json_builder *builder = row->state;

    json_begin(builder, VALUE_LIST);
    for (struct str rest = row_str(row, 0); rest.bytes;)
        json_add(builder, value_of_text(VALUE_STRING, next_piece(&rest, row_str(row, 1))));
    return json_end(builder, row->eval->batch->arena, result) || error_memory(row->eval->error);
}

static const struct value *split_values(struct eval *eval, const struct expr *expr)
{
    return each_row_building(eval, expr, ROW_TEXTS, split_row);
}

/* One piece, for which no list need be made. */
static inline bool piece_row(struct row *row, struct value *result)
{
    int64_t index = *(const int64_t *)row->state;
    struct str separator = row_str(row, 1);

    if (index < 0)
        for (struct str rest = row_str(row, 0); rest.bytes; index++)
            next_piece(&rest, separator);
    for (struct str rest = row_str(row, 0); rest.bytes && index >= 0; index--) {
        struct str piece = next_piece(&rest, separator);

        if (!index)
            *result = value_part(row_arg(row, 0), piece);
    }
    return true;
}

static const struct value *split_element(struct eval *eval, const struct expr *expr, int64_t index)
{
    return each_row(eval, expr, ROW_TEXTS, piece_row, &index);
}

/* Room for text with each `old` replaced. They are counted only where a guess might be vast. */
static inline size_t replaced_size(struct str text, struct str old, struct str new)
{
    size_t growth = new.len - min_size(old.len, new.len), size = text.len;

    if (LIKELY(text.len * growth < 4096))
        return size + text.len * growth;
    while (next_piece(&text, old), text.bytes)
        size += growth;
    return size;
}

static inline char *replace_byte(char *to, struct str text, char old, char new)
{
    for (size_t at = 0; at < text.len; at += LANES) {
        lanes bytes = lanes_load(text.bytes + at);

        bytes ^= lanes_equal(bytes, old) & (uint8_t)(old ^ new);
        memcpy(to + at, &bytes, sizeof bytes);
    }
    return to + text.len;
}

static inline char *replace_text(char *to, struct str rest, struct str old, struct str new)
{
    for (const char *found; (found = text_find(rest, old));) {
        to = copy_padded(to, rest.bytes, (size_t)(found - rest.bytes));
        to = copy_padded(to, new.bytes, new.len);
        rest = str_between(found + old.len, rest.bytes + rest.len);
    }
    return copy_padded(to, rest.bytes, rest.len);
}

static inline bool replace_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0), old = row_str(row, 1), new = row_str(row, 2);

    *result = value_part(row_arg(row, 0), text);
    if (!old.len || !text_find(text, old))
        return true;
    if (!row_reserve(row, replaced_size(text, old, new)))
        return false;

    char *to = old.len == 1 && new.len == 1 ? replace_byte(row->next, text, *old.bytes, *new.bytes)
                                            : replace_text(row->next, text, old, new);

    *result = value_part(*result, value_str(row_written(row, to)));
    if (str_equal(new, STR(".")))
        result->flags = 0; /* the user has changed the decimal mark */
    return true;
}

static inline bool contains_row(struct row *row, struct value *result)
{
    struct value within = row_arg(row, 0);
    struct str needle = row_str(row, 1);

    if (within.kind == VALUE_LIST || within.kind == VALUE_MAP)
        return row_has_member(row, 1, within, result);
    *result = value_bool(!needle.len || text_find(value_str(within), needle));
    return true;
}

static inline bool is_plain_text(struct value v)
{
    return (v.kind == VALUE_STRING || v.kind == VALUE_CELL) && !value_is_nil(v);
}

/* Search a run of texts that follow one another in memory, as those of a page do, as one text. */
static size_t search_run(const struct simd *simd, const struct value *texts, size_t count,
                         struct str needle, uint8_t *truths)
{
    enum { GAP_MAX = 8, RUN_LEAST = 4 };
    const char *end = texts->bytes + texts->len;
    size_t run = 1;

    for (; run < count && is_plain_text(texts[run]) &&
           (uintptr_t)texts[run].bytes - (uintptr_t)end <= GAP_MAX;
         run++)
        end = texts[run].bytes + texts[run].len;
    if (run < RUN_LEAST) {
        *truths = text_find(value_str(*texts), needle) != NULL;
        return 1;
    }
    memset(truths, TRUTH_FALSE, run);
    for (size_t i = 0; i < run; i++) {
        const char *found = simd->find(str_between(texts[i].bytes, end), needle);

        if (!found)
            break;
        while (texts[i].bytes + texts[i].len <= found)
            i++;
        truths[i] = text_find(value_str(texts[i]), needle) != NULL; /* it may span two texts */
    }
    return run;
}

static const uint8_t *contains_truths(struct eval *eval, const struct expr *expr)
{
    struct str needle;

    if (!expr_is_string(expr->args[1], &needle) || !needle.len)
        return truths_of_values(eval, expr, each_row(eval, expr, ROW_TEXTS, contains_row, NULL));

    const struct value *texts = expr_texts(eval, expr->args[0]);
    uint8_t *truths = texts ? EVAL_COLUMN(eval, uint8_t) : NULL;

    for (size_t i = 0, count = eval->batch->count; truths && i < count;) {
        struct value text = texts[i];

        if (is_plain_text(text))
            i += search_run(eval->batch->simd, texts + i, count - i, needle, truths + i);
        else if (text.kind == VALUE_LIST || text.kind == VALUE_MAP)
            return truths_of_values(eval, expr,
                                    each_row(eval, expr, ROW_TEXTS, contains_row, NULL));
        else
            truths[i++] =
                value_is_nil(text) ? TRUTH_NIL : text_find(value_str(text), needle) != NULL;
    }
    return truths;
}

enum affix { PREFIX, SUFFIX };

static inline bool affix_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);
    struct value affix = row_arg(row, 1);
    size_t len = min_size(text.len, affix.len);
    size_t start = row->expr->function->variant == SUFFIX ? text.len - len : 0;

    *result = value_bool(texts_equal(value_cell((struct str){ text.bytes + start, len }), affix));
    return true;
}

static inline bool substr_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);
    struct number start, count = { NUMBER_INT, .integer = INT64_MAX };

    if (!row_integer(row, 1, &start) || (row->expr->arg_count > 2 && !row_integer(row, 2, &count)))
        return false;
    if (!start.kind || !count.kind)
        return true;
    if (start.integer < 0)
        start.integer += (int64_t)count_characters(text);
    if (start.integer > 0)
        text = str_after(text, first_characters(text, (uint64_t)start.integer).len);
    if (count.integer < (int64_t)text.len)
        text = first_characters(text, count.integer > 0 ? (uint64_t)count.integer : 0);
    *result = value_part(row_arg(row, 0), text);
    return true;
}

/* The decimal mark on which the meaning of a value's text depends, or 0. */
static inline unsigned mark_in_use(struct value v)
{
    if (v.flags & VALUE_DECIMAL_COMMA)
        return memchr(v.bytes, '.', v.len) || memchr(v.bytes, ',', v.len) ? VALUE_DECIMAL_COMMA : 0;
    return v.flags & VALUE_DECIMAL_POINT && memchr(v.bytes, ',', v.len) ? VALUE_DECIMAL_POINT : 0;
}

static inline bool concat_row(struct row *row, struct value *result)
{
    size_t count = row->expr->arg_count, size = 0;

    for (size_t i = 0; i < count; i++)
        size += row_arg(row, i).len + NUMBER_TEXT_MAX;
    if (!row_reserve(row, size))
        return false;

    char *to = row->next;
    unsigned mark = 0;

    for (size_t i = 0; i < count; i++) {
        struct value part = row_arg(row, i);

        if (value_is_nil(part))
            continue;
        to = value_print(to, part);
        mark |= mark_in_use(part);
    }
    *result = row_written(row, to);
    result->flags = mark == VALUE_DECIMAL_MARK ? 0 : mark;
    return true;
}

ROW_FUNCTION(str, ROW_TEXTS)
ROW_FUNCTION(len, ROW_TEXTS)
ROW_FUNCTION(trim, ROW_TEXTS)
ROW_FUNCTION(replace, ROW_TEXTS)
ROW_FUNCTION(affix, ROW_TEXTS)
ROW_FUNCTION(substr, ROW_TEXTS)
ROW_FUNCTION(concat, ROW_NILS)

static inline bool pad_row(struct row *row, struct value *result)
{
    static const char space[PADDING + 1] = " ";
    struct str text = row_str(row, 0);
    struct str filler = row->expr->arg_count > 2 ? row_str(row, 2) : (struct str){ space, 1 };
    struct number n;

    if (!row_integer(row, 1, &n))
        return false;
    if (!n.kind)
        return true;
    if (count_characters(filler) != 1)
        return row_reject(row, 2, "which is not one character");

    size_t width = n.integer < 0 ? -(size_t)n.integer : (size_t)n.integer;
    size_t lacking =
        min_size(width - min_size(width, count_characters(text)), LIMIT_RECORD_BYTES + 1);

    if (!row_reserve(row, text.len + lacking * filler.len))
        return false;

    char *to = n.integer < 0 ? copy_padded(row->next, text.bytes, text.len) : row->next;

    while (lacking--)
        to = copy_padded(to, filler.bytes, filler.len);
    *result = row_written(row, n.integer < 0 ? to : copy_padded(to, text.bytes, text.len));
    return true;
}

static inline bool url_decode_row(struct row *row, struct value *result)
{
    *result =
        value_of_text(VALUE_STRING, percent_decode(row->eval->batch->arena, row_str(row, 0), ""));
    return result->bytes || error_memory(row->eval->error);
}

ROW_FUNCTION(pad, ROW_TEXTS)
ROW_FUNCTION(url_decode, ROW_TEXTS)

const struct function text_functions[] = {
    { { "str",
        "str(x)",
        "x as text, which compares as text. A list or a map is converted to JSON.",
        { { "i[007 7] | select A == B, str(A) == B", "true\tfalse\n" } },
        1,
        1 },
      .values = str_values,
      .gives_text = true },
    { { "len",
        "len(x)",
        "The number of characters in text, or of members in a list or a map.",
        { { "i[Málaga] | select len(A), len([A, A])", "6\t2\n" } },
        1,
        1 },
      .values = len_values },
    { { "trim",
        "trim(s, [characters])",
        "s with white space, or the given characters, removed from both ends.",
        { { "n1 | select trim(\" tea \"), trim(\"<b>\", \"<>\")", "tea\tb\n" } },
        1,
        2 },
      .values = trim_values },
    { { "split",
        "split(s, separator)",
        "The list of the pieces between separators. The separator is literal text. An empty "
        "separator splits s into characters.",
        { { "i[a.b.c] | select split(A, \".\"), split(A, \".\")[-1]",
            "[\"a\",\"b\",\"c\"]\tc\n" } },
        2,
        2 },
      .values = split_values,
      .element = split_element },
    { { "replace",
        "replace(s, old, new)",
        "s with every occurrence of the literal text old replaced by new.",
        { { "i[a.b.c] | select replace(A, \".\", \"::\")", "a::b::c\n" } },
        3,
        3 },
      .values = replace_values },
    { { "contains",
        "contains(s, part)",
        "Whether text contains a substring. It also finds an element of a list, or a key of a map.",
        { { "i[steam] i[salt] | where contains(A, \"tea\")", "steam\n" } },
        2,
        2 },
      .truths = contains_truths },
    { { "starts_with",
        "starts_with(s, prefix)",
        "Whether s starts with the given text.",
        { { "i[tea] i[steam] | where starts_with(A, \"tea\")", "tea\n" } },
        2,
        2 },
      .values = affix_values,
      .variant = PREFIX },
    { { "ends_with",
        "ends_with(s, suffix)",
        "Whether s ends with the given text.",
        { { "i[tea] i[steam] | where ends_with(A, \"am\")", "steam\n" } },
        2,
        2 },
      .values = affix_values,
      .variant = SUFFIX },
    { { "substr",
        "substr(s, start, [n])",
        "n characters of s, or the rest of s if n is omitted. start counts from 0, or from the end "
        "if it is negative.",
        { { "i[Málaga] | select substr(A, 1, 3), substr(A, -2)", "ála\tga\n" } },
        2,
        3 },
      .values = substr_values },
    { { "concat",
        "concat(x, …)",
        "The values concatenated as text. nil counts as empty.",
        { { "i[tea 7] | select concat(A, \"-\", C, B + 1)", "tea-8\n" } },
        1,
        ARGUMENTS_ANY },
      .values = concat_values },
    { { "pad",
        "pad(s, n, [with])",
        "s padded to n characters, with spaces or another character. The padding goes on the left, "
        "or on the right if n is negative. Longer text is not truncated.",
        { { "i[42] | select pad(A, 5, \"0\"), pad(A, -4, \".\")", "00042\t42..\n" } },
        2,
        3 },
      .values = pad_values },
    { { "url_decode",
        "url_decode(s)",
        "s with each %XX escape decoded. + is unchanged: for a query string, first use replace(s, "
        "\"+\", \" \").",
        { { "n1 | select url_decode(\"caf%C3%A9%20noir\")", "café noir\n" } },
        1,
        1 },
      .values = url_decode_values },
    { .signature.name = NULL },
};
