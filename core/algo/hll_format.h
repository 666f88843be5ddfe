/* Sketches as values: in text, a HyperLogLog is its Redis value in base64. */
#pragma once

#include "algo/hll.h"
#include "base/error.h"
#include "batch/value.h"

/* Whether a value is a sound sketch, of any kind of text, and if so its estimate. */
bool sketch_estimate(struct value value, uint64_t *estimate);

/* Merge a sketch into a counter. The error says only what is wrong with it. */
bool sketch_read(struct value value, struct hll *into, struct pool *pool, struct error *err);

/* These give false or NULL bytes where memory runs out. */

bool sketch_write(const struct hll *hll, struct arena *arena, struct value *value);
struct str sketch_to_redis(const struct hll *hll, struct arena *arena);

/* Whether a string in Redis starts with a sketch's whole header. Any other is ordinary text. */
bool sketch_has_header(struct str bytes);

/* As sketch_read, from the bytes that Redis holds. */
bool sketch_from_redis(struct str bytes, struct hll *into, struct pool *pool, struct error *err);
