/* Learning a Parquet file's columns, from its footer. */
#include "base/limits.h"
#include "io/parquet/parquet.h"
#include "plan/input/files.h"

static const struct format format_parquet = { .name = "parquet", .shape = SHAPE_TABLE };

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

static bool set_layout(struct layout *layout, const struct declared_type *root, struct arena *arena,
                       struct error *err)
{
    size_t width = root->child_count;

    if (width > LIMIT_COLUMNS)
        return error_failed(err, "%s has more than %d columns, the limit", layout->path,
                            LIMIT_COLUMNS);
    *layout = (struct layout){ &format_parquet, layout->path,
                               .names = ARENA_ARRAY(arena, struct str, width), .width = width,
                               .types = ARENA_ARRAY(arena, struct column_type, width) };
    if (!layout->names || !layout->types)
        return error_memory(err);
    for (size_t i = 0; i < width; i++) {
        const struct declared_type *type = &root->children[i];

        layout->names[i] = type->name.len ? arena_str(arena, type->name) : column_letters(arena, i);
        layout->types[i] = (struct column_type){ kind_of(type), .declared = type };
        if (!layout->names[i].bytes)
            return error_memory(err);
    }
    return names_make_unique(arena, layout->names, width) || error_memory(err);
}

static struct timespec modified_at(const struct file_source *opened)
{
    struct stat info;

    return fstat(opened->input.fd, &info) ? (struct timespec){ 0 } : info.st_mtim;
}

static bool describe(struct read_input *input, struct file_source *opened, struct parquet_file made,
                     struct arena *arena, struct error *err)
{
    struct parquet_file *file = ARENA_NEW(arena, struct parquet_file);

    if (!file)
        return error_memory(err);
    *file = made;
    file->size = opened->source.size;
    file->modified = modified_at(opened);
    if (!parquet_footer_read(&file->footer, &opened->source, arena, err))
        return false;
    input->parquet_file = file;
    input->bytes = NULL;
    return set_layout(&input->layout, file->footer.schema.root.declared, arena, err);
}

bool parquet_describe_file(struct read_input *input, struct context *context, struct arena *arena,
                           struct error *err)
{
    struct file_source opened;
    bool ok = file_source_open(&opened, context, input->layout.path, -1, err);

    if (ok && input_is_plain_file(&opened.input))
        ok = describe(input, &opened, (struct parquet_file){ .scratch = -1 }, arena, err);
    file_source_close(&opened);
    return ok;
}

bool parquet_describe_stream(struct binder *binder, struct read_input *input)
{
    struct binder branch = binder_branch(binder);
    struct file_source opened;
    int fd;

    branch.head = input->bytes;
    if (!branch.head && !bind_files(&branch, (struct paths){ &input->layout.path, 1 }))
        return false;
    if (!bind_into_scratch(&branch, &fd))
        return false;

    struct parquet_file made = { .scratch = fd, .effects = branch.head->effects };
    bool ok = file_source_open(&opened, binder->context, input->layout.path, fd, binder->error) &&
              describe(input, &opened, made, binder->arena, binder->error);

    file_source_close(&opened);
    return ok;
}

bool parquet_reopen(struct file_source *opened, const struct read_input *input,
                    struct context *context, struct error *err)
{
    const struct parquet_file *file = input->parquet_file;

    if (!file_source_open(opened, context, input->layout.path, file->scratch, err))
        return false;

    struct timespec modified = modified_at(opened);

    return (opened->source.size == file->size && modified.tv_sec == file->modified.tv_sec &&
            modified.tv_nsec == file->modified.tv_nsec) ||
           error_failed(err, "%s changed while it was read", input->layout.path);
}
