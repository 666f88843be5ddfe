/* One function lists the members of a layout for both directions, so that they cannot disagree. */
#include "format/layout_codec.h"

struct transfer {
    struct buf *out; /* NULL while decoding */
    struct str in;
    struct arena *arena;
    bool failed;
};

static void transfer_bytes(struct transfer *transfer, void *member, size_t size)
{
    if (transfer->out) {
        buf_add(transfer->out, member, size);
    } else if (size > transfer->in.len) {
        transfer->failed = true;
    } else if (!transfer->failed) {
        memcpy(member, transfer->in.bytes, size);
        transfer->in = str_after(transfer->in, size);
    }
}

#define TRANSFER(transfer, member) transfer_bytes(transfer, &(member), sizeof(member))

/* Give an array that may be NULL: the same one, or while decoding, zeroed room for it. */
static void *transfer_array(struct transfer *transfer, const void *items, size_t count, size_t size)
{
    bool exists = items && count;

    TRANSFER(transfer, exists);
    if (transfer->out || !exists)
        return exists ? (void *)items : NULL;

    void *room = count <= transfer->in.len ? arena_zalloc(transfer->arena, count, size) : NULL;

    transfer->failed |= !room;
    return room;
}

static void transfer_text(struct transfer *transfer, struct str *text)
{
    TRANSFER(transfer, text->len);

    char *bytes = transfer_array(transfer, text->bytes, text->len, 1);

    if (bytes)
        transfer_bytes(transfer, bytes, text->len);
    if (!transfer->out)
        *text = bytes ? (struct str){ bytes, text->len } : (struct str){ value_no_text, 0 };
}

static void transfer_columns(struct transfer *transfer, struct layout *layout)
{
    TRANSFER(transfer, layout->width);

    size_t width = layout->width;

    layout->names = transfer_array(transfer, layout->names, width, sizeof *layout->names);
    layout->widths = transfer_array(transfer, layout->widths, width, sizeof *layout->widths);
    layout->types = transfer_array(transfer, layout->types, width, sizeof *layout->types);
    for (size_t i = 0; layout->names && i < width; i++)
        transfer_text(transfer, &layout->names[i]);
    for (size_t i = 0; layout->widths && i < width; i++)
        TRANSFER(transfer, layout->widths[i]);
    for (size_t i = 0; layout->types && i < width; i++) {
        TRANSFER(transfer, layout->types[i].kind);
        TRANSFER(transfer, layout->types[i].flags);
    }
}

static void transfer_body(struct transfer *transfer, struct body *body)
{
    transfer_text(transfer, &body->header);
    TRANSFER(transfer, body->numeric);
    TRANSFER(transfer, body->head_lines);
    TRANSFER(transfer, body->is_ragged);
    TRANSFER(transfer, body->starts_with_prose);
    TRANSFER(transfer, body->starts_with_hash);
    TRANSFER(transfer, body->is_literal);
    TRANSFER(transfer, body->has_footer_rows);
    TRANSFER(transfer, body->footer_rows);
}

static void transfer_layout(struct transfer *transfer, struct layout *layout, struct str *format)
{
    transfer_text(transfer, format);
    TRANSFER(transfer, layout->prefix_lines);
    TRANSFER(transfer, layout->prefix_bytes);
    TRANSFER(transfer, layout->cr_lines);
    TRANSFER(transfer, layout->titles);
    TRANSFER(transfer, layout->units_line);
    TRANSFER(transfer, layout->headless);
    TRANSFER(transfer, layout->separator);
    TRANSFER(transfer, layout->quoted);
    TRANSFER(transfer, layout->backslashes);
    TRANSFER(transfer, layout->padded);
    TRANSFER(transfer, layout->skips_bad);
    transfer_columns(transfer, layout);
    transfer_body(transfer, &layout->body);
}

void layout_encode(const struct layout *layout, struct buf *out)
{
    struct layout copy = *layout;
    struct str format = str_of(layout->format->name);

    transfer_layout(&(struct transfer){ out }, &copy, &format);
}

bool layout_decode(struct layout *layout, struct str bytes, struct arena *arena)
{
    struct transfer transfer = { .in = bytes, .arena = arena };
    struct str format = { 0 };

    transfer_layout(&transfer, layout, &format);
    layout->format = transfer.failed ? NULL : format_named(format);
    return layout->format;
}
