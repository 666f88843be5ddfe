#include "io/typed/source.h"

#include "base/limits.h"
#include "io/archive/container.h"
#include "plan/input/files.h"

static const struct typed_reader *const readers[] = { &parquet_reader, &arrow_reader };

const struct typed_reader *typed_reader_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (!strcmp(name, readers[i]->name))
            return readers[i];
    return NULL;
}

const struct typed_reader *typed_reader_for_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (path_has_extension(path, readers[i]->extensions))
            return readers[i];
    return NULL;
}

const struct typed_reader *typed_reader_of(struct str head)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->has_magic(head))
            return readers[i];
    return NULL;
}

/* Columns */

static enum column_kind kind_of(const struct declared_type *type)
{
    switch (type->kind) {
    case DECLARED_NULL:
    case DECLARED_JSON:
        return COLUMN_UNKNOWN;
    case DECLARED_BOOLEAN:
        return COLUMN_BOOLEANS;
    case DECLARED_INTEGER:
    case DECLARED_FLOAT:
    case DECLARED_DECIMAL:
        return COLUMN_NUMBERS;
    case DECLARED_DATE:
    case DECLARED_TIMESTAMP:
        return COLUMN_TIMES;
    default:
        return COLUMN_TEXT;
    }
}

bool layout_declare(struct layout *layout, const struct format *format,
                    const struct declared_type *table, struct arena *arena, struct error *err)
{
    size_t width = table->child_count;

    if (width > LIMIT_COLUMNS)
        return error_failed(err, "%s has more than %d columns, the limit", layout->path,
                            LIMIT_COLUMNS);
    *layout =
        (struct layout){ format, layout->path, .names = ARENA_ARRAY(arena, struct str, width),
                         .width = width, .types = ARENA_ARRAY(arena, struct column_type, width) };
    if (!layout->names || !layout->types)
        return error_memory(err);
    for (size_t i = 0; i < width; i++) {
        const struct declared_type *type = &table->children[i];

        layout->names[i] = type->name.len ? arena_str(arena, type->name) : column_letters(arena, i);
        layout->types[i] = (struct column_type){ kind_of(type), .declared = type };
        if (!layout->names[i].bytes)
            return error_memory(err);
    }
    return names_make_unique(arena, layout->names, width) || error_memory(err);
}

void explain_typed_inputs(const void *table, struct buf *out)
{
    const struct read_params *params = table;

    buf_printf(out, "%s %s", params->inputs->typed->name, params->inputs->layout.path);
    if (params->count > 1)
        buf_printf(out, " and %zu more", params->count - 1);
}

/* Seekable files */

static struct timespec modified_at(const struct file_source *opened)
{
    struct stat info;

    return fstat(opened->input.fd, &info) ? (struct timespec){ 0 } : info.st_mtim;
}

static struct seekable seekable_of(const struct file_source *opened)
{
    struct object *object = opened->input.object;

    return (struct seekable){ -1, object ? EFFECT_OUTSIDE : 0, opened->source.size,
                              modified_at(opened), object };
}

bool seekable_describe_file(struct read_input *input, seekable_describer *describe,
                            struct context *context, struct arena *arena, struct error *err)
{
    struct file_source opened;
    bool ok = file_source_open(&opened, context, input->layout.path, -1, err);

    /* An object goes by its name, as its first bytes would cost a request. */
    if (ok && (opened.input.object ? !codec_for_path(input->layout.path)
                                   : input_is_plain_file(&opened.input)))
        ok = describe(input, &opened, seekable_of(&opened), arena, err);
    file_source_close(&opened);
    return ok;
}

static bool copy_to_scratch(struct binder *binder, struct read_input *input, struct seekable *copy)
{
    struct binder branch = binder_branch(binder);
    struct stat info;

    branch.head = input->bytes;
    if (!branch.head && !bind_files(&branch, (struct paths){ &input->layout.path, 1 }))
        return false;
    if (!bind_into_scratch(&branch, &copy->scratch))
        return false;
    if (fstat(copy->scratch, &info))
        return error_errno(binder->error, "cannot read %s", input->layout.path);
    copy->effects = branch.head->effects;
    copy->size = (uint64_t)info.st_size;
    return true;
}

bool seekable_describe_copy(struct binder *binder, struct read_input *input,
                            seekable_describer *describe)
{
    struct seekable copy = { 0 };
    struct file_source opened;

    if (!(input->member && member_as_seekable(input->member, &copy)) &&
        !copy_to_scratch(binder, input, &copy))
        return false;
    input->bytes = NULL;

    bool ok = seekable_reopen(&opened, input->layout.path, &copy, binder->context, binder->error) &&
              describe(input, &opened, copy, binder->arena, binder->error);

    file_source_close(&opened);
    return ok;
}

bool seekable_reopen(struct file_source *opened, const char *path, const struct seekable *seekable,
                     struct context *context, struct error *err)
{
    if (!file_source_open(opened, context, path, seekable->scratch, err))
        return false;
    if (seekable->scratch >= 0) {
        opened->start = seekable->start;
        opened->source.size = seekable->size;
        return true;
    }

    struct timespec modified = modified_at(opened);

    return (opened->source.size == seekable->size && modified.tv_sec == seekable->modified.tv_sec &&
            modified.tv_nsec == seekable->modified.tv_nsec &&
            opened->input.object == seekable->object) ||
           error_failed(err, "%s changed while it was read", path);
}
