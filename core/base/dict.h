/*
 * A hash map from C strings to pointers, which keeps the order of insertion. It copies its keys.
 * A zeroed dict is empty. Rows are hashed elsewhere: see algo/hash/key_table.h.
 */
#pragma once

#include "base/str.h"

struct dict_item {
    char *key;
    void *value; /* NULL once it is removed */
};

struct dict {
    struct dict_item *items;
    uint32_t *slots;       /* twice the capacity; each is 0, or 1 + the index of an item */
    size_t used, capacity; /* of items, removed ones included */
    size_t count;
};

void *dict_get(const struct dict *dict, const char *key); /* NULL if it is absent */

/* A NULL value removes the key. Only adding a key can fail, or disturb an iteration. */
bool dict_put(struct dict *dict, const char *key, void *value);

/* For a dict whose values are texts, which it owns: put a copy, and free what that replaces. */
bool dict_put_text(struct dict *dict, const char *key, const char *text);

/* The item after one, or the first for NULL. Gives NULL at the end. */
struct dict_item *dict_next(const struct dict *dict, const struct dict_item *item);

#define DICT_EACH(item, dict)                                                                      \
    for (struct dict_item * (item) = dict_next(dict, NULL); (item); (item) = dict_next(dict, item))

/* `release`, unless it is NULL, is called on each value. */
void dict_release(struct dict *dict, void (*release)(void *value));
