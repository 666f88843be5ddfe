/* Small things that are asked of the operating system. */
#pragma once

#include "base/error.h"

/* The value of an environment variable; NULL if it is not set, or is empty. */
const char *from_environment(const char *name);

/* Whether PATH has a program of this name. */
bool is_on_path(const char *program);

/* Fill at most 256 bytes with ones that nobody can guess. */
bool random_fill(void *bytes, size_t len, struct error *err);
