/* What the files of the parser share. */
#pragma once

#include "lang/syntax/parser.h"

/* Move parser->next to the next word. False if the statement ends first. */
bool parser_find_word(struct parser *parser);

/* Whether a | between stages is here, where a word starts. In a cell it needs no blank after it. */
bool parser_bar_at(const struct parser *parser, size_t at);

/* The same of the rest of the current word. In a cell, ni's own | is quoted, as for a shell. */
bool parser_at_bar(const struct parser *parser);

/* The word after the current one; empty if there is none. */
struct str parser_next_word(const struct parser *parser);

/* Make source[start … end) the current word, just as it stands. */
bool parser_adopt(struct parser *parser, size_t start, size_t end);

/* The span of some of the source. */
struct span parser_span(const struct parser *parser, size_t start, size_t end);

/* Where in the source the rest of the current word starts. */
size_t parser_offset(const struct parser *parser);

/* Numbers with + - * / % ** << and parentheses, as far as they go. */
bool parse_arithmetic(struct parser *parser, double *result);

/* Put the values of variables in a word, once: what a value holds is never looked into. */
bool parser_substitute(struct parser *parser, struct word *word);

/* Give a word other text, all of which is blamed on the whole word. */
bool parser_replace_text(struct parser *parser, struct word *word, const struct buf *text);

/* Whether text holds a variable that has no value yet; whether any variable has one. */
bool parser_awaits_value(const struct parser *parser, struct str text);
bool parser_has_values(const struct parser *parser);

/* Whether a variable such as %f or {} comes next, and so stands for a path. */
bool parser_at_variable(const struct parser *parser);

/* Add a token mark, if the parser collects them. */
bool parser_mark(struct parser *parser, struct mark mark);

/* The quote that is open at the rest of the current word, or 0. */
char parser_open_quote(const struct parser *parser);

/* The arguments and options of a verb whose name has just been read. */
bool parse_verb_arguments(struct parser *parser, struct stage *stage);

/* A name or a file as a spell of one stage; or a bracketed spell. */
const struct spell *parse_stream(struct parser *parser, struct stage *stage);

/* How much of the rest of the word is a path; 0 if none is. */
size_t parser_path_length(const struct parser *parser);

/* An attempt records the outcome of parsing a word as terse operators. */
struct attempt {
    struct word word;
    bool whole; /* it is all of a word of the source */
    bool parsed;
    bool took_text;           /* some of it became code or a literal */
    const struct stage *verb; /* that it follows with no | between; or NULL */
    bool after_bar;
    bool guess; /* see parser_at_guess */
};

/*
 * Check a word that was parsed as terse operators, or failed to be. Gives false, with the error set
 * or replaced, if it is more likely a mistyped verb, name or file.
 */
bool check_for_typo(struct parser *parser, const struct attempt *attempt);

/* Whether the token that comes next is a plain word, which a worded spell never takes for code. */
bool parser_at_guess(const struct parser *parser, struct str token, bool after_bar);

/* Whether a word in capitals, though it spells a sort of ni, is more likely a keyword of SQL. */
bool is_keyword_like_sort(struct str word);

/* Each of these fails once the spell is worded and has a guess, whichever came first. */
bool parser_note_guess(struct parser *parser, const struct word *word);
bool parser_note_worded(struct parser *parser);
bool parser_note_path(struct parser *parser, const char *path);

/* Fail at a guess, and offer what may have been meant. */
bool refuse_guess(struct parser *parser, const struct word *word);
