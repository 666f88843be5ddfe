/* Learning a Parquet file's columns, from its footer. */
#include "io/parquet/parquet.h"

static const struct format format_parquet = { .name = "parquet", .shape = SHAPE_TABLE };

static bool has_magic(struct str head)
{
    return str_starts_with(head, STR("PAR1\x15"));
}

static bool describe(struct read_input *input, struct file_source *opened, struct seekable seekable,
                     struct arena *arena, struct error *err)
{
    struct parquet_file *file = ARENA_NEW(arena, struct parquet_file);

    if (!file)
        return error_memory(err);
    file->seekable = seekable;
    input->parquet_file = file;
    return parquet_footer_read(&file->footer, &opened->source, arena, err) &&
           layout_declare(&input->layout, &format_parquet, file->footer.schema.root.declared, arena,
                          err);
}

static bool describe_file(struct read_input *input, struct context *context, struct arena *arena,
                          struct error *err)
{
    return seekable_describe_file(input, describe, context, arena, err);
}

static bool describe_stream(struct binder *binder, struct read_input *input)
{
    return seekable_describe_copy(binder, input, describe);
}

const struct typed_reader parquet_reader = {
    "parquet", "parquet parq pq", has_magic, describe_file, describe_stream, bind_parquet,
};
