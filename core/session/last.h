/* The last result, which `| stages` continues; and in a notebook, that of each cell. */
#pragma once

#include "store/cache.h"

struct run;

struct last_result {
    char *spell; /* or NULL */
    struct sources *sources;
    struct cached rows; /* empty if they were not kept */
    unsigned effects;   /* of its spell */
    bool repeatable;    /* its spell may run again where its rows were not kept */
    bool is_name;       /* it is a definition's, so no rows were shown */
    bool was_saved;

    /* In a notebook, these are set until the running cell has a result of its own. */
    bool inherited;
    unsigned cell_number;
};

void last_result_release(struct last_result *last);

/* Whether a run that continues it must start from kept rows, as its spell could give others. */
bool last_needs_rows(struct run *run, bool *needs);

/* Call this once a run has started from those rows, and has taken over their lineage. */
bool last_adopt(struct run *run);

/* The cells of a notebook that have run, the latest first. */
struct notebook_cell;

void notebook_cells_release(struct notebook_cell *cells);
