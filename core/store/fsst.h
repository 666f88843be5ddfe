/*
 * FSST, Fast Static Symbol Table compression (Boncz, Neumann and Leis, 2020). Up to 255 common
 * substrings of one to eight bytes each get a one-byte code, and any other byte is escaped. That
 * saves less than zstd does, but is several times as fast both ways.
 */
#pragma once

#include "store/packed.h"

struct symbols; /* free() it */

/* Choose symbols that suit some padded text. NULL where memory runs out. */
struct symbols *fsst_learn(struct str text, struct arena *scratch);

/* Write any padded text, along with the symbol table that is needed to read it back. */
void pack_symbols(struct buf *out, const struct symbols *symbols, struct str text);
struct str unpack_symbols(struct unpacker *in);
