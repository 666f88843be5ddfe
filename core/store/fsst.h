/*
 * Text as one byte for each of up to 255 symbols: runs of one to eight bytes that are common in
 * it. That saves less than zstd does, but is several times as fast both ways. The idea is FSST's
 * (Boncz, Neumann and Leis, 2020).
 */
#pragma once

#include "store/packed.h"

struct symbols; /* free() it */

/* Choose symbols that suit some padded text. NULL where memory runs out. */
struct symbols *fsst_learn(struct str text, struct arena *scratch);

/* Any padded text, with the symbols that it takes to read it back. */
void pack_symbols(struct buf *out, const struct symbols *symbols, struct str text);
struct str unpack_symbols(struct unpacker *in);
