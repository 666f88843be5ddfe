/* A statement that is still being typed: parsed as far as it goes, in a run that has no effects. */
#pragma once

#include "expr/macro.h"
#include "session/session.h"
#include "session/statement.h"
#include "view/sample.h"

#define EVERY_EFFECT (EFFECT_WRITES | EFFECT_COMMAND | EFFECT_CODE | EFFECT_OUTSIDE)

/* It must not move. Spans are in run.parser.source, which may have more before the cell's text. */
struct typed {
    struct run run;
    struct error error;
    struct str cell;
    struct statement statement;
    struct macro_list parameters; /* of a def */
    size_t end;                   /* in the cell */

    struct token_marks token_marks;
    const struct spell *spell; /* the stages that parsed; NULL if there is no spell */
    bool parsed;               /* all of it did; else the error says why not */
};

/* The next statement from an offset; or the one at the cursor. Close it even if these fail. */
bool typed_open(struct typed *typed, struct weir *weir, const char *cell, size_t offset);
bool typed_open_at(struct typed *typed, struct weir *weir, const char *cell, size_t cursor);
void typed_close(struct typed *typed);

/* From an offset in the cell to one in the source. */
size_t typed_source_offset(const struct typed *typed, size_t offset);

/* The word that ends at an offset in the source, if it is only the start of a verb or a name. */
const struct mark *typed_half_word(struct typed *typed, size_t offset);

/* Bind the first stages of a spell, as rows, to be read for so long. */
bool typed_bind(struct typed *typed, struct binder *binder, const struct spell *spell, size_t count,
                uint64_t nanoseconds);

/* Run the plan so far, to keep its first rows: and stop after them, unless `counting`. */
bool typed_sample(struct binder *binder, struct sample *sample, size_t rows, bool counting);

/* Move text into the session's answers. Where memory runs out, it is empty. */
const char *answer_with(struct weir *weir, struct buf *text);
