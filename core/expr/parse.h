/* The parser of expressions: lists, sets, the grammar, calls, references, expansion, and slips. */
#pragma once

#include "batch/name_index.h"
#include "expr/lex.h"
#include "expr/macro.h"
#include "expr/tree.h"

/* A column of a set. */
struct member {
    struct str parent; /* the text of the map that it is a key of; or empty */
    struct str name;
    size_t column;
};

struct column_set {
    struct member *members;
    size_t count;
};

/* Where the text being parsed lies: in the spell, or in the body of a function. */
struct expr_context {
    struct expr_source source;
    struct span blamed;        /* for all of a source that has no offsets */
    const struct frame *frame; /* the call whose parameters are in force, or NULL */
    const struct member *it;   /* within each, or NULL */
};

/* Whatever takes one of these, and gives NULL or false, has set its error. */
struct expr_parser {
    struct expr_list *list;
    struct expr_context context;
    unsigned syntax;
    struct error *error;
    struct arena *arena;
    struct lexer lexer;
    unsigned nesting, expansions;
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

const struct expr *reference_to_member(struct expr_parser *parser, const struct member *member,
                                       struct str text);
/* Whether a word names a column of the rows, be it visible here or not. */
bool names_any_column(const struct expr_parser *parser, struct str word);

/* Have the run fail, and blame a string or a let, if some record has this key. */
bool forbid_key(struct expr_parser *parser, struct str key, const struct expr *blamed);
bool expr_reject_quoted(const struct expr *string, struct error *err);
bool expr_reject_ambiguous(const struct expr *value, struct error *err); /* by its name */

/* Each tells whether the word at the lexer is its own. *expr is then NULL after a failure. */
bool parse_alias(struct expr_parser *parser, const struct expr **expr);
bool parse_defined_call(struct expr_parser *parser, const struct expr **expr);

/* Give an expression its expanded text, if any of these parts of it has one. */
bool expand_text(struct expr_parser *parser, struct expr *expr, const struct expr *const *args,
                 size_t count);
void name_print(struct buf *out, struct str name); /* in backticks, if it needs them */

/* Whether all of text is one call of that name. */
bool is_call_of(struct str text, const char *name, struct macro_list *arguments);
bool is_column_set(const struct expr_parser *parser, struct str text);
/* Whether text such as temp_*_max, which has failed as a product, was not meant as one. */
bool may_be_glob(const struct expr_parser *parser, struct str text);
/* Add the columns of a set, of which there must be some. */
bool column_set_match(struct expr_parser *parser, struct str text, struct column_set *set);

/* Where a constant would be pointless, fail if it is a column's name in quotes, as SQL has them. */
bool check_not_quoted_column(struct expr_parser *parser, const struct expr *expr);
/* The same for the operands of an operator or a function, if none of them looks at the row. */
bool check_operands(struct expr_parser *parser, const struct expr *expr);

/* Fail if a key is the same in every row. */
bool check_key(struct expr_parser *parser, const struct expr_item *item);
