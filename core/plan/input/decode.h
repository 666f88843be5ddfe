/* Several compressed files at once. Their bytes still come out in order. */
#pragma once

#include "base/paths.h"
#include "engine/node.h"

/* Room before a block for the unfinished record that framing will put there. */
enum { HEADROOM = 8 << 10 };

/* As step_drive_files, for regular files only. */
bool step_drive_decoded(struct step *step, struct paths paths, struct error *err);
