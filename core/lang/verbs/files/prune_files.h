/* Choosing among the files of partitioned folders by the conditions that follow `open`. */
#pragma once

#include "io/partitions/folders.h"
#include "plan/bind.h"

/*
 * Clear wanted[file] where the `where` stages right after the one being bound keep none of its
 * rows, whatever they hold. `shape` is that of the rows.
 */
bool prune_files(struct binder *binder, const struct partitions *partitions, size_t count,
                 enum shape shape, bool *wanted);
