/* Many small files, where opening them is most of the work. */
#pragma once

#include "base/paths.h"
#include "engine/node.h"

enum { SMALL_FILE_BYTES = 32 << 10 };

/* As step_drive_files, for regular files only. Any size is read rightly. */
bool step_drive_small_files(struct step *step, struct paths paths, struct error *err);
