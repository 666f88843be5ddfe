/* Standard output and standard error, as the command line and the prompt both use them. */
#pragma once

#include "weir.h"

#include <stdio.h>

/* From the cursor's line down. Not from its first column at once, which some terminals would take
 * at the top of the screen as a reason to save it all in their scrollback. */
#define ERASE_DOWN "\r\033[K\033[C\033[J\r"
#define DIM "\033[2m"
#define PLAIN "\033[m"

/* Whether fd is a terminal on which the cursor can be moved. */
bool console_is_smart(int fd);

/* The whole window of a terminal. */
struct weir_screen console_screen(int fd);

/* Gives 0 or an errno. */
int console_write(int fd, const char *bytes, size_t len);

/* The bytes at the start of a line that fit in so many cells. Colours take none. */
size_t console_fitting(const char *line, size_t len, unsigned cells);
unsigned console_span_cells(const char *line, size_t len);
unsigned console_cells(const char *line);

/* Print lines that are cut at the window's edge, each after a newline; give how many. */
unsigned console_put_lines(FILE *out, const char *text, unsigned columns, unsigned most);

/*
 * Where results go: standard output, as tables if that is a terminal. Notes go to standard error,
 * as does progress if that is a terminal.
 */
struct weir_output console_output(void);
void console_report(const struct weir_error *error);
