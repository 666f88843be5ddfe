/* Learning a Parquet file's columns, from its footer. */
#include "format/parquet/read/pages.h"
#include "io/parquet/parquet.h"

static const struct format format_parquet = { .name = "parquet", .shape = SHAPE_TABLE };

static bool has_magic(struct str head)
{
    return str_starts_with(head, STR("PAR1\x15"));
}

/* A dictionary that is large or damaged lists none. False where memory runs out. */
static bool name_categories(struct categories *categories, struct page_window *window,
                            struct arena *arena)
{
    const struct plain_values *entries = &window->dictionary.own;

    if (!window_find(window, 0) || window->dictionary.header.plain_len > MOST_CATEGORY_BYTES ||
        !window_load_dictionary(window))
        return true;

    struct str *names = ARENA_ARRAY(arena, struct str, entries->count + 1);

    categories->names = names;
    for (size_t i = 0; names && i < entries->count; i++) {
        if (!str_is_utf8(plain_value(entries, i)))
            continue;
        names[categories->count] = arena_str(arena, plain_value(entries, i));
        if (!names[categories->count++].bytes)
            return false;
    }
    return names;
}

/* Writers list ordered categories, used or not, in the dictionary of each row group. */
static bool read_categories(const struct parquet_footer *footer, struct file_source *opened,
                            struct arena *arena)
{
    const struct parquet_field *root = &footer->schema.root;
    struct error ignored; /* the scan will meet any damage */
    struct page_source source = {
        &opened->source, footer->offset, &ignored, { opened->input.context }
    };
    struct page_window window = { 0 };
    struct parquet_chunk *chunks = NULL;
    bool ok = true;

    for (size_t i = 0; ok && footer->group_count && i < root->declared->child_count; i++) {
        struct categories *categories = (struct categories *)root->declared->children[i].categories;
        size_t leaf = root->children[i].first_leaf;

        if (!categories || !categories->is_ordered)
            continue;
        if (!chunks) {
            chunks = ARENA_ZEROS(arena, struct parquet_chunk, root->leaf_count);
            ok = chunks;
            if (!ok || !parquet_chunks_read(footer, footer->groups, chunks, "", &ignored))
                break;
        }
        window_open(&window, &source, &footer->schema.leaves[leaf], &chunks[leaf]);
        ok = name_categories(categories, &window, arena);
    }
    window_release(&window);
    page_source_release(&source);
    return ok;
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
           (read_categories(&file->footer, opened, arena) || error_memory(err)) &&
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
