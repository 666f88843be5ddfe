/* Thrift's compact protocol, in which Parquet keeps its metadata. */
#pragma once

#include "base/str.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE, /* a field's header holds its boolean */
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

/* Bytes being read. After a fault `failed` stays set, and reads give zeros: check once. */
struct bytes_in {
    struct str rest;
    bool failed;
};

static inline void in_fail(struct bytes_in *in)
{
    in->rest.len = 0;
    in->failed = true;
}

static inline struct str in_bytes(struct bytes_in *in, uint64_t len)
{
    if (UNLIKELY(len > in->rest.len)) {
        in_fail(in);
        return in->rest;
    }

    struct str taken = { in->rest.bytes, len };

    in->rest = str_after(in->rest, len);
    return taken;
}

static inline uint8_t in_byte(struct bytes_in *in)
{
    struct str taken = in_bytes(in, 1);

    return taken.len ? (uint8_t)*taken.bytes : 0;
}

static inline uint64_t in_varint(struct bytes_in *in)
{
    uint64_t n = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = in_byte(in);

        n |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return n;
    }
    in_fail(in);
    return 0;
}

static inline int64_t in_zigzag(struct bytes_in *in)
{
    uint64_t n = in_varint(in);

    return (int64_t)(n >> 1 ^ -(n & 1));
}

/* A field of a struct, or an element of a list. Zero it before a struct's first field. */
struct thrift_field {
    int64_t id;
    enum thrift_type type;
};

/* Move to a struct's next field, whose value must then be read or skipped. False at its end. */
bool thrift_next(struct bytes_in *in, struct thrift_field *field);
void thrift_skip(struct bytes_in *in, struct thrift_field field);

/* Each of these fails where the field has another type. */

bool thrift_bool(struct bytes_in *in, struct thrift_field field);
int64_t thrift_integer(struct bytes_in *in, struct thrift_field field);
uint64_t thrift_size(struct bytes_in *in, struct thrift_field field);  /* fails if negative */
uint32_t thrift_count(struct bytes_in *in, struct thrift_field field); /* from 0 to INT32_MAX */
struct str thrift_binary(struct bytes_in *in, struct thrift_field field);
/* Gives the place before the struct's first field. */
struct thrift_field thrift_struct(struct bytes_in *in, struct thrift_field field);
/* Gives the number of elements, which is no more than that of the bytes left. */
size_t thrift_list(struct bytes_in *in, struct thrift_field field, struct thrift_field *element);
