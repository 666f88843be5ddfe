/* What the filters that may pass any row share: each goes on only while it is cheap and useful. */
#pragma once

#include "base/context.h"

/* One worker's count of recent rows. It starts zeroed. */
struct early_trial {
    size_t rows, dropped;
    bool has_failed; /* so the worker passes all later rows */
};

/* While keys are added, more may be dropped later. A full table must pay now. */
static inline void early_trial_count(struct early_trial *trial, size_t rows, size_t dropped,
                                     bool is_full)
{
    enum { TRIAL_ROWS = 1 << 18, ONE_IN = 32, ONE_IN_WHEN_FULL = 4 };

    trial->rows += rows;
    trial->dropped += dropped;
    if (trial->rows >= TRIAL_ROWS)
        *trial = (struct early_trial){
            .has_failed = trial->dropped < trial->rows / (is_full ? ONE_IN_WHEN_FULL : ONE_IN)
        };
}

/* Raise a reservation to `bytes`. False if that is more than `most`, or than the budget has. */
static inline bool budget_grow(struct context *context, size_t *reserved, size_t bytes, size_t most)
{
    if (bytes <= *reserved)
        return true;
    if (bytes > most || !budget_reserve(context, bytes - *reserved))
        return false;
    *reserved = bytes;
    return true;
}
