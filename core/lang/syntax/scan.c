#include "lang/syntax/scan.h"

struct str identifier_at(struct str text, size_t at)
{
    size_t end = at;

    while (end < text.len && is_word_byte(text.bytes[end]))
        end++;
    return (struct str){ text.bytes + at, end - at };
}

bool is_identifier(struct str text)
{
    return text.len && !is_digit(text.bytes[0]) && identifier_at(text, 0).len == text.len;
}

struct str word_at(struct str text, size_t at)
{
    size_t end = at;

    while (end < text.len && !is_space(text.bytes[end]))
        end++;
    return (struct str){ text.bytes + at, end - at };
}

size_t line_end(struct str text, size_t at)
{
    const char *end = memchr(text.bytes + at, '\n', text.len - at);

    return end ? (size_t)(end - text.bytes) : text.len;
}

size_t quoted_end(struct str text, size_t start, bool *closed)
{
    char quote = text.bytes[start];
    size_t at = start + 1;

    while (at < text.len && text.bytes[at] != quote && text.bytes[at] != '\n')
        at += text.bytes[at] == '\\' && quote != '`' ? 2 : 1;
    *closed = at < text.len && text.bytes[at] == quote;
    return min_size(at + *closed, text.len);
}
