/*
 * Lets and functions: the names that stand in expressions. A let is a name of one cell, and a
 * function is a def, so lineage, undo and the catalog treat them as they do any other.
 */
#pragma once

#include "session/names/names.h"

/* The host's look_up. A let is brought up to date, and either kind is added to the lineage. */
bool scalar_look_up(void *run, struct str word, bool called, struct referent *referent,
                    struct error *err);

/* The same for the parser, where a count is wanted. */
bool scalar_text(void *run, struct str word, struct str *text, struct error *err);

/* NULL unless the word is a let or a function. */
struct name *scalar_find(struct run *run, struct str word);

/* Add to run->mentioned the lets and functions that some text may use, however indirectly. */
bool scalars_mention(struct run *run, struct str text);

/* Make the plan of a let a table of one column; and, as a materialize_sink, run it for one row. */
bool let_bind_column(struct binder *binder);
bool let_run(struct binder *binder, void *run);
