/* What the operators that run code share. share/preludes/README.md describes the other side. */
#pragma once

#include "base/os/process.h"
#include "lang/syntax/parser.h"
#include "plan/bind.h"

enum language { PERL, PYTHON, RUBY, LISP, JAVASCRIPT, LANGUAGES };

enum code_use {
    CODE_MAP,
    CODE_FILTER,
    CODE_ASSERT,
    CODE_CELLS,
    CODE_MATRIX,
    CODE_BINARY,
    CODE_INDENT,
};

/* The variant of an entry. */
#define CODE_VARIANT(language, use) ((use)*LANGUAGES + (language))
#define CODE_LANGUAGE(variant) ((enum language)((variant) % LANGUAGES))
#define CODE_USE(variant) ((enum code_use)((variant) / LANGUAGES))

/* The parameters of a stage. */
struct code {
    enum language language;
    enum code_use use;
    struct word word;
    struct columns columns; /* of the cells; or the first of a matrix */
};

bool bind_code(struct binder *binder, const struct stage *stage);

/* A command line in the making. After a failure, which sets the binder's error, calls do nothing.
 */
struct script {
    struct binder *binder;
    const char **words;
    size_t count;
    struct attachment *attachments; /* the plans whose rows it is to find in files */
    bool failed;
};

void script_add(struct script *script, const char *format, ...) PRINTF_LIKE(2, 3);

/* Have the rows of a plan written to a descriptor, which stays the caller's, before each run. */
void script_attach(struct script *script, const struct rel *plan, int fd);

/* The command, with its argv set; NULL if anything has failed. */
struct command *script_command(struct script *script);

/* Call once the node that runs the command is bound. */
bool script_bind_attachments(struct script *script);

/* Code that pR and its kin have given to the later stages of one language. */
struct library {
    struct definition definition;
    enum language language;
    const struct spell *spell;
};

/* The rows of a closure, or else of a name in the session. */
struct constant {
    struct constant *next;
    struct str name;
    enum { CONSTANT_CLOSURE, CONSTANT_FILE, CONSTANT_NAME } kind;
    const struct rel *plan;
};

/* Bind those that some code, which ends in NUL, may mention. */
bool bind_constants(struct binder *binder, struct str code, struct constant **constants);

enum exchange_kind {
    EXCHANGE_MAP,    /* the reply, up to `end`, takes the place of the rows */
    EXCHANGE_FILTER, /* it is a 1 or a 0 for each row */
    EXCHANGE_ASSERT,
    EXCHANGE_CELLS, /* it is a line for each cell of `columns` */
};

enum { EXCHANGE_LETTERS_MAX = 1 + 12 }; /* the line, and a to l */

/* A process that answers each batch before it is sent the next. */
struct exchange {
    const struct command *command;
    enum exchange_kind kind;
    struct str end;
    const uint32_t *columns;
    size_t column_count;
    bool gives_verdict;   /* it starts by saying how it is to be fed, which may change the kind */
    bool has_attachments; /* it reads the rows of other plans from files */
    char letters[EXCHANGE_LETTERS_MAX + 1]; /* of the columns that it is sent; empty for lines */
};

extern const struct node_type exchange_node;

/* Ask for the verdict of a process that gives one: whether its code keeps no state between rows. */
bool exchange_is_parallel(const struct exchange *exchange, struct context *context,
                          bool *is_parallel, struct error *err);

/* Append what the process is sent for a batch, and count its rows. False where memory runs out. */
bool exchange_request(const struct exchange *exchange, struct batch *batch, struct buf *request,
                      size_t *asked);
