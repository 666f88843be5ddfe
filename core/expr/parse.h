/* The parser of expressions, in five parts: lists, the grammar, calls, references, and slips. */
#pragma once

#include "batch/name_index.h"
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

    struct schema_index columns, outer_columns;
    /* Of a sequence: one more than the last item that replaces each column, or has each new name.
     */
    size_t *replacers;
    struct name_index new_names;
};

/* All of text as one expression. */
const struct expr *parse_expression(struct expr_parser *parser, struct str text);

struct span source_span(const struct expr_parser *parser, struct str text);

#define reject(parser, text, ...)                                                                  \
    (error_set((parser)->error, ERROR_SPELL, source_span(parser, text), 0, __VA_ARGS__), NULL)

/* From start to the end of the last token taken. */
static inline struct str text_since(const struct expr_parser *parser, const char *start)
{
    return str_between(start, parser->lexer.reached);
}

struct arguments {
    const struct expr **items;
    size_t count;
};

/* From past an opening bracket to past its mate. A map has two arguments for each member. */
bool parse_arguments(struct expr_parser *parser, const char *close, struct arguments *args);
const struct expr *parse_call(struct expr_parser *parser); /* from its name */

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

bool index_names(struct expr_parser *parser); /* before any is looked up */
void index_last_item(struct expr_parser *parser);

/* Whether text is exactly the name of a column or of an earlier item. */
bool names_column(const struct expr_parser *parser, struct str text);
/* The column or key of that name, which text stands for. */
const struct expr *reference_to(struct expr_parser *parser, struct str name, struct str text);

/* Have the run fail if some record has the key that this string spells. */
bool forbid_key(struct expr_parser *parser, const struct expr *string);

/* Where a constant would be pointless, fail if it is a column's name in quotes, as SQL has them. */
bool check_not_quoted_column(struct expr_parser *parser, const struct expr *expr);
/* The same for the operands of an operator or a function, if none of them looks at the row. */
bool check_operands(struct expr_parser *parser, const struct expr *expr);

/* Fail if a key is the same in every row, or if the text of a join's key is a condition. */
bool check_key(struct expr_parser *parser, const struct expr_item *item);
bool check_join_key(struct expr_parser *parser, struct str text);
