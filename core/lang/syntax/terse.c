/* The pieces that ni's operators are spelled with. */
#include "base/limits.h"
#include "lang/syntax/internal.h"

#include <ctype.h>
#include <stdlib.h>

static bool too_large(struct parser *parser)
{
    return error_spell(parser->error, parser_here(parser), "the number is too large");
}

bool parser_at_count(const struct parser *parser)
{
    const char *at = parser_rest(parser).bytes;

    return is_digit(at[0]) || ((at[0] == 'E' || at[0] == 'B') && is_digit(at[1])) ||
           (at[0] == 'x' && isxdigit((unsigned char)at[1])) ||
           (at[0] == '=' && (is_digit(at[1]) || at[1] == '('));
}

/* Sets *overflowed where the number passes 63 bits. */
static uint64_t read_digits(const char **at, unsigned base, bool *overflowed)
{
    uint64_t n = 0;

    for (;; (*at)++) {
        char c = **at;

        if (c == '_' && is_digit((*at)[1]))
            continue;
        if (!(base == 16 ? isxdigit((unsigned char)c) : is_digit(c)))
            return n;
        *overflowed |= n > INT64_MAX / base;
        n = n * base + (uint64_t)(is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    }
}

/* 1.3E5, or = and arithmetic. Any fraction is dropped. */
static bool parse_computed_count(struct parser *parser, uint64_t *count)
{
    struct span at = parser_here(parser);
    double real = 0;

    if (!parse_real(parser, &real))
        return false;
    if (!(real >= 0 && real < 0x1p63))
        return error_spell(parser->error, at, "%g cannot be a count", real);
    *count = (uint64_t)real;
    return true;
}

static bool has_point_and_power(const char *at)
{
    size_t whole = strspn(at, "0123456789");
    size_t end = whole && at[whole] == '.' ? whole + 1 + strspn(at + whole + 1, "0123456789") : 0;

    return end && (at[end] | 0x20) == 'e' && is_digit(at[end + 1]);
}

bool parse_count(struct parser *parser, uint64_t *count)
{
    const char *start = parser_rest(parser).bytes, *at = start;
    bool overflowed = false, hex = *at == 'x';

    if (!parser_at_count(parser))
        return parser_expected(parser, "a whole number");
    if (*at == '=' || has_point_and_power(at))
        return parse_computed_count(parser, count);
    at += hex;
    *count = hex || is_digit(*at) ? read_digits(&at, hex ? 16 : 10, &overflowed) : 1;
    if (((*at | 0x20) == 'e' || (*at == 'B' && at == start)) && is_digit(at[1])) {
        uint64_t base = *at++ == 'B' ? 2 : 10;

        for (uint64_t n = read_digits(&at, 10, &overflowed); n && *count && !overflowed; n--)
            overflowed = __builtin_mul_overflow(*count, base, count);
    }
    if (overflowed || *count > INT64_MAX)
        return too_large(parser);
    parser_skip(parser, (size_t)(at - start));
    return true;
}

bool parse_positive_count(struct parser *parser, uint64_t *count)
{
    struct span at = parser_here(parser);

    return parse_count(parser, count) &&
           (*count || error_spell(parser->error, at, "expected a number above 0"));
}

bool parse_size(struct parser *parser, uint64_t *bytes)
{
    struct str rest = parser_rest(parser), size = { rest.bytes, strspn(rest.bytes, "0123456789.") };

    if (size.len < rest.len && strchr("KMGTP", rest.bytes[size.len]))
        size.len += rest.bytes[size.len + 1] == 'B' ? 2 : 1;
    if (!number_read_size(size, bytes) || !*bytes)
        return parser_expected(parser, "a size, such as 512, 64K or 2G");
    parser_skip(parser, size.len);
    return true;
}

bool parse_copies(struct parser *parser, uint64_t *count)
{
    struct span at = parser_here(parser);

    return parse_positive_count(parser, count) &&
           (*count <= LIMIT_THREADS ||
            error_spell(parser->error, at, "past the limit of %d at once", LIMIT_THREADS));
}

bool parser_at_real(const struct parser *parser)
{
    const char *at = parser_rest(parser).bytes;

    at += *at == '-';
    return is_digit(at[*at == '.']) || parser_at_count(parser);
}

bool parse_real(struct parser *parser, double *real)
{
    size_t used;
    struct number n = number_read_prefix(parser_rest(parser), &used);
    uint64_t count;

    if (parser_take(parser, "="))
        return parse_arithmetic(parser, real);
    if (n.kind == NUMBER_REAL || (n.kind == NUMBER_INT && n.integer < 0)) {
        *real = number_real(n);
        parser_skip(parser, used);
        return true;
    }
    if (!parser_at_count(parser))
        return parser_expected(parser, "a number");
    if (!parse_count(parser, &count))
        return false;
    *real = (double)count;
    return true;
}

static bool starts_column(const char *at)
{
    at += at[0] == ',' && at[1] == '#';
    return (at[0] >= 'A' && at[0] <= 'Z') || (at[0] == '#' && is_digit(at[1]));
}

bool parser_at_column(const struct parser *parser)
{
    return starts_column(parser_rest(parser).bytes);
}

static bool too_many_columns(struct parser *parser)
{
    return error_spell(parser->error, parser_here(parser), "past the limit of %d columns",
                       LIMIT_COLUMNS);
}

bool parse_column(struct parser *parser, uint32_t *column)
{
    if (!parser_at_column(parser))
        return parser_expected(parser, "a column: A to Z, or #N from 0");
    if (!parser_take(parser, ",#") && !parser_take(parser, "#")) {
        *column = (uint32_t)(parser_rest(parser).bytes[0] - 'A');
        parser_skip(parser, 1);
        return true;
    }

    char *end;
    unsigned long n = strtoul(parser_rest(parser).bytes, &end, 10);

    if (n >= LIMIT_COLUMNS)
        return too_many_columns(parser);
    *column = (uint32_t)n;
    parser_skip(parser, (size_t)(end - parser_rest(parser).bytes));
    return true;
}

static bool add_column(struct parser *parser, struct columns *columns, uint32_t column)
{
    if (columns->count == LIMIT_COLUMNS)
        return too_many_columns(parser);
    columns->items = arena_grow(parser->arena, columns->items, columns->count, sizeof column);
    if (!columns->items)
        return error_memory(parser->error);
    columns->items[columns->count++] = column;
    if (column != COLUMNS_REST && column > columns->highest)
        columns->highest = column;
    return true;
}

static bool parse_range(struct parser *parser, struct columns *columns)
{
    struct span at = parser_here(parser);
    uint32_t first = 0, last;

    if (!parse_column(parser, &first))
        return false;
    last = first;
    if (parser_rest(parser).bytes[0] == '-' && starts_column(parser_rest(parser).bytes + 1)) {
        parser_skip(parser, 1);
        if (!parse_column(parser, &last))
            return false;
    }
    if (last < first)
        return error_spell(parser->error, at, "a range of columns must be ascending");
    for (uint32_t column = first; column <= last; column++)
        if (!add_column(parser, columns, column))
            return false;
    return true;
}

bool parse_columns(struct parser *parser, bool or_first, struct columns *columns)
{
    *columns = (struct columns){ 0 };
    for (bool ok = true; ok;) {
        if (parser_at_column(parser))
            ok = parse_range(parser, columns);
        else if (columns->count &&
                 !is_digit(parser_rest(parser).bytes[!!parser_rest(parser).len]) &&
                 parser_take(parser, "."))
            ok = add_column(parser, columns, COLUMNS_REST);
        else
            return columns->count || !or_first || add_column(parser, columns, 0);
    }
    return false;
}

bool parse_bytes(struct parser *parser, size_t count, struct word *word)
{
    const struct word *whole = &parser->word;
    size_t from = parser->used;

    word->text = arena_str(parser->arena, (struct str){ parser_rest(parser).bytes, count });
    word->offsets = whole->offsets ? whole->offsets + from : &parser->within.start;
    word->at = !whole->offsets || count == whole->text.len ? whole->at
                                                           : word_span(whole, from, from + count);
    parser_skip(parser, count);
    return word->text.bytes ? parser_substitute(parser, word) : error_memory(parser->error);
}

bool parse_text(struct parser *parser, struct word *text)
{
    return parse_bytes(parser, strcspn(parser_rest(parser).bytes, "[]"), text);
}

/* How many ] at the end of some code close nothing in it. Quoted and escaped ones do not count. */
static size_t spare_brackets(const char *code)
{
    size_t open = 0, spare = 0;

    for (const char *at = code; *at; at++) {
        const char *end = at + 1;

        spare = *at == ']' && !open ? spare + 1 : 0;
        open += (*at == '[') - (*at == ']' && open);
        if (*at == '\\' && *end) {
            at++;
        } else if (*at == '"' || *at == '\'') {
            while (*end && *end != *at)
                end += *end == '\\' && end[1] ? 2 : 1;
            at = *end ? end : at;
        }
    }
    return spare;
}

bool parse_code(struct parser *parser, struct word *code)
{
    struct str rest = parser_rest(parser);

    return parse_bytes(parser, rest.len - min_size(spare_brackets(rest.bytes), parser->depth),
                       code);
}

bool parse_regex(struct parser *parser, struct word *pattern)
{
    struct str rest = parser_rest(parser);
    size_t end = 0;

    while (end < rest.len && rest.bytes[end] != '/')
        end += rest.bytes[end] == '\\' ? 2 : 1;
    if (end >= rest.len)
        return parser_expected(parser, "a / to end the regular expression");
    if (!parse_bytes(parser, end, pattern))
        return false;
    parser_skip(parser, 1);

    struct regex *regex = regex_compile(pattern->text, REGEX_BYTES, pattern->at, parser->error);
    bool valid = regex;

    regex_free(regex);
    return valid;
}

/* How much of this word is the list's, if it ends the list; else SIZE_MAX. */
static size_t list_end(const struct parser *parser, bool spaced)
{
    struct str rest = parser_rest(parser);
    size_t len = rest.len;

    while (len && rest.bytes[len - 1] == ']')
        len--;
    return len == rest.len || (spaced && len) ? SIZE_MAX : len;
}

bool parse_word_list(struct parser *parser, const struct word **words, size_t *count)
{
    struct span opening = parser_here(parser);
    struct word *list = NULL;

    *count = 0;
    if (!parser_take(parser, "["))
        return parser_expected(parser, "[");

    bool spaced = !parser_rest(parser).len;

    parser->depth++;
    parser->in_list = true;
    for (size_t end = SIZE_MAX; end == SIZE_MAX;) {
        if ((*count || spaced) && !parser_advance(parser))
            return false;
        if (!parser->word.text.bytes) {
            parser->unfinished = true;
            return error_spell(parser->error, opening, "this [ is never closed");
        }
        if (!(end = list_end(parser, spaced)))
            break;
        if (!(list = arena_grow(parser->arena, list, *count, sizeof *list)))
            return error_memory(parser->error);
        if (!parse_bytes(parser, min_size(end, parser_rest(parser).len), &list[(*count)++]))
            return false;
    }
    parser->depth--;
    parser->in_list = false;
    parser_skip(parser, 1);
    *words = list;
    return true;
}
