#include "expr/lex.h"

#include "base/calendar/calendar.h"

#include <utf8proc.h>

static bool is_quote(char c)
{
    return c == '"' || c == '\'' || c == '`';
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static size_t skip_while(struct str text, size_t at, bool (*test)(char))
{
    while (at < text.len && test(text.bytes[at]))
        at++;
    return at;
}

static char byte_at(struct str text, size_t at)
{
    return at < text.len ? text.bytes[at] : '\0';
}

/* The length of the quoted text at the start, or 0 if it is not closed. */
static size_t quoted_length(struct str text)
{
    char quote = text.bytes[0];

    for (size_t at = 1; at < text.len; at++) {
        bool escape = quote == '`' ? text.bytes[at] == '`' && byte_at(text, at + 1) == '`'
                                   : text.bytes[at] == '\\';

        if (escape)
            at++;
        else if (text.bytes[at] == quote)
            return at + 1;
    }
    return 0;
}

static bool in_pointer(char c)
{
    return !is_space(c) && !is_one_of(c, ",:()[]{}=<>!+*%\"'`");
}

static bool in_date(char c)
{
    return is_digit(c) || is_one_of(c, "-:.TZ");
}

/* 2024-01-05 and 2024-01 would be sums, but nobody means them so. */
static bool starts_with_date(struct str text)
{
    if (skip_while(text, 0, is_digit) != 4 || byte_at(text, 4) != '-')
        return false;

    size_t month = skip_while(text, 5, is_digit);

    if (month != 6 && month != 7)
        return false;
    return (month == 7 && text.bytes[5] == '0') ||
           (byte_at(text, month) == '-' && is_digit(byte_at(text, month + 1)));
}

static size_t number_length(struct str text)
{
    size_t at = skip_while(text, 0, is_digit);

    if (byte_at(text, at) == '.' && is_digit(byte_at(text, at + 1)))
        at = skip_while(text, at + 1, is_digit);
    if ((byte_at(text, at) | 0x20) == 'e') {
        size_t digits = at + 1 + is_one_of(byte_at(text, at + 1), "+-");

        if (is_digit(byte_at(text, digits)))
            at = skip_while(text, digits, is_digit);
    }
    return at;
}

static int span_unit(char letter)
{
    static const char letters[] = "smhdw";
    static const int seconds[] = { 1, 60, 3600, DAY, WEEK };

    return is_one_of(letter, letters) ? seconds[strchr(letters, letter) - letters] : 0;
}

bool token_is_span(struct str token, double *seconds)
{
    struct number count = number_read((struct str){ token.bytes, token.len - 1 });
    int unit = span_unit(token.bytes[token.len - 1]);

    if (count.kind && unit)
        *seconds = number_real(count) * unit;
    return count.kind && unit;
}

static bool follows_operand(const struct lexer *lexer)
{
    if (lexer->kind == TOKEN_SYMBOL)
        return is_one_of(lexer->token.bytes[0], ")]}");
    if (lexer->kind == TOKEN_NAME)
        return !str_in_list(lexer->token, "and or not in");
    return lexer->kind != TOKEN_END;
}

/* The kind of the token that text starts with, after the lexer's own. */
static enum token_kind scan(const struct lexer *lexer, struct str text, size_t *len)
{
    char first = text.bytes[0], second = byte_at(text, 1);
    bool operand = !follows_operand(lexer), member = lexer_at(lexer, ".");

    if (is_quote(first)) {
        size_t closed = quoted_length(text);

        *len = closed ? closed : text.len;
        return !closed ? TOKEN_UNCLOSED : first == '`' ? TOKEN_QUOTED : TOKEN_STRING;
    }
    if (starts_with_date(text)) {
        *len = skip_while(text, 0, in_date);
        return TOKEN_DATE;
    }
    if (!member && (is_digit(first) || (operand && first == '.' && is_digit(second)))) {
        *len = number_length(text);
        if (!is_word_byte(byte_at(text, *len)))
            return TOKEN_NUMBER;
        if (span_unit(text.bytes[*len]) && !is_word_byte(byte_at(text, *len + 1))) {
            ++*len;
            return TOKEN_NAME;
        }
    }
    if (is_word_byte(first) || (is_one_of(first, "@$") && is_word_byte(second))) {
        *len = skip_while(text, 1, is_word_byte);
        return first == '$' && skip_while(text, 1, is_digit) == *len ? TOKEN_POSITION : TOKEN_NAME;
    }
    if (operand && first == '/' && second && in_pointer(second)) {
        *len = skip_while(text, 1, in_pointer);
        return TOKEN_POINTER;
    }
    *len = 1 + (second &&
                str_in_list((struct str){ text.bytes, 2 }, "** // == != <= >= =~ && || <> !~"));
    return TOKEN_SYMBOL;
}

static bool in_line(char c)
{
    return c != '\n';
}

/* After a blank, # starts a comment. */
static struct str skip_blanks(struct str text)
{
    size_t at = skip_while(text, 0, is_space);

    while (at && byte_at(text, at) == '#')
        at = skip_while(text, skip_while(text, at, in_line), is_space);
    return str_after(text, at);
}

void lexer_advance(struct lexer *lexer)
{
    struct str text = skip_blanks(lexer->rest);
    size_t len = 0;

    lexer->reached = lexer->rest.bytes;
    lexer->kind = text.len ? scan(lexer, text, &len) : TOKEN_END;
    lexer->token = (struct str){ text.bytes, len };
    lexer->rest = str_after(text, len);
}

struct lexer lexer_start(struct str text)
{
    struct lexer lexer = { .rest = text };

    lexer_advance(&lexer);
    return lexer;
}

bool lexer_at(const struct lexer *lexer, const char *text)
{
    return (lexer->kind == TOKEN_SYMBOL || lexer->kind == TOKEN_NAME) && str_is(lexer->token, text);
}

bool lexer_take(struct lexer *lexer, const char *text)
{
    if (!lexer_at(lexer, text))
        return false;
    lexer_advance(lexer);
    return true;
}

bool expr_has_pointer(struct str text)
{
    struct lexer lexer = lexer_start(text);

    while (lexer.kind != TOKEN_END && lexer.kind != TOKEN_POINTER)
        lexer_advance(&lexer);
    return lexer.kind == TOKEN_POINTER;
}

/* The character that four hex digits name, or -1. */
static int32_t read_code_point(struct str text)
{
    int32_t point = 0;

    for (size_t i = 0; i < 4; i++) {
        char c = byte_at(text, i);

        if (!is_digit(c) && !is_one_of(c, "abcdefABCDEF"))
            return -1;
        point = point * 16 + (is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    }
    return utf8proc_codepoint_valid(point) ? point : -1;
}

/* A backslash that starts no escape stays, so that a pattern such as "\d+" needs only one. */
struct str token_unquote(struct arena *arena, struct str token)
{
    static const char escapes[] = "ntr\\\"'", meanings[] = "\n\t\r\\\"'";
    struct str text = { token.bytes + 1, token.len - 2 };
    char *start = arena_alloc(arena, token.len), *to = start;
    bool name = token.bytes[0] == '`';

    if (!start)
        return (struct str){ NULL, 0 };
    for (size_t at = 0; at < text.len; at++) {
        char c = text.bytes[at], next = byte_at(text, at + 1);
        bool escape = !name && c == '\\';
        int32_t point = escape && next == 'u' ? read_code_point(str_after(text, at + 2)) : -1;

        if (point >= 0) {
            to += utf8proc_encode_char(point, (utf8proc_uint8_t *)to);
            at += 5;
        } else if (escape && is_one_of(next, escapes)) {
            *to++ = meanings[strchr(escapes, next) - escapes];
            at++;
        } else {
            *to++ = c;
            at += name && c == '`';
        }
    }
    *to = '\0';
    return str_between(start, to);
}

static bool is_lone_equals(struct str text, size_t at)
{
    return !is_one_of(byte_at(text, at + 1), "=~") &&
           !(at && is_one_of(text.bytes[at - 1], "=!<>"));
}

size_t find_outer(struct str text, char separator)
{
    size_t depth = 0;

    for (size_t at = 0; at < text.len; at++) {
        char c = text.bytes[at];
        bool apostrophe = c == '\'' && at && is_word_byte(text.bytes[at - 1]);

        if (is_quote(c) && !apostrophe)
            at += max_size(quoted_length(str_after(text, at)), 1) - 1;
        else if (is_one_of(c, "([{"))
            depth++;
        else if (is_one_of(c, ")]}"))
            depth -= depth > 0;
        else if (c == separator && !depth && (c != '=' || is_lone_equals(text, at)))
            return at;
    }
    return text.len;
}
