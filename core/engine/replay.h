/* Sources that replay the rows that a step has buffered in a spool or a sorter. */
#pragma once

#include "algo/sort/sorter.h"
#include "algo/spill/spool.h"
#include "engine/drive.h"

/* Seal the spool, and drive its batches as they were added. */
bool step_drive_spool(struct step *step, struct spool *spool, struct error *err);

/* Turns some sorted rows into a batch; or fails, with the worker's error set. */
typedef bool sorted_decoder(struct step *step, struct worker *worker, const struct keyed_rows *rows,
                            struct batch *batch);

/* From an ordered push: seal the sorter, and pass on all its rows by step_emit. */
enum flow step_emit_sorter(struct step *step, struct worker *worker, struct sorter *sorter);

/* Seal the sorter, and drive its rows. With no decoder, they are rows_encode's of the output. */
bool step_drive_sorter(struct step *step, struct sorter *sorter, sorted_decoder *decode,
                       struct error *err);
