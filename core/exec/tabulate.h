/* Making a table of any stream, and the keys of records for operators that need no table. */
#pragma once

#include "algo/hash/name_set.h"
#include "algo/spill/spool.h"
#include "expr/expr.h"
#include "plan/bind.h"

/*
 * Run the plan so far into a sink while binding, and then go on with the same rows. Unless they can
 * be read again, *spool is opened first: the sink is to add each batch to it, and the caller to
 * close it once the plan has run.
 */
bool bind_first_pass(struct binder *binder, const struct node_type *type, const void *params,
                     struct spool **spool);

/* Add the keys of a batch of JSON text, in first-seen order. False where memory runs out. */
bool records_add_keys(struct batch *batch, struct name_set *keys);

/* The keys that one worker has seen, which it reports in its turn. It starts a step's local. */
struct seen_keys {
    struct name_set keys;
    size_t reported; /* how many of them are in the shared set */
};

void seen_keys_close(struct step *step);

/* Run the plan, which gives JSON text, for the table that its records would make, and its keys. */
const struct name_set *bind_record_keys(struct binder *binder, struct schema *schema);

/* The same for the names alone, of any rows; or of the maps that an expression gives, unless NULL.
 */
bool bind_found_names(struct binder *binder, const struct expr_scope *scope, const struct expr *map,
                      struct schema *schema);

/* What the records of a batch have under one key. Those that lack it take no room. */
struct key_values {
    struct value *values;
    uint32_t count, last_row;
};

/* Gives the values of each of those keys; or NULL, with the error set. */
const struct key_values *records_by_key(struct batch *batch, const struct name_set *keys,
                                        struct error *err);

/*
 * Records become a table of every key, in first-seen order, which runs the plan while binding.
 * Lines become a table of columns A, B, … in the same way, unless their width is known.
 */
bool bind_as_table(struct binder *binder);
