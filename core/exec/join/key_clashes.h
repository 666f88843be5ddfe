/*
 * Name clashes in a join of JSON records, which have no schema. A member must have the same name in
 * every output row, so a right member is renamed if any left record has its name. The names on both
 * sides must therefore be known before the first row is output.
 *
 * A plain file on the left is read twice for that, and other rows wait in a spool. A pipe may never
 * end, so its rows stream, and a clash that appears only in its later records is an error.
 */
#pragma once

#include "algo/hash/name_set.h"
#include "plan/bind.h"

struct key_clashes;

/* Add steps that collect the keys of two plans of JSON text. NULL on failure. */
struct key_clashes *bind_key_clashes(struct binder *left, struct binder *right);

/* Before the plans run: these two keys are one in the result, under the left's name. */
bool key_clashes_share(struct key_clashes *clashes, struct str left, struct str right);

/* Choose the new names, once the right plan has run. */
bool key_clashes_resolve(struct key_clashes *clashes, struct context *context, struct error *err);

/* Give a right key's name in the output, or missing if it is shared with the left. */
struct value key_clashes_rename(const struct key_clashes *clashes, struct value key);

/*
 * The join may run on each split of its left input apart. If all of them choose the same names, so
 * would one run on the whole.
 */

bool rel_gathers_left_keys(const struct rel *rel); /* as the steps just below such a join do */
bool key_clashes_may_split(const struct key_clashes *clashes);

/* A hash of the names that were chosen; or 0 if there was no left record. */
uint64_t key_clashes_digest(const struct key_clashes *clashes);
