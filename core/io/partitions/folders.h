/* Folders such as year=2024/, as Hive lays them out, give a column to the files below them. */
#pragma once

#include "batch/schema.h"

#define NIL_PARTITION "__HIVE_DEFAULT_PARTITION__"

struct partitions {
    struct schema keys;   /* in the order in which they first come; it has no width if none does */
    struct value *values; /* a row for each file; VALUE_MISSING where its path lacks a key */
};

static inline const struct value *partition_of(const struct partitions *partitions, size_t file)
{
    return partitions->values + file * partitions->keys.width;
}

/* False where memory runs out. */
bool partitions_find(struct partitions *partitions, const char *const *paths, size_t count,
                     struct arena *arena);

/* Whether a folder's entry of this name is no part of the data, as .crc and _SUCCESS are not. */
bool name_is_hidden(const char *name);
