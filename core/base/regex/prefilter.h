/* Choosing the sieve that lets the least of some text through to a regular expression. */
#pragma once

#include "base/regex/literals.h"
#include "base/simd/simd.h"

/* From the clues of a pattern of bytes, and padded lines. False where it would hold back too few.
 */
bool prefilter_choose(struct prefilter *prefilter, const struct regex_literals *literals,
                      const struct simd *simd, struct str sample);
