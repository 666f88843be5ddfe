/* Which columns a preview keeps in view when not all of them fit. */
#pragma once

#include "plan/bind.h"
#include "view/sample.h"

/*
 * Rank the columns of a sample for a table: highest those that the plan's last stage made, and then
 * those that it names. NULL where the columns have no names, or memory runs out.
 */
const unsigned char *rank_columns(struct arena *arena, const struct sample *sample,
                                  const struct rel *plan, const struct stage *stage);
