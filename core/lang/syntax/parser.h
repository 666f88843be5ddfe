/*
 * Spells to stages. The parser splits words as a shell does, one at a time, and each terse
 * operator eats a prefix of the current word. Parsing evaluates nothing.
 */
#pragma once

#include "base/paths.h"
#include "base/regex/regex.h"
#include "base/suggest.h"
#include "lang/syntax/scan.h"
#include "lang/syntax/token_marks.h"

/* The names of a session. Any function may be NULL. */
struct scope {
    void *self;
    /* Whether the word is a name. If it is a def, *stages is set to its text; else to NULL. */
    bool (*lookup)(void *self, struct str word, const char **stages);
    void (*suggest)(void *self, struct suggestion *suggestion);
    /* If the word is a let, set *text to its value. False, with the error set, on failure. */
    bool (*value)(void *self, struct str word, struct str *text, struct error *err);
};

struct parser {
    struct arena *arena;
    struct error *error;
    const struct op_table *ops;
    struct scope scope;
    struct str source;
    bool cell; /* expressions may be bare, and # starts a comment */

    size_t next;            /* in source, past the current word */
    struct word word;       /* the current one */
    size_t used;            /* bytes of it */
    size_t word_start;      /* in source */
    const uint32_t *places; /* in source, of its bytes */
    size_t reached;         /* in source, past the last byte used */
    unsigned depth;         /* of open brackets */
    unsigned nesting;       /* of sub-spells and defs */
    size_t stages;
    size_t free_texts;     /* stages so far that took code or a literal */
    struct span within;    /* of the def whose text this is, to which all spans then point */
    struct paths promised; /* files that earlier stages will write */
    bool in_list;          /* within i[…] or the like, where words are literal */
    bool switched_off;     /* by #_, so that the files named need not exist */
    bool unfinished;       /* the error is only that the text ended too soon */
    bool in_operator;      /* within the brackets of one of ni's operators */
    bool worded;       /* the spell so far has a verb, a |, a name or a file of a known format */
    struct word guess; /* its first plain word that became code or a literal, if it has text */
    size_t accepted;   /* the source before this has run already, so it holds no guess */
    const struct definition *definitions;
    struct token_marks *token_marks; /* to add to, or NULL */
};

/* Parse from parser->next to the end of the statement: a line that the next does not continue. */
const struct spell *parse_spell(struct parser *parser);

/* Where a bare expression that starts at `start` ends. */
size_t bare_expression_end(struct str source, size_t start);

/* Append a word to a command, quoted so that a cell or a shell reads it back as it is. */
void word_quote(struct buf *out, struct str word);

/* Join the words of a command line into a source, with only the quotes that weir needs. */
void words_join(struct buf *out, const char *const *words, size_t count);

/* The rest is for the parse functions of operators. */

struct str parser_rest(const struct parser *parser); /* of the current word; ends in NUL */
void parser_skip(struct parser *parser, size_t count);
bool parser_take(struct parser *parser, const char *prefix); /* skips it if it is next */
struct span parser_here(const struct parser *parser);        /* the rest of the word */

/* Move to the next word, once this one is used up. Its text is NULL at the statement's end. */
bool parser_advance(struct parser *parser);

/* Fail with "expected …" at the rest of the word. */
bool parser_expected(struct parser *parser, const char *what);

/* Zeroed memory; NULL, with the error set, where it runs out. */
void *parser_alloc(struct parser *parser, size_t count, size_t size);
#define PARSER_NEW(parser, type) ((type *)parser_alloc(parser, 1, sizeof(type)))

/* Let later stages name a file that does not exist yet. */
bool parser_promise(struct parser *parser, struct str path);
bool parser_knows_path(const struct parser *parser, const char *path); /* on disk, or promised */

/* Of the variables that text starts with, the longest; of equals, the newest. Or NULL. */
const struct definition *parser_variable_at(const struct parser *parser, struct str text);

/* Put a name in force, until the caller restores parser->definitions. */
bool parser_define(struct parser *parser, enum definition_kind kind, struct str name,
                   struct str value);

/* parser_at_… looks ahead; parse_… fails where the thing is not next. */

bool parser_at_count(const struct parser *parser);
bool parse_count(struct parser *parser, uint64_t *count); /* 12, 1_000, 1e3, E3, B3, x0c, =3*4 */
bool parse_positive_count(struct parser *parser, uint64_t *count);
bool parse_size(struct parser *parser, uint64_t *bytes);   /* 512, 64K, 4MB */
bool parse_copies(struct parser *parser, uint64_t *count); /* to run at once */
bool parser_at_real(const struct parser *parser);
bool parse_real(struct parser *parser, double *real); /* also .5 and -2 */
bool parser_at_column(const struct parser *parser);
bool parse_column(struct parser *parser, uint32_t *column); /* A, #27 */
/* As many as there are, with ranges; where there are none, A if `or_first`, else none. */
bool parse_columns(struct parser *parser, bool or_first, struct columns *columns);

/* The next count bytes, as a word of their own, with the value of each variable in its place. */
bool parse_bytes(struct parser *parser, size_t count, struct word *word);
/* Up to the word's end or its first bracket. */
bool parse_text(struct parser *parser, struct word *text);
/* Up to the word's end, less the brackets that it did not open and that close a sub-spell. */
bool parse_code(struct parser *parser, struct word *code);
/* After an opening slash: up to the next that is not escaped. The pattern is checked. */
bool parse_regex(struct parser *parser, struct word *pattern);
/* [a b] or [ a b ], each word literal. */
bool parse_word_list(struct parser *parser, const struct word **words, size_t *count);
/* [ stages ], or else the rest of the word. Its effects are added to the stage's. */
const struct spell *parse_sub_spell(struct parser *parser, struct stage *stage);
/* The same, once its opening bracket has been taken. */
const struct spell *parse_to_bracket(struct parser *parser, struct stage *stage);
/* Text that the operator has made up, as a sub-spell. All its spans are `at`. */
const struct spell *parse_implied(struct parser *parser, struct stage *stage, struct str text,
                                  struct span at);
