/* Writing a file of checkpoints. Several recordings may add their row groups to it at once. */
#pragma once

#include "store/checkpoint.h"

struct pack {
    int fd;
    bool durable; /* it will be synced, so its bytes start for the disk as they are written */
    _Atomic uint64_t end;
};

/* Start with the head, in an empty file. */
bool pack_start(struct pack *pack, int fd, bool durable, struct error *err);

/* Give the offset of room for that many bytes, to be written next. */
static inline uint64_t pack_reserve(struct pack *pack, size_t len)
{
    return atomic_fetch_add(&pack->end, len);
}

bool pack_write(struct pack *pack, struct str bytes, uint64_t offset, struct error *err);

/* Do both, and tell where the bytes lie. */
bool pack_add(struct pack *pack, struct str bytes, struct block *place, struct error *err);

/* End with the tail, which locates a footer or an index. */
bool pack_end(struct pack *pack, struct block last, struct error *err);

struct block block_at(uint64_t offset, struct str bytes);
