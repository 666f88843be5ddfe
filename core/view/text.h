/* Text for people to read. */
#pragma once

#include "base/buf.h"

/*
 * Append text with its control codes and bytes that are not UTF-8 spelled as escapes. Where that is
 * wider than `room` terminal cells, it is cut and ends in an ellipsis. Gives the cells that it
 * takes. With no `out`, only measures.
 */
size_t text_show(struct buf *out, struct str text, size_t room);

/* Whether text shows as itself, and so can be put on a line that is edited. */
bool text_is_printable(struct str text);

/* As text_show without a limit, for text whose tabs and newlines are its own layout. */
void text_show_lines(struct buf *out, struct str text);

/* Append what text_show gave, escaped for HTML or XML. */
void text_add_markup(struct buf *out, struct str shown);

void text_count(struct buf *out, uint64_t count);                     /* 1,234,567 */
void text_counted(struct buf *out, uint64_t count, const char *noun); /* 1 row, 2 rows */
void text_size(struct buf *out, uint64_t bytes);                      /* 12.3 MB */
void text_duration(struct buf *out, uint64_t nanoseconds); /* 12 ms, 1.5 s, 3 min, 2 days */

/* The look of what is appended next, where there is colour. */
enum text_style { TEXT_PLAIN, TEXT_BOLD, TEXT_DIM };

static inline void text_set_style(struct buf *out, bool colour, enum text_style style)
{
    if (colour)
        buf_add_text(out, style == TEXT_PLAIN  ? "\033[m"
                          : style == TEXT_BOLD ? "\033[1m"
                                               : "\033[2m");
}
