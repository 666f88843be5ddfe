/* Writing Thrift's compact protocol. Within a struct, fields must come in rising order. */
#pragma once

#include "base/buf.h"
#include "format/parquet/thrift.h"

/* A struct that is being written. */
struct thrift_out {
    struct buf *out;
    int last; /* the id of its latest field */
};

static inline void put_varint(struct buf *out, uint64_t n)
{
    for (; n >= 128; n >>= 7)
        buf_add_byte(out, (char)(n | 128));
    buf_add_byte(out, (char)n);
}

static inline void put_zigzag(struct buf *out, int64_t n)
{
    put_varint(out, (uint64_t)n << 1 ^ (uint64_t)(n >> 63));
}

static inline void put_binary(struct buf *out, struct str bytes)
{
    put_varint(out, bytes.len);
    buf_add_str(out, bytes);
}

/* No id that weir writes is more than 15 past the one before, so each header is one byte. */
static inline void thrift_put_field(struct thrift_out *to, int id, enum thrift_type type)
{
    buf_add_byte(to->out, (char)((id - to->last) << 4 | type));
    to->last = id;
}

static inline void thrift_put_bool(struct thrift_out *to, int id, bool truth)
{
    thrift_put_field(to, id, truth ? THRIFT_TRUE : THRIFT_FALSE);
}

static inline void thrift_put_i32(struct thrift_out *to, int id, uint64_t n)
{
    thrift_put_field(to, id, THRIFT_I32);
    put_zigzag(to->out, (int64_t)n);
}

static inline void thrift_put_i64(struct thrift_out *to, int id, uint64_t n)
{
    thrift_put_field(to, id, THRIFT_I64);
    put_zigzag(to->out, (int64_t)n);
}

static inline void thrift_put_binary(struct thrift_out *to, int id, struct str bytes)
{
    thrift_put_field(to, id, THRIFT_BINARY);
    put_binary(to->out, bytes);
}

/* The elements follow. */
static inline void thrift_put_list(struct thrift_out *to, int id, enum thrift_type element,
                                   size_t count)
{
    thrift_put_field(to, id, THRIFT_LIST);
    buf_add_byte(to->out, (char)(min_size(count, 15) << 4 | element));
    if (count >= 15)
        put_varint(to->out, count);
}

static inline struct thrift_out thrift_put_struct(struct thrift_out *to, int id)
{
    thrift_put_field(to, id, THRIFT_STRUCT);
    return (struct thrift_out){ to->out };
}

static inline void thrift_end(struct thrift_out to)
{
    buf_add_byte(to.out, THRIFT_STOP);
}

/* A union whose member is a struct with no fields. */
static inline void thrift_put_choice(struct thrift_out to, int member)
{
    thrift_end(thrift_put_struct(&to, member));
    thrift_end(to);
}
