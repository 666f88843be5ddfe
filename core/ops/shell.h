/* A program as a stage. */
#pragma once

#include "extern/process.h"
#include "plan/bind.h"

/*
 * Feed the text of the plan so far, without any header, to a command, and go on with the bytes that
 * it prints. The command must last as long as the plan.
 */
bool bind_command(struct binder *binder, const struct command *command);
