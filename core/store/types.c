/*
 * A text has two bytes for each column: its kind, and the low byte of its flags.
 * Where a source declared types, each column's follows, after a byte that says whether it has one.
 */
#include "store/types.h"

#include "base/limits.h"

enum { PLAIN_BYTES = 2 };
enum { IS_INSTANT = 1, IS_DURATION = 2, HAS_ZONE = 4, HAS_CATEGORIES = 8 };

static void pack_categories(struct buf *out, const struct categories *categories)
{
    buf_add(out, (uint8_t[]){ categories->bits, categories->is_unsigned, categories->is_ordered },
            3);
    pack_word(out, categories->count);
    for (size_t i = 0; i < categories->count; i++)
        pack_text(out, categories->names[i]);
}

static void pack_declared(struct buf *out, const struct declared_type *type)
{
    uint8_t flags = (type->is_instant ? IS_INSTANT : 0) | (type->is_duration ? IS_DURATION : 0) |
                    (type->zone.len ? HAS_ZONE : 0) | (type->categories ? HAS_CATEGORIES : 0);
    const uint8_t small[] = { type->kind,  type->bits,        type->precision,
                              type->scale, type->is_unsigned, flags };

    buf_add(out, small, sizeof small);
    pack_word(out, type->length);
    pack_text(out, type->name);
    if (type->zone.len)
        pack_text(out, type->zone);
    if (type->categories)
        pack_categories(out, type->categories);
    pack_word(out, type->child_count);
    for (size_t i = 0; i < type->child_count; i++)
        pack_declared(out, &type->children[i]);
}

void pack_types(struct buf *out, const struct schema *schema, struct str found)
{
    size_t count = schema->names ? found.len / sizeof(struct column_type) : 0;

    pack_word(out, count * PLAIN_BYTES);
    for (size_t i = 0; i < count; i++) {
        const struct column_type *type = (const struct column_type *)found.bytes + i;

        buf_add(out, (uint8_t[]){ type->kind, (uint8_t)type->flags }, PLAIN_BYTES);
    }
    for (size_t i = 0; schema->names && schema->types && i < schema->width; i++) {
        const struct declared_type *declared = schema->types[i].declared;

        buf_add_byte(out, (char)(declared != NULL));
        if (declared)
            pack_declared(out, declared);
    }
}

static const struct categories *unpack_categories(struct unpacker *in)
{
    struct categories *categories = unpack_alloc(in, 1, sizeof *categories);

    if (!categories)
        return NULL;
    *categories = (struct categories){ .bits = unpack_byte(in) };
    categories->is_unsigned = unpack_byte(in);
    categories->is_ordered = unpack_byte(in);
    categories->count = unpack_word(in);
    in->failed |= categories->count > in->rest.len || categories->bits > 64;

    struct str *names = unpack_alloc(in, categories->count, sizeof *names);

    categories->names = names;
    for (size_t i = 0; names && !in->failed && i < categories->count; i++)
        names[i] = unpack_text(in);
    return categories;
}

static void unpack_declared(struct unpacker *in, struct declared_type *type, unsigned depth)
{
    type->kind = unpack_byte(in);
    type->bits = unpack_byte(in);
    type->precision = unpack_byte(in);
    type->scale = unpack_byte(in);
    type->is_unsigned = unpack_byte(in);

    uint8_t flags = unpack_byte(in);

    type->is_instant = flags & IS_INSTANT;
    type->is_duration = flags & IS_DURATION;
    type->length = (uint32_t)unpack_word(in);
    type->name = unpack_text(in);
    type->zone = flags & HAS_ZONE ? unpack_text(in) : STR("");
    type->categories = flags & HAS_CATEGORIES ? unpack_categories(in) : NULL;
    type->child_count = unpack_word(in);
    in->failed |= type->child_count > in->rest.len || depth > LIMIT_NESTING;

    struct declared_type *children = unpack_alloc(in, type->child_count, sizeof *children);

    type->children = children;
    for (size_t i = 0; children && !in->failed && i < type->child_count; i++)
        unpack_declared(in, &children[i], depth + 1);
}

void unpack_types(struct unpacker *in, struct schema *schema)
{
    struct str plain = in->rest.len ? unpack_text(in) : STR("");

    if (!plain.len && !in->rest.len)
        return;

    in->failed |= !schema->names || (plain.len && plain.len != schema->width * PLAIN_BYTES);

    struct column_type *types = unpack_alloc(in, schema->width, sizeof *types);

    schema->types = types;
    for (size_t i = 0; types && i < schema->width; i++) {
        bool is_declared = in->rest.len && unpack_byte(in);
        struct declared_type *declared = is_declared ? unpack_alloc(in, 1, sizeof *declared) : NULL;

        types[i] = (struct column_type){ .declared = declared };
        if (plain.len > i * PLAIN_BYTES) {
            types[i].kind = (uint8_t)plain.bytes[i * PLAIN_BYTES];
            types[i].flags = (uint8_t)plain.bytes[i * PLAIN_BYTES + 1];
        }
        if (declared)
            unpack_declared(in, declared, 0);
    }
}
