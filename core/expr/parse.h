/* The parser of expressions, in three parts: lists, the grammar, and references to data. */
#pragma once

#include "expr/lex.h"
#include "expr/tree.h"

/* Whatever takes one of these, and gives NULL or false, has set its error. */
struct expr_parser {
    struct expr_list *list;
    struct expr_source source; /* all text here is a part of it */
    unsigned syntax;
    struct error *error;
    struct arena *arena;
    struct lexer lexer;
    unsigned nesting;
    const struct signature *within; /* the lifted call whose arguments these are, or NULL */
    bool waits;                     /* such an argument has named an earlier item */
};

/* All of text as one expression. */
const struct expr *parse_expression(struct expr_parser *parser, struct str text);

struct span source_span(const struct expr_parser *parser, struct str text);

/* A node that stands for text. Its function is not yet prepared. */
struct expr *expr_new(struct expr_parser *parser, const struct function *function, struct str text);
/* The same, with a copy of the arguments, and prepared. */
struct expr *expr_apply(struct expr_parser *parser, const struct function *function,
                        struct str text, const struct expr *const *args, size_t count);

/* A name, a position or a pointer at the lexer, with any keys and indexes that follow it. */
const struct expr *parse_reference(struct expr_parser *parser);
/* Any constant keys and indexes at the lexer, of a value that starts at `start`. */
const struct expr *parse_members(struct expr_parser *parser, const struct expr *of,
                                 const char *start);

/* Whether text is exactly the name of a column or of an earlier item. */
bool names_column(const struct expr_parser *parser, struct str text);
/* The column or key of that name, which text stands for. */
const struct expr *reference_to(struct expr_parser *parser, struct str name, struct str text);
