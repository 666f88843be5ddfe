#pragma once

#include "io/database/table.h"

/* The `drive` of SQLite's connector. */
bool sqlite_drive(const struct scan *scan, struct step *step, struct error *err);

/* Tell the listener of a database and its write-ahead log, as they are now. */
void sqlite_tell_files(struct context *context, const char *path);
