#pragma once

#include "base/arena.h"
#include "base/context.h"
#include "weir.h"

/* Fill in a context's settings from the options, the environment and the machine, in that order. */
bool settings_resolve(struct context *settings, const struct weir_options *options,
                      struct arena *arena, struct error *err);

/* The folder that this program is in. */
struct str program_folder(struct arena *arena);
