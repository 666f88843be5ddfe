/* Sketches as values: in text, a HyperLogLog is its Redis value in base64. */
#pragma once

#include "base/error.h"
#include "batch/value.h"

/* Whether a value is a sketch, by its kind or, once it has been through a file, by its text. */
bool value_is_sketch(struct value value);

/* Estimate the size of the union of some sketches. Nils add nothing; other text is an error. */
bool sketches_count(const struct value *sketches, size_t count, uint64_t *estimate,
                    struct error *err);
