/* The statements of a cell. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct run;
struct spell;
struct word;

enum { NAME_BYTES_MAX = 100 };

enum statement_kind {
    STATEMENT_NONE, /* only blanks and comments are left */
    STATEMENT_SPELL,
    STATEMENT_NAME, /* name = spell */
    STATEMENT_DEF,  /* def name = stages, or def name(a, b) = stages or an expression */
    STATEMENT_LET,  /* let name = an expression or a spell */
    STATEMENT_COMMAND,
};

struct statement {
    enum statement_kind kind;
    struct str name;       /* that is defined; or the command's, with its dot */
    struct span at;        /* of that name */
    struct str parameters; /* of a def, with their parentheses; or empty */
    size_t start;          /* in the cell, of the spell or of the command's arguments */
    bool is_assigned;      /* false for a def or a let that lacks its = */
};

/* Tell what the next statement from an offset is, without parsing its spell. */
struct statement statement_split(struct run *run, struct str cell, size_t offset);

/*
 * Parse a spell from an offset in a padded cell. `| stages` is put after the last result's spell,
 * and a bare expression becomes a spell, so spans are then not the cell's: see run_cell_offset.
 */
const struct spell *statement_parse(struct run *run, struct str cell, size_t start);

/* The same for what follows `let name =`. */
const struct spell *statement_parse_let(struct run *run, struct str cell, size_t start);

/* Whether what follows the = of a let, or of a def with parameters, is no expression. */
bool statement_is_spell(struct run *run, struct str cell, size_t start);

/* Whether the spell at an offset starts with `|`. */
bool statement_continues(struct str cell, size_t start);

/* Find the end of a statement that need not parse. It fails where a quote is never closed. */
bool statement_skip(struct arena *arena, struct str cell, size_t start, size_t *end,
                    struct error *err);

/* Fail unless the word may be given to what the statement defines. */
bool statement_check_name(struct run *run, const struct statement *statement);
