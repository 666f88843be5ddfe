/* All that has a name and help, seen alike: for `.help`, hints, completion and the reference. */
#pragma once

#include "expr/expr.h"
#include "plan/op.h"

enum entry_kind {
    ENTRY_VERB,
    ENTRY_FUNCTION,
    ENTRY_AGGREGATE,
    ENTRY_WINDOW,
    ENTRY_SIGN, /* an operator of expressions */
    ENTRY_OPERATOR,
    ENTRY_COMMAND,
    ENTRY_KINDS,
};

struct entry {
    enum entry_kind kind;
    const char *family; /* its heading in a list */
    const char *name, *synopsis, *help;
    struct example examples[OP_EXAMPLES_MAX];
    const struct op *op; /* of a verb or a terse operator */
};

/* Start zeroed. */
struct entry_walk {
    struct entry entry;
    enum entry_kind kind;
    size_t nth;
    struct op_iterator ops;
};

/* Each entry in turn, kind by kind; NULL at the end. */
const struct entry *entry_next(struct entry_walk *walk);

struct entry entry_of_op(const struct op *op);

/* A function, an aggregate or a window. */
bool entry_find_call(struct str name, struct entry *entry);

bool entry_is_called(const struct entry *entry, struct str name); /* or has it as an alias */

/* The verb or the function that `freq?` or `?freq` asks about; empty for any other word. */
struct str help_subject(struct str word);

/* The first sentence of some help, without its full stop. */
struct str help_summary(const char *help);

enum { FINDINGS_MAX = 10 };

struct findings {
    struct finding {
        struct entry entry;
        unsigned score;
    } items[FINDINGS_MAX];
    size_t count;
};

/* The entries that best match some words, ours or another tool's; the best comes first. */
struct findings help_search(struct str query);
bool help_next_word(struct str *query, struct str *word); /* takes it off the query */

/* Append an entry in full, wrapped to so many columns. */
void help_entry(struct buf *out, const struct entry *entry, size_t columns, bool colour);

/* Append an option as it is typed: "--by KEYS". */
void help_option(struct buf *out, const struct parameter *option);

/* The nth of the topics that are no entry, or NULL; and what it is about. */
const char *help_topic(size_t nth, const char **about);

/* Append the page "verbs", "operators" or "functions" of the manual. False for any other. */
bool reference_page(struct buf *out, struct str page);
