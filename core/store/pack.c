#include "store/pack.h"

#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/simd/wide_hash.h"

enum { WRITEBACK_BYTES = 4 << 20 };

bool pack_start(struct pack *pack, int fd, bool durable, struct error *err)
{
    const uint64_t head[] = { load_u64(CHECKPOINT_MAGIC), STORE_VERSION };

    *pack = (struct pack){ fd, durable, sizeof head };
    return pack_write(pack, (struct str){ (const char *)head, sizeof head }, 0, err);
}

bool pack_write(struct pack *pack, struct str bytes, uint64_t offset, struct error *err)
{
    uint64_t from = offset / WRITEBACK_BYTES, to = (offset + bytes.len) / WRITEBACK_BYTES;

    if (!fd_write_at(pack->fd, bytes, offset))
        return error_errno(err, "cannot store the rows");
    if (pack->durable && to > from)
        fd_start_writeback(pack->fd, from * WRITEBACK_BYTES, (to - from) * WRITEBACK_BYTES);
    return true;
}

bool pack_add(struct pack *pack, struct str bytes, struct block *place, struct error *err)
{
    *place = block_at(pack_reserve(pack, bytes.len), bytes);
    return pack_write(pack, bytes, place->offset, err);
}

bool pack_end(struct pack *pack, struct block last, struct error *err)
{
    return pack_write(pack, (struct str){ (const char *)&last, sizeof last },
                      pack_reserve(pack, sizeof last), err);
}

struct block block_at(uint64_t offset, struct str bytes)
{
    return (struct block){ offset, bytes.len, 0, wide_hash(bytes) };
}
