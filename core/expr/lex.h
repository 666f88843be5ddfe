/* The tokens of an expression, and the cuts between the expressions of a list. */
#pragma once

#include "expr/expr.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_STRING,   /* with its quotes */
    TOKEN_NAME,     /* also and, or, not, in, nil, true, false and spans such as 5m */
    TOKEN_QUOTED,   /* a name, with its backticks */
    TOKEN_POSITION, /* $1 */
    TOKEN_POINTER,  /* /user/name */
    TOKEN_SYMBOL,
    TOKEN_DATE,     /* a slip: 2024-01-05 */
    TOKEN_UNCLOSED, /* a quote, and all after it */
};

struct lexer {
    enum token_kind kind;
    struct str token;
    struct str rest;
    const char *reached; /* the end of the token before */
};

struct lexer lexer_start(struct str text); /* at the first token */
void lexer_advance(struct lexer *lexer);

/* Whether the token is that symbol or word. */
bool lexer_at(const struct lexer *lexer, const char *text);
bool lexer_take(struct lexer *lexer, const char *text);

/* Whether a name is a span of time, such as 5m or 1.5h; and then its seconds. */
bool token_is_span(struct str token, double *seconds);

/* What a string or a quoted name stands for, in the arena; NULL bytes where memory runs out. */
struct str token_unquote(struct arena *arena, struct str token);

/* The offset of the first `,` or lone `=` outside brackets and quotes, or else text.len. */
size_t find_outer(struct str text, char separator);
