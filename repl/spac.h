/* `weir select -f`, which is spac's command: its flags become a spell of zline and pluck. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool spac_is_command(const char *const *words, size_t count);

/* Give the spell's words and set their count, in one allocation; or NULL, with the problem told. */
const char **spac_spell(const char *const *words, size_t *count);
