/* Arrow's messages: their frames, the arrays that they describe, and the buffers of those. */
#include "base/codec/codec.h"
#include "base/limits.h"
#include "format/arrow/read.h"

#define MOST_LENGTH (UINT64_C(1) << 40) /* of a body or an array, so that sums cannot overflow */

enum arrow_framing arrow_frame(struct arrow_message *message, struct str bytes, const char *path,
                               struct error *err)
{
    uint32_t prefix[2];

    if (bytes.len < sizeof prefix)
        return FRAMING_SHORT;
    memcpy(prefix, bytes.bytes, sizeof prefix);
    if (prefix[0] != ARROW_CONTINUATION || prefix[1] > LIMIT_RECORD_BYTES) {
        arrow_damaged(err, path, "a message does not start where it should");
        return FRAMING_FAILED;
    }
    *message = (struct arrow_message){ { { bytes.bytes + sizeof prefix, prefix[1] } },
                                       .body_start = sizeof prefix + prefix[1] };
    message->length = message->body_start;
    if (bytes.len < message->body_start)
        return FRAMING_SHORT;
    if (!prefix[1])
        return FRAMING_WHOLE;

    struct flat_table root = flat_root(&message->metadata);
    uint64_t body_length = (uint64_t)flat_integer(root, MESSAGE_BODY_LENGTH, 8, 0);

    message->type = flat_integer(root, MESSAGE_HEADER_TYPE, 1, 0);
    message->header = flat_table(root, MESSAGE_HEADER);
    message->length += body_length;
    if (flat_integer(root, MESSAGE_VERSION, 2, 0) >= ARROW_V4 && message->header.at &&
        message->type >= ARROW_SCHEMA && message->type <= ARROW_RECORD_BATCH &&
        body_length < MOST_LENGTH && !message->metadata.damaged)
        return FRAMING_WHOLE;
    arrow_damaged(err, path, "a message does not parse");
    return FRAMING_FAILED;
}

/* Arrays */

/* The lists of a batch, which has the arrays of its fields in depth-first order. */
struct listing {
    struct arrow_records *records;
    struct flat_vector nodes, buffers, variadic;
    size_t node, buffer, view;
};

static bool damaged(const struct arrow_records *records, const char *how)
{
    return arrow_damaged(records->err, records->schema->path, how);
}

static bool list_buffers(struct listing *listing, struct arrow_array *array, uint64_t count)
{
    struct arrow_records *records = listing->records;
    uint64_t body_length = records->message->length - records->message->body_start;

    if (count > listing->buffers.count - listing->buffer)
        return damaged(records, "a batch has too few buffers");
    array->buffer_count = count;
    array->buffers = ARENA_ARRAY(records->arena, struct arrow_buffer, count + 1);
    if (!array->buffers)
        return error_memory(records->err);
    for (size_t i = 0; i < count; i++, listing->buffer++) {
        uint64_t start = flat_nth_word(listing->buffers, 2 * listing->buffer);
        uint64_t length = flat_nth_word(listing->buffers, 2 * listing->buffer + 1);

        if (start > body_length || length > body_length - start)
            return damaged(records, "a buffer lies outside its batch");
        array->buffers[i] = (struct arrow_buffer){ start, length };
    }
    return true;
}

static bool list_children(struct listing *listing, struct arrow_array *parent,
                          const struct arrow_field *fields, size_t count)
{
    struct arrow_records *records = listing->records;

    parent->children = ARENA_ZEROS(records->arena, struct arrow_array, count + 1);
    if (!parent->children)
        return error_memory(records->err);
    for (size_t i = 0; i < count; i++) {
        const struct arrow_field *field = &fields[i];
        struct arrow_array *array = &parent->children[i];
        bool is_view = field->tag == ARROW_UTF8_VIEW || field->tag == ARROW_BINARY_VIEW;

        if (listing->node == listing->nodes.count ||
            (is_view && listing->view == listing->variadic.count))
            return damaged(records, "a batch has too few arrays");
        array->field = field;
        array->length = flat_nth_word(listing->nodes, 2 * listing->node);
        array->has_nulls = flat_nth_word(listing->nodes, 2 * listing->node++ + 1);

        uint64_t more = is_view ? flat_nth_word(listing->variadic, listing->view++) : 0;

        if (array->length >= MOST_LENGTH || more >= MOST_LENGTH)
            return damaged(records, "an array has an impossible length");
        records->weight += array->length * sizeof(struct value);
        if (!list_buffers(listing, array, field->buffers + more) ||
            !list_children(listing, array, field->children, field->child_count))
            return false;
    }
    return true;
}

bool arrow_records_open(struct arrow_records *records, struct flat_table from,
                        const struct arrow_field *fields, size_t count)
{
    struct flat_table compression = flat_table(from, RECORDS_COMPRESSION);
    int64_t codec = compression.at ? flat_integer(compression, 0, 1, 0) : ARROW_UNCOMPRESSED;
    struct listing listing = { records, flat_structs(from, RECORDS_NODES, ARROW_PAIR_BYTES),
                               flat_structs(from, RECORDS_BUFFERS, ARROW_PAIR_BYTES),
                               flat_structs(from, RECORDS_VARIADIC, sizeof(uint64_t)) };

    records->root =
        (struct arrow_array){ .length = (uint64_t)flat_integer(from, RECORDS_LENGTH, 8, 0) };
    records->weight = records->message->length;
    if (!from.at || from.in->damaged || records->root.length >= MOST_LENGTH)
        return damaged(records, "a batch does not parse");
    if (codec < ARROW_UNCOMPRESSED || codec > ARROW_ZSTD)
        return damaged(records, "a batch is compressed in no known way");
    records->codec = (enum arrow_codec)codec;
    if (!list_children(&listing, &records->root, fields, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (records->root.children[i].length != records->root.length)
            return damaged(records, "the columns of a batch differ in length");
    return true;
}

/* Buffers */

static const char *read_body(struct arrow_records *records, uint64_t start, size_t length,
                             struct arena *arena)
{
    const struct arrow_message *message = records->message;

    if (message->body)
        return message->body + start;

    char *bytes = arena_alloc(arena, length + 1);
    bool ok = bytes ? message->source->read(message->source, message->body_offset + start, length,
                                            bytes, records->err)
                    : error_memory(records->err);

    return ok ? bytes : NULL;
}

static bool decompress(struct arrow_records *records, struct str packed, char *into, size_t length)
{
    const struct codec *codec = codec_named(records->codec == ARROW_ZSTD ? "zstd" : "lz4");
    void *decoder = codec->decoder_new(records->context);
    struct transfer transfer = { packed, into, length + 1, .starts = true, .last = true };
    enum decoded decoded = decoder ? DECODED_SOME : DECODED_NO_MEMORY;

    for (size_t left = SIZE_MAX; decoded == DECODED_SOME && transfer.in.len + transfer.room < left;
         transfer.starts = false) {
        left = transfer.in.len + transfer.room;
        decoded = codec->decode(decoder, &transfer);
    }
    if (decoder)
        codec->decoder_free(decoder);
    if (decoded == DECODED_NO_MEMORY)
        return error_memory(records->err);
    return (decoded == DECODED_MEMBER && transfer.room == 1) ||
           damaged(records, "a buffer does not decompress");
}

/* A compressed buffer starts with its length, which is -1 where it is stored as it was. */
static bool unpack(struct arrow_records *records, struct arrow_buffer *buffer)
{
    const uint64_t most_ratio = records->codec == ARROW_ZSTD ? 1 << 16 : 1 << 8;

    if (buffer->length < sizeof(uint64_t))
        return damaged(records, "a compressed buffer has no length");

    uint64_t length = load_u64(buffer->loaded);
    struct str packed = str_after((struct str){ buffer->loaded, buffer->length }, sizeof length);

    if (length == UINT64_MAX || !length) {
        *buffer = (struct arrow_buffer){ 0, length ? packed.len : 0, packed.bytes };
        return true;
    }
    if (length / most_ratio > packed.len)
        return damaged(records, "a compressed buffer has an impossible length");
    if (length >
        max_size(records->context->memory + records->context->memory_held_back, LIMIT_RECORD_BYTES))
        return error_failed(records->err,
                            "%s has a compressed buffer that passes the memory budget",
                            records->schema->path);

    char *bytes = arena_alloc(records->arena, length + 1);

    *buffer = (struct arrow_buffer){ 0, length, bytes };
    return bytes ? decompress(records, packed, bytes, length) : error_memory(records->err);
}

bool arrow_load(struct arrow_records *records, struct arrow_buffer *buffer)
{
    if (buffer->loaded)
        return true;
    buffer->loaded = read_body(records, buffer->start, buffer->length, records->arena);
    return buffer->loaded &&
           (records->codec == ARROW_UNCOMPRESSED || !buffer->length || unpack(records, buffer));
}

const char *arrow_fetch(struct arrow_records *records, struct arrow_buffer *buffer, uint64_t first,
                        uint64_t count, size_t size, struct arena *arena)
{
    if (records->codec != ARROW_UNCOMPRESSED && !arrow_load(records, buffer))
        return NULL;
    if (size && (first > buffer->length / size || count > buffer->length / size - first)) {
        damaged(records, "a buffer is too short for its array");
        return NULL;
    }
    if (buffer->loaded)
        return buffer->loaded + first * size;
    return read_body(records, buffer->start + first * size, count * size, arena);
}
