/* Hints that only the session can give, as it knows the names and the whole statement. */
#pragma once

#include "session/session.h"
#include "session/statement.h"

/* Improve the hint of a bad spell, whose span is within the cell. */
void hint_at_failure(struct run *run, struct str cell, const struct statement *statement);
