/* The encoding of dates and times. share/doc/store.md gives the layout. */
#pragma once

#include "store/encoder.h"

bool encode_times(struct encoder *e);

/* These are as in column.h, once the tags and the encoding have been read. */
void decode_times(struct unpacker *in, struct wanted wanted, struct packed tags, struct value *out);
bool decode_time_vector(struct unpacker *in, struct wanted wanted, struct packed tags,
                        unsigned types, struct vector *out);
