/*
 * In a join of records a key has one name in every row, so a right key is renamed if any left
 * record has it. The keys of both sides must thus be known before the first pair is made. A plain
 * file on the left is read twice for that, and other rows wait in a spool. A pipe may never end,
 * so its rows stream, and a clash that only its later records show is an error.
 */
#pragma once

#include "algo/hash/name_set.h"
#include "plan/bind.h"

struct key_clashes;

/* Watch the keys of two plans of JSON text. NULL, with the error set. */
struct key_clashes *bind_key_clashes(struct binder *left, struct binder *right);

/* Before the plans run: these two keys are one in the result, under the left's name. */
bool key_clashes_share(struct key_clashes *clashes, struct str left, struct str right);

/* Choose the new names, once the right plan has run. */
bool key_clashes_resolve(struct key_clashes *clashes, struct context *context, struct error *err);

/* A right key as the result has it; missing if it is shared. */
struct value key_clashes_rename(const struct key_clashes *clashes, struct value key);
