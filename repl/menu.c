#include "menu.h"
#include "console.h"
#include "previewer.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { GAP = 2 };

static void put_in(struct menu *menu, EditLine *el, const char *text)
{
    line_replace(el, menu->matches.start, menu->matches.end, text);
    menu->matches.end = menu->matches.start + strlen(text);
}

static void put_in_shared(struct menu *menu, EditLine *el)
{
    const struct weir_matches *matches = &menu->matches;
    const char *first = matches->items[0].text;
    size_t len = strlen(first);
    char *shared;

    for (size_t i = 1; i < matches->count; i++) {
        size_t common = common_prefix(first, matches->items[i].text);

        len = common < len ? common : len;
    }
    while (len && (first[len] & 0xc0) == 0x80)
        len--;
    shared = len > matches->end - matches->start ? strndup(first, len) : NULL;
    if (shared)
        put_in(menu, el, shared);
    free(shared);
}

void menu_open(struct menu *menu, struct weir *weir, EditLine *el)
{
    size_t cursor;
    char *line = line_text(el, &cursor);

    *menu = (struct menu){ .chosen = SIZE_MAX };
    if (!line)
        return;
    menu->matches = weir_complete(weir, line, cursor);
    if (menu->matches.count > 1) {
        put_in_shared(menu, el);
    } else if (menu->matches.count) {
        bool at_end = !line[menu->matches.end];

        put_in(menu, el, menu->matches.items[0].text);
        if (at_end && !menu->matches.items[0].open)
            el_insertstr(el, " ");
        menu->matches.count = 0;
    }
    free(line);
}

void menu_step(struct menu *menu, EditLine *el, bool back)
{
    size_t count = menu->matches.count;

    if (menu->chosen == SIZE_MAX)
        menu->chosen = back ? count - 1 : 0;
    else
        menu->chosen = (menu->chosen + (back ? count - 1 : 1)) % count;
    put_in(menu, el, menu->matches.items[menu->chosen].text);
}

static size_t cells_of(const char *text)
{
    wchar_t wide[256] = { 0 };
    int cells = mbstowcs(wide, text, 255) == (size_t)-1 ? -1 : wcswidth(wide, 255);

    return cells < 0 ? strlen(text) : (size_t)cells;
}

static void put_match(FILE *out, const struct menu *menu, size_t i, size_t cells, bool colour)
{
    const char *text = menu->matches.items[i].text;
    bool chosen = i == menu->chosen;

    fputs(chosen && !colour ? "> " : "  ", out);
    fprintf(out, chosen && colour ? "\033[7m%s" PLAIN : "%s", text);
    fprintf(out, "%*s", (int)(cells - cells_of(text)), "");
}

/* A few matches stand one to a row, with their help. More fill the rows, a page at a time. */
static void put_matches(FILE *out, const struct menu *menu, struct weir_screen screen)
{
    const struct weir_match *items = menu->matches.items;
    size_t count = menu->matches.count, cells = 0, across, page, first;
    bool with_help = count <= screen.rows;

    for (size_t i = 0; i < count; i++)
        cells = cells_of(items[i].text) > cells ? cells_of(items[i].text) : cells;
    across = with_help || cells + GAP > screen.columns ? 1 : screen.columns / (cells + GAP);
    page = across * (screen.rows ? screen.rows : 1);
    first = menu->chosen == SIZE_MAX ? 0 : menu->chosen / page * page;

    for (size_t i = first; i < count && i < first + page; i++) {
        put_match(out, menu, i, cells, screen.colour);
        if (with_help)
            fprintf(out, screen.colour ? DIM "  %s" PLAIN : "  %s",
                    *items[i].help ? items[i].help : items[i].kind);
        if ((i + 1) % across == 0)
            fputc('\n', out);
    }
}

char *menu_text(const struct menu *menu, struct weir_screen screen)
{
    char *text = NULL;
    size_t len;
    FILE *out = open_memstream(&text, &len);

    if (!out)
        return NULL;
    put_matches(out, menu, screen);
    if (!fclose(out))
        return text;
    free(text);
    return NULL;
}
