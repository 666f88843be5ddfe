/* Sources that are spelled as addresses, such as tar://logs.tgz. Each scheme is an operator. */
#pragma once

#include "lang/syntax/parser.h"
#include "plan/bind.h"

/* The parse of a scheme, which leaves what follows its name in the stage's first argument. */
bool address_parse(struct parser *parser, struct stage *stage);

/* The entry of a scheme. */
#define SCHEME(scheme, rest, text, ...)                                                            \
    {                                                                                              \
        .name = scheme "://", .synopsis = scheme "://" rest, .help = (text), .input = OP_AS_IS,    \
        .parse = address_parse, __VA_ARGS__                                                        \
    }

/* The scheme that text starts with, or NULL. */
const struct op *scheme_of(const struct op_table *ops, struct str text);

/* Append what is at a URL or on S3, for a stage that has no verb. It is in lang/paths.c. */
bool bind_remote(struct binder *binder, const struct stage *stage, const struct word *address);

/* The one file that some text names; NULL, with the error set, if there is none. */
const char *binder_existing(struct binder *binder, struct str text);

/* What to put before each line. It may change between one drive and the next. */
struct prefix {
    struct str text; /* padded */
    bool numbered;   /* the line's number in its file follows, and a tab */
};

bool bind_prefix(struct binder *binder, const struct prefix *prefix);
