#pragma once

#include "io/database/table.h"

/* The `drive` of PostgreSQL's connector. */
bool postgres_drive(const struct scan *scan, struct step *step, struct error *err);
