#include "paint.h"
#include "console.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static const char *const colours[] = {
    [WEIR_PLAIN] = PLAIN,
    [WEIR_VERB] = "\033[0;1;34m",
    [WEIR_OPERATOR] = "\033[0;1;35m",
    [WEIR_OPTION] = "\033[0;36m",
    [WEIR_NAME] = "\033[0;1;36m",
    [WEIR_PATH] = "\033[0;4m",
    [WEIR_FUNCTION] = "\033[0;34m",
    [WEIR_STRING] = "\033[0;32m",
    [WEIR_NUMBER] = "\033[0;33m",
    [WEIR_PUNCTUATION] = "\033[0;2m",
    [WEIR_COMMENT] = "\033[0;2;3m",
};

/* Follows the line as the terminal wraps it, and draws rows top … bottom if there is an `out`. */
struct pen {
    FILE *out;
    struct weir_screen screen;
    unsigned top, bottom;
    unsigned row, column;
    unsigned cursor_row, cursor_column;
    unsigned char role;
};

static bool is_drawing(const struct pen *pen)
{
    return pen->out && pen->row >= pen->top && pen->row <= pen->bottom;
}

static void make_room(struct pen *pen, unsigned cells)
{
    if (pen->column + cells > pen->screen.columns) {
        pen->row++;
        pen->column = 0;
    }
}

static void put(struct pen *pen, const char *bytes, size_t len, unsigned cells, unsigned char role)
{
    make_room(pen, cells);
    pen->column += cells;
    if (!is_drawing(pen))
        return;
    if (pen->screen.colour && role != pen->role)
        fputs(colours[role], pen->out);
    pen->role = role;
    fwrite(bytes, 1, len, pen->out);
}

static void put_ascii(struct pen *pen, const char *text, unsigned char role)
{
    for (; *text; text++)
        put(pen, text, 1, 1, role);
}

/* A full row has nowhere for the cursor to stand, so a space takes it to the next. */
static void end_row(struct pen *pen)
{
    put(pen, " ", pen->column >= pen->screen.columns, pen->column >= pen->screen.columns,
        WEIR_PLAIN);
}

static void break_line(struct pen *pen)
{
    end_row(pen);
    if (is_drawing(pen) && pen->row < pen->bottom)
        fputs("\r\n", pen->out);
    pen->row++;
    pen->column = 0;
    put_ascii(pen, PROMPT_AGAIN, WEIR_PUNCTUATION);
}

static void trace(struct pen *pen, const struct picture *picture)
{
    size_t len = strlen(picture->line);

    put_ascii(pen, PROMPT, WEIR_PLAIN);
    for (size_t at = 0, size; at <= len; at += size) {
        unsigned char role = at < picture->roles_len ? picture->roles[at] : WEIR_PLAIN;
        wchar_t c = L'?';
        int cells;

        size = mbrtowc(&c, picture->line + at, len + 1 - at, &(mbstate_t){ 0 });
        size = size && size <= len - at ? size : 1;
        cells = wcwidth(c);
        if (at == picture->cursor) {
            struct pen ahead = *pen;

            make_room(&ahead, cells > 1 ? (unsigned)cells : 1);
            pen->cursor_row = ahead.row;
            pen->cursor_column = ahead.column;
        }
        if (!c)
            end_row(pen);
        else if (c == L'\n')
            break_line(pen);
        else if (c == L'\t')
            put_ascii(pen, "    ", role);
        else if (cells < 0)
            put_ascii(pen, (char[]){ '^', c < ' ' ? (char)(c + '@') : '?', 0 }, WEIR_PUNCTUATION);
        else
            put(pen, picture->line + at, size, (unsigned)cells, role);
    }
}

static struct pen measure(const struct picture *picture, struct weir_screen screen)
{
    struct pen pen = { .screen = screen };

    trace(&pen, picture);
    return pen;
}

unsigned paint_room(const char *line, struct weir_screen screen)
{
    unsigned taken = measure(&(struct picture){ .line = line }, screen).row + 3;

    return screen.rows > taken ? screen.rows - taken : 0;
}

void paint_rewrapped(struct painter *painter, const struct picture *picture, unsigned columns)
{
    painter->cursor_row = measure(picture, (struct weir_screen){ .columns = columns }).cursor_row;
}

static unsigned put_quietly(FILE *out, const char *text, struct weir_screen screen, unsigned most)
{
    unsigned count;

    fputs(screen.colour ? DIM : "", out);
    count = console_put_lines(out, text ? text : "", screen.columns, most);
    fputs(screen.colour ? PLAIN : "", out);
    return count;
}

/* Gives the rows that it took, of those that the line has left. */
static unsigned put_below(FILE *out, const struct picture *picture, struct weir_screen screen,
                          unsigned room)
{
    bool has_more = picture->body || picture->status;
    const char *hint = picture->hint && *picture->hint ? picture->hint : has_more ? " " : "";
    unsigned count = put_quietly(out, hint, screen, room > 0);

    if (picture->body && room > 2)
        count += console_put_lines(out, picture->body, screen.columns, room - 2);
    fputs(screen.colour ? PLAIN : "", out);
    return count + put_quietly(out, picture->status, screen, room - count);
}

static void draw(FILE *out, struct painter *painter, const struct picture *picture,
                 struct weir_screen screen, const char *last_mark)
{
    struct pen whole = measure(picture, screen);
    struct pen pen = { .out = out, .screen = screen, .bottom = whole.row };
    unsigned below;

    if (!last_mark && whole.row >= screen.rows) {
        pen.top = whole.cursor_row >= screen.rows ? whole.cursor_row - screen.rows + 1 : 0;
        pen.bottom = pen.top + screen.rows - 1;
    }
    if (painter->cursor_row)
        fprintf(out, "\033[%uA", painter->cursor_row);
    fputs(ERASE_DOWN, out);
    trace(&pen, picture);
    fputs(screen.colour ? PLAIN : "", out);
    if (last_mark) {
        fprintf(out, "%s\r\n", last_mark);
        painter->cursor_row = 0;
        return;
    }

    below = put_below(out, picture, screen, screen.rows - 1 - (pen.bottom - pen.top));
    below += pen.bottom - whole.cursor_row;
    fputc('\r', out);
    if (below)
        fprintf(out, "\033[%uA", below);
    if (whole.cursor_column)
        fprintf(out, "\033[%uC", whole.cursor_column);
    painter->cursor_row = whole.cursor_row - pen.top;
}

/* A frame goes out in one write, so that it does not flicker. */
void paint_last(struct painter *painter, const struct picture *picture, struct weir_screen screen,
                const char *mark)
{
    char *frame = NULL;
    size_t len;
    FILE *out = open_memstream(&frame, &len);

    if (!out)
        return;
    draw(out, painter, picture, screen, mark);
    if (!fclose(out))
        console_write(STDOUT_FILENO, frame, len);
    free(frame);
}

void paint(struct painter *painter, const struct picture *picture, struct weir_screen screen)
{
    paint_last(painter, picture, screen, NULL);
}
