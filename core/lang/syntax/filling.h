/*
 * These parse code in which f[…] and its kin fill in cells. A cell is code only where its variable
 * is all of the code; anywhere else it stays text.
 */
#pragma once

#include "base/paths.h"
#include "lang/syntax/parser.h"

#define PERL_SIGILS "$@"

/*
 * As parse_code, but a cell must be a number or a word; or, between quotes, text that cannot end
 * them and has none of the language's sigils, which start code within a string.
 */
bool parse_program(struct parser *parser, const char *sigils, struct word *code);

/* As parse_code, but the script finds cells in its environment: NAME=value entries, then NULL. */
bool parse_shell_script(struct parser *parser, struct word *script, struct paths *environment);

/* As parse_code, but a cell is a number or a string; or a column, where it is all of the text. */
bool parse_expressions(struct parser *parser, struct word *word);

/* As parse_code, for a command that will be split into words. A cell stays within one word. */
bool parse_command(struct parser *parser, struct word *word);
