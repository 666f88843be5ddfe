/*
 * A SIMD prefilter for regular expressions, in the manner of Hyperscan's Teddy. It tests a few
 * consecutive bytes against nibble lookup tables, with one bit for each of eight buckets of
 * literals, and only the lines that pass are given to the regular expression.
 */
#pragma once

#include "base/regex/literals.h"
#include "base/simd/simd.h"

/*
 * Build the prefilter for the literals of a pattern of bytes, tuned on a sample of padded lines.
 * False if it would pass more than two thirds of those lines, and so not pay.
 */
bool prefilter_choose(struct prefilter *prefilter, const struct regex_literals *literals,
                      const struct simd *simd, struct str sample);
