#include "base/dict.h"

#include <stdlib.h>
#include <xxhash.h>

/* Linear probing: the slot that has the key, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct dict *dict, const char *key)
{
    size_t mask = 2 * dict->capacity - 1, at = XXH3_64bits(key, strlen(key)) & mask;

    while (dict->slots[at] && strcmp(dict->items[dict->slots[at] - 1].key, key))
        at = (at + 1) & mask;
    return &dict->slots[at];
}

static struct dict_item *find_item(const struct dict *dict, const char *key)
{
    uint32_t slot = dict->used ? *find_slot(dict, key) : 0;

    return slot ? &dict->items[slot - 1] : NULL;
}

void *dict_get(const struct dict *dict, const char *key)
{
    const struct dict_item *item = find_item(dict, key);

    return item ? item->value : NULL;
}

static void append(struct dict *dict, struct dict_item item)
{
    *find_slot(dict, item.key) = (uint32_t)dict->used + 1;
    dict->items[dict->used++] = item;
    dict->count++;
}

/* Double the room for the live items, and drop those that were removed. */
static bool rebuild(struct dict *dict)
{
    struct dict larger = { .capacity = 2 };

    while (larger.capacity < 2 * dict->count)
        larger.capacity *= 2;
    larger.items = calloc(larger.capacity, sizeof *larger.items + 2 * sizeof *larger.slots);
    if (!larger.items)
        return false;
    larger.slots = (uint32_t *)(larger.items + larger.capacity);
    for (size_t i = 0; dict->items && i < dict->used; i++) {
        if (dict->items[i].value)
            append(&larger, dict->items[i]);
        else
            free(dict->items[i].key);
    }
    free(dict->items);
    *dict = larger;
    return true;
}

bool dict_put(struct dict *dict, const char *key, void *value)
{
    struct dict_item *item = find_item(dict, key);

    if (item) {
        dict->count = dict->count - (item->value != NULL) + (value != NULL);
        item->value = value;
        return true;
    }
    if (!value)
        return true;
    if ((!dict->items || dict->used == dict->capacity) && !rebuild(dict))
        return false;

    char *copy = strdup(key);

    if (copy)
        append(dict, (struct dict_item){ copy, value });
    return copy;
}

bool dict_put_text(struct dict *dict, const char *key, const char *text)
{
    char *old = dict_get(dict, key), *copy = strdup(text);
    bool ok = copy && dict_put(dict, key, copy);

    free(ok ? old : copy);
    return ok;
}

struct dict_item *dict_next(const struct dict *dict, const struct dict_item *item)
{
    for (size_t i = item ? (size_t)(item - dict->items) + 1 : 0; i < dict->used; i++)
        if (dict->items[i].value)
            return &dict->items[i];
    return NULL;
}

void dict_release(struct dict *dict, void (*release)(void *value))
{
    for (size_t i = 0; i < dict->used; i++) {
        if (release && dict->items[i].value)
            release(dict->items[i].value);
        free(dict->items[i].key);
    }
    free(dict->items);
    *dict = (struct dict){ 0 };
}
