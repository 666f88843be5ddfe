/* The steps of a refresh: eligible.c, then reuse.c, run_parts.c and incremental.c. */
#pragma once

#include "plan/rules/split.h"
#include "session/incremental/incremental.h"

struct refresh {
    struct run *run;
    struct binder *binder;
    const struct earlier_parts *earlier;

    struct split_plan split;
    struct source_units units;
    uint64_t side_bytes; /* that each part reads whole */

    uint64_t *unit_ids; /* each differs whenever its unit's rows may */
    struct part_index index;
    struct task *tasks; /* for each part */

    struct deposit deposit;
    struct pack pack;
};

/* A part, while it is planned and run. One whose `pack` is 0 is still to run. */
struct task {
    size_t first_unit;
    uint64_t lines; /* above its range */
    struct byte_range range;
    struct part_run run;
    struct recording recording;
    const struct node *plan;
    uint64_t most_rows; /* it fails if it gives more; or 0 */
    _Atomic uint64_t rows;
};

/* All of these give false with the binder's error set. */

/* Split the plan, and list its units. Set *obstacle if its parts are not to be kept. */
bool refresh_split(struct refresh *refresh, const struct rel *plan, const char **obstacle);

/* Set the ids of the units and the key of the index, and put all that they cover in the lineage. */
bool refresh_identify(struct refresh *refresh);

/* Fill the index with the earlier parts that still count, and with parts to run for the rest. */
bool refresh_plan_parts(struct refresh *refresh);

bool refresh_run_parts(struct refresh *refresh);

/* Run a plan into the pack, on the run's own threads. */
bool refresh_record(struct refresh *refresh, const struct rel *plan, struct part *part);

static inline bool refresh_merges(const struct refresh *refresh)
{
    return refresh->split.kind != SPLIT_ROWS;
}

uint64_t hash_words(const uint64_t *words, size_t count);

/* Hash the spell, the defs and lets that it has read so far, and the version. False without memory.
 */
bool hash_meaning(struct run *run, uint64_t *hash);
