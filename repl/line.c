#include "line.h"
#include "terminal.h"

#include <limits.h>
#include <stdlib.h>
#include <wctype.h>

static size_t encode(char *to, wchar_t c)
{
    size_t size = c ? wcrtomb(to, c, &(mbstate_t){ 0 }) : 0;

    return size == (size_t)-1 ? 0 : size;
}

char *line_text(EditLine *el, size_t *cursor)
{
    const LineInfoW *line = el_wline(el);
    char *text = malloc((size_t)(line->lastchar - line->buffer + 1) * MB_CUR_MAX);
    size_t len = 0;

    *cursor = 0;
    if (!text)
        return NULL;
    for (const wchar_t *c = line->buffer; c < line->lastchar; c++) {
        len += encode(text + len, *c);
        if (c < line->cursor)
            *cursor = len;
    }
    text[len] = '\0';
    return text;
}

static const wchar_t *at_offset(const LineInfoW *line, size_t offset)
{
    const wchar_t *c = line->buffer;
    char bytes[MB_LEN_MAX];

    for (size_t len = 0; len < offset && c < line->lastchar; c++)
        len += encode(bytes, *c);
    return c;
}

static void move_to(EditLine *el, const wchar_t *place)
{
    el_cursor(el, (int)(place - el_wline(el)->cursor));
}

static void delete_between(EditLine *el, const wchar_t *start, const wchar_t *end)
{
    move_to(el, end);
    el_deletestr(el, (int)(end - start));
}

void line_replace(EditLine *el, size_t start, size_t end, const char *text)
{
    delete_between(el, at_offset(el_wline(el), start), at_offset(el_wline(el), end));
    el_insertstr(el, text);
}

void line_set(EditLine *el, const char *text)
{
    line_replace(el, 0, SIZE_MAX, text);
}

static const wchar_t *row_start(const LineInfoW *line, const wchar_t *c)
{
    while (c > line->buffer && c[-1] != L'\n')
        c--;
    return c;
}

static const wchar_t *row_end(const LineInfoW *line, const wchar_t *c)
{
    while (c < line->lastchar && *c != L'\n')
        c++;
    return c;
}

/* The cursor's column in the row that holds c, or that row's end. */
static const wchar_t *same_column(const LineInfoW *line, const wchar_t *c)
{
    const wchar_t *start = row_start(line, c), *end = row_end(line, c);
    ptrdiff_t column = line->cursor - row_start(line, line->cursor);

    return end - start < column ? end : start + column;
}

/* One character left or right, with its combining marks. */
static const wchar_t *step(const LineInfoW *line, const wchar_t *c, int way)
{
    if (c == (way < 0 ? line->buffer : line->lastchar))
        return c;
    do
        c += way;
    while (c > line->buffer && c < line->lastchar && !wcwidth(*c));
    return c;
}

static const wchar_t *past_word(const LineInfoW *line, int way)
{
    const wchar_t *c = line->cursor, *limit = way < 0 ? line->buffer : line->lastchar;

    while (c != limit && !iswalnum((wint_t)c[-(way < 0)]))
        c += way;
    while (c != limit && iswalnum((wint_t)c[-(way < 0)]))
        c += way;
    return c;
}

static const wchar_t *destination(const LineInfoW *line, int key)
{
    const wchar_t *start = row_start(line, line->cursor), *end = row_end(line, line->cursor);

    switch (key) {
    case KEY_LEFT:
    case KEY_RIGHT:
        return step(line, line->cursor, key == KEY_LEFT ? -1 : 1);
    case KEY_WORD_LEFT:
    case KEY_WORD_RIGHT:
        return past_word(line, key == KEY_WORD_LEFT ? -1 : 1);
    case KEY_HOME:
        return start;
    case KEY_END:
        return end;
    case KEY_UP:
        return start > line->buffer ? same_column(line, start - 1) : NULL;
    case KEY_DOWN:
        return end < line->lastchar ? same_column(line, end + 1) : NULL;
    default:
        return NULL;
    }
}

bool line_move(EditLine *el, int key)
{
    const LineInfoW *line = el_wline(el);
    const wchar_t *place = destination(line, key);

    if (key == KEY_DELETE)
        delete_between(el, line->cursor, step(line, line->cursor, 1));
    else if (place)
        move_to(el, place);
    return place || key == KEY_DELETE;
}
