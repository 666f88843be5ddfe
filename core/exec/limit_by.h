/* What an earlier step may tell a limit by key. */
#pragma once

#include "algo/hash/key_table.h"
#include "plan/rel.h"

/*
 * If a limit's step is a `take` by these keys, give it a table of every key that it will see, with
 * the bytes of the budget that the table has. Its workers then find their keys outside their turns.
 * The table and the reservation are left empty if they are taken.
 */
void limit_by_expect(struct step *step, const struct row_keys *by, struct key_table *keys,
                     size_t *reserved);
