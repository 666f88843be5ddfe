/* Reading the addresses of an archive's entries one after another, as \< does. */
#pragma once

#include "io/archive/container.h"

/*
 * The archive of the last address. Where a second one names it too, it is unpacked, so that its
 * entries take one more pass in all, and not one each. A zeroed one is safe to release.
 */
struct last_archive {
    struct container container;
    bool is_unpacked;
};

bool is_entry_scheme(const struct op *scheme);

/* From a step's finish: drive the bytes at PATH:ENTRY, which must last as long as the plan. */
bool step_drive_entry(struct step *step, struct last_archive *last, struct arena *arena,
                      const char *address, struct error *err);
