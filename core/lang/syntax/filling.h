/* Cells that f[…] and its kin fill in, where the text around them is in some language. */
#pragma once

#include "lang/syntax/parser.h"

enum quoting { QUOTING_PROGRAM, QUOTING_SHELL, QUOTING_EXPRESSION };

/* A walk through text as it was typed, which keeps track of its quotes. */
struct code_walk {
    const struct parser *parser;
    enum quoting quoting;
    struct str typed, rest;
    char quote;          /* that would end what is open: a newline, for a comment; or 0 */
    const char *opening; /* of that quote */
    bool escaping, mid_word;

    struct str piece;                  /* one byte, or what fills in a variable */
    const struct definition *variable; /* NULL for a byte */
    struct str spelling;               /* of the piece, in what was typed */
    bool escaped;                      /* a backslash stands before the piece */
};

/* Start at what parse_code would take. The walk is empty where no cell can be within. */
bool walk_start(const struct parser *parser, enum quoting quoting, struct code_walk *walk);
bool walk_on(struct code_walk *walk); /* false at the end */

bool walk_at_cell(const struct code_walk *walk);
bool walk_at_whole(const struct code_walk *walk); /* the piece is all of the text */

/* Whether the piece has only word bytes and those in `others`. It may be empty. */
bool walk_at_word(const struct code_walk *walk, const char *others);

/* Fail, as the cell here cannot be kept from becoming code. The caller adds a hint. */
bool walk_refuse(const struct code_walk *walk, struct span at);

/* As parse_code, but a cell is a number or a string; or a column, where it is all of the text. */
bool parse_expressions(struct parser *parser, struct word *word);

/* As parse_code, for a command that will be split into words. A cell stays within one word. */
bool parse_command(struct parser *parser, struct word *word);
