/* The statements that define: `name = …`, `let name = …` and `def name = …`. */
#pragma once

#include "session/session.h"
#include "session/statement.h"

bool define_eval(struct run *run, struct str cell, const struct statement *statement);
