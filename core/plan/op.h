/*
 * An operator is defined once. The parser, help, completion, the reference and the tests of
 * examples all read its entry.
 */
#pragma once

#include "engine/node.h"

struct parser;
struct binder;
struct stage;

enum { VERB_ARGUMENTS_MAX = 3, VERB_OPTIONS_MAX = 16, OP_EXAMPLES_MAX = 3 };

/* Text from a spell, unquoted, padded and ended by NUL. */
struct word {
    struct str text;
    struct span at;
    const uint32_t *offsets; /* in the source, of each byte and of the end */
};

/* The span of bytes from … to of a word. */
static inline struct span word_span(const struct word *word, size_t from, size_t to)
{
    return (struct span){ word->offsets[from], word->offsets[to] };
}

/* Columns, from 0. */
struct columns {
    uint32_t *items;
    size_t count;
    uint32_t highest;
};

#define COLUMNS_REST UINT32_MAX /* the item for `.`: all past the highest */

enum argument_kind {
    ARGUMENT_NONE,    /* an option that is only on or off */
    ARGUMENT_WORD,    /* one of `choices`, if it has them */
    ARGUMENT_COUNT,   /* a whole number */
    ARGUMENT_EXPRS,   /* the text of expressions or columns, which a cell may leave bare */
    ARGUMENT_PATH,    /* to write to */
    ARGUMENT_PATHS,   /* one or more to read: files, globs, folders or URLs */
    ARGUMENT_STREAM,  /* a name, a file or a [ spell ] */
    ARGUMENT_PROGRAM, /* a [ spell ], or else a word */
};

struct parameter {
    const char *name; /* "KEYS", or "--by" */
    enum argument_kind kind;
    const char *help;    /* for an option */
    const char *choices; /* separated by spaces */
};

struct argument {
    bool given;
    struct word word;
    uint64_t count;
    const struct word *paths;
    size_t path_count;
    const struct spell *spell;
};

/* What the binder makes of the input before an operator binds. */
enum op_input {
    OP_ROWS,  /* cuts bytes into lines. A terse operator also sees each record as a line of JSON */
    OP_TEXT,  /* leaves bytes uncut, but a file's end ends a row */
    OP_AS_IS, /* nothing: for sources, and for binary data */
};

struct example {
    const char *spell; /* a cell */
    const char *output;
};

struct op {
    const char *name;
    const char *aliases;  /* of a verb, separated by spaces */
    const char *synopsis; /* "rN", "sort KEYS" */
    const char *help;     /* the first sentence stands alone as a hint */
    struct example examples[OP_EXAMPLES_MAX];

    bool verb;      /* a whole word; else it is terse, and may be any part of one */
    bool free_text; /* takes the rest of its word as code or a literal, so a slip could become it */
    enum op_input input;
    unsigned effects;
    int variant;        /* for entries that share their functions */
    const void *traits; /* likewise, where a number is not enough */

    /* A verb declares what it takes. */
    struct parameter arguments[VERB_ARGUMENTS_MAX];
    struct parameter options[VERB_OPTIONS_MAX];

    /* A terse operator reads what follows its name. A verb's is called after its arguments. */
    bool (*parse)(struct parser *parser, struct stage *stage);
    bool (*bind)(struct binder *binder, const struct stage *stage);
};

struct op_family {
    const char *title;
    const struct op *ops; /* ended by an entry with no name */
};

struct op_table {
    const struct op_family *families; /* ended by an entry with no title */
    /* Stages that no name introduces. */
    const struct op *paths; /* arguments[0].paths */
    const struct op *name;  /* arguments[0].word: a name in the session */
};

enum definition_kind { DEFINED_CLOSURE, DEFINED_SETTING, DEFINED_VARIABLE, DEFINED_LIBRARY };

/* What a stage has named for those after it, or for its sub-spell. The newest comes first. */
struct definition {
    enum definition_kind kind;
    struct str name;
    struct str value; /* ended by NUL; NULL bytes where it has none, or none yet */
    const struct definition *earlier;
    bool holds_data; /* a variable whose value is, or may be made of, a cell */
};

const struct definition *definition_find(const struct definition *newest, enum definition_kind kind,
                                         struct str name);

/* An operator as it was typed. */
struct stage {
    const struct op *op;
    struct span at;
    struct str text; /* as typed */
    char quotes[2];  /* that are open at its start and its end, where it is part of a word */
    struct argument arguments[VERB_ARGUMENTS_MAX];
    struct argument options[VERB_OPTIONS_MAX];
    const void *params;        /* what a terse operator's parse made */
    const struct spell *spell; /* its sub-spell, if it has one */
    unsigned effects;          /* of the operator and its sub-spells; parse may add more */
    const struct definition *definitions; /* in force where it stands */
    struct stage *next;
};

struct spell {
    struct stage *first;
    unsigned effects;
};

/* The option of that name, such as "--by"; it is not `given` where the verb has none. */
const struct argument *stage_option(const struct stage *stage, const char *name);

/* One of ni's settings: from ^{NAME=…} around the stage, else from the environment; or NULL. */
const char *stage_setting(const struct stage *stage, const char *name, const char *variable);

/* Walk the table: start with a zeroed iterator, and stop at NULL. */
struct op_iterator {
    size_t family, op;
};

const struct op *op_next(const struct op_table *table, struct op_iterator *iterator);
const struct op *op_find_verb(const struct op_table *table, struct str word);
const struct op *op_find_terse(const struct op_table *table, struct str text); /* longest prefix */
