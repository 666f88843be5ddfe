/* The decoder of bzip2, for the table of codecs. It takes all of a file's members as one. */
#pragma once

#include "base/codec/codec.h"

void *bzip2_decoder_new(const struct context *context);
enum decoded bzip2_decode(void *decoder, struct transfer *transfer);
void bzip2_decoder_free(void *decoder);
