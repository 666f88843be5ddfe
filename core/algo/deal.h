/*
 * The first pass of a sample sort: deals the records of some piles into parts, each of which fits
 * in a cache and comes wholly before the next. The records stay where they are.
 */
#pragma once

#include "algo/pile.h"
#include "algo/splitters.h"

struct part {
    struct page *first, *last; /* of pointers to its records */
    size_t count;
    bool uniform; /* it is that many copies of its first record */
};

/* A zeroed deal is empty. */
struct deal {
    struct arena arena;
    struct part *parts;
    size_t part_count, next;
    struct slab pages;
    size_t weight;      /* that a part aims at */
    size_t record_size; /* on average */
    struct order order;
};

/* On all threads if there are several piles; else on the caller's, which may be a worker. */
bool deal_piles(struct deal *deal, const struct pile *piles, size_t count, struct order order,
                struct error *err);
void deal_release(struct deal *deal);

/* Take the next part that has records; false at the end. One thread at a time. */
bool deal_next(struct deal *deal, struct part *part);

/* The part's records in order, in the arena; NULL where memory runs out. */
struct entry *part_sort(const struct deal *deal, const struct part *part, struct arena *arena);
