/* The catalog holds spells without their passwords, which only this process remembers. */
#pragma once

#include "session/session.h"

/* The spell of a definition's run as it is stored; to be freed. NULL where memory runs out. */
char *spell_record(struct run *run);

/* A name's stored spell as it was typed, in the run's arena; or NULL bytes, with the error set. */
struct str spell_recall(struct run *run, const char *name, const char *stored);
