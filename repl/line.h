/* libedit's line, which is wide characters, seen as the UTF-8 that the session speaks. */
#pragma once

#include <histedit.h>
#include <stdbool.h>

/* A copy to free, with the cursor as an offset in it; NULL where memory runs out. */
char *line_text(EditLine *el, size_t *cursor);

/* Put text in place of bytes start … end, and the cursor after it. */
void line_replace(EditLine *el, size_t start, size_t end, const char *text);
void line_set(EditLine *el, const char *text);

/* Act on a key that moves the cursor or deletes at it. False for any other, or an arrow that would
 * leave the first or the last row. */
bool line_move(EditLine *el, int key);
