#include "format/parquet/thrift.h"

enum { DEPTH_MAX = 64, LONG_LIST = 15 };

bool thrift_next(struct bytes_in *in, struct thrift_field *field)
{
    uint8_t header = in_byte(in);

    field->type = header & 15;
    if (field->type == THRIFT_STOP)
        return false;
    field->id = header >> 4 ? field->id + (header >> 4) : (int16_t)in_zigzag(in);
    return !in->failed;
}

static bool expect(struct bytes_in *in, bool condition)
{
    if (!condition)
        in_fail(in);
    return !in->failed;
}

static bool is_bool(enum thrift_type type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE;
}

bool thrift_bool(struct bytes_in *in, struct thrift_field field)
{
    return expect(in, is_bool(field.type)) && field.type == THRIFT_TRUE;
}

int64_t thrift_integer(struct bytes_in *in, struct thrift_field field)
{
    if (field.type == THRIFT_BYTE)
        return (int8_t)in_byte(in);
    return expect(in, field.type >= THRIFT_I16 && field.type <= THRIFT_I64) ? in_zigzag(in) : 0;
}

uint64_t thrift_size(struct bytes_in *in, struct thrift_field field)
{
    int64_t n = thrift_integer(in, field);

    return expect(in, n >= 0) ? (uint64_t)n : 0;
}

uint32_t thrift_count(struct bytes_in *in, struct thrift_field field)
{
    uint64_t n = thrift_size(in, field);

    return expect(in, n <= INT32_MAX) ? (uint32_t)n : 0;
}

struct str thrift_binary(struct bytes_in *in, struct thrift_field field)
{
    expect(in, field.type == THRIFT_BINARY);
    return in_bytes(in, in_varint(in));
}

struct thrift_field thrift_struct(struct bytes_in *in, struct thrift_field field)
{
    expect(in, field.type == THRIFT_STRUCT);
    return (struct thrift_field){ 0 };
}

/* Outside a field's header, a boolean takes a byte. */
static struct thrift_field element_of_type(enum thrift_type type)
{
    return (struct thrift_field){ .type = is_bool(type) ? THRIFT_BYTE : type };
}

size_t thrift_list(struct bytes_in *in, struct thrift_field field, struct thrift_field *element)
{
    expect(in, field.type == THRIFT_LIST || field.type == THRIFT_SET);

    uint8_t header = in_byte(in);
    uint64_t count = header >> 4 == LONG_LIST ? in_varint(in) : header >> 4;

    *element = element_of_type(header & 15);
    return expect(in, count <= in->rest.len) ? count : 0;
}

static void skip(struct bytes_in *in, struct thrift_field field, unsigned depth);

static void skip_map(struct bytes_in *in, unsigned depth)
{
    uint64_t count = in_varint(in);
    uint8_t types = count ? in_byte(in) : 0;

    for (; count && !in->failed; count--) {
        skip(in, element_of_type(types >> 4), depth);
        skip(in, element_of_type(types & 15), depth);
    }
}

static void skip(struct bytes_in *in, struct thrift_field field, unsigned depth)
{
    struct thrift_field inner = { 0 };

    if (!expect(in, depth < DEPTH_MAX))
        return;
    switch (field.type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_BYTE:
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        thrift_integer(in, field);
        break;
    case THRIFT_DOUBLE:
    case THRIFT_UUID:
        in_bytes(in, field.type == THRIFT_UUID ? 16 : sizeof(double));
        break;
    case THRIFT_BINARY:
        thrift_binary(in, field);
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (size_t left = thrift_list(in, field, &inner); left && !in->failed; left--)
            skip(in, inner, depth + 1);
        break;
    case THRIFT_MAP:
        skip_map(in, depth + 1);
        break;
    case THRIFT_STRUCT:
        while (thrift_next(in, &inner))
            skip(in, inner, depth + 1);
        break;
    default:
        in_fail(in);
    }
}

void thrift_skip(struct bytes_in *in, struct thrift_field field)
{
    skip(in, field, 0);
}
