/* The connector for Arrow files. A split is a record batch, or a share of a large one. */
#include "base/limits.h"
#include "io/arrow/arrow.h"
#include "io/text/units.h"

enum { SPLIT_BYTES = 8 << 20 };

/* Where the footer says that a message lies. */
struct block {
    uint64_t offset, metadata_length, body_length;
};

struct reader {
    struct arrow_reading reading;
    struct file_source file;
    struct buf metadata;
    /* A worker's splits only rise, so it looks for the next from the block of its last. */
    size_t input, block;
    uint64_t first_split;
};

static struct block nth_block(struct flat_vector blocks, size_t nth)
{
    return (struct block){ flat_nth_word(blocks, 3 * nth),
                           (uint32_t)flat_nth_word(blocks, 3 * nth + 1),
                           flat_nth_word(blocks, 3 * nth + 2) };
}

static uint64_t shares_of(const struct arrow_file *file, size_t block)
{
    return min_size(nth_block(file->record_blocks, block).body_length, file->seekable.size) /
               SPLIT_BYTES +
           1;
}

static bool plan_splits(const struct scan *scan, UNUSED const struct step *step, uint64_t *splits,
                        UNUSED struct error *err)
{
    const struct read_params *params = scan->table;

    *splits = 0;
    for (size_t i = 0; i < params->count; i++)
        for (size_t block = 0; block < params->inputs[i].arrow_file->record_blocks.count; block++)
            *splits += shares_of(params->inputs[i].arrow_file, block);
    return true;
}

static struct share find_split(struct reader *reader, const struct split *split)
{
    const struct read_params *params = split->scan->table;

    for (;; reader->input++, reader->block = 0) {
        const struct arrow_file *file = params->inputs[reader->input].arrow_file;

        for (; reader->block < file->record_blocks.count; reader->block++) {
            struct share share = { split->number - reader->first_split,
                                   shares_of(file, reader->block) };

            if (share.nth < share.count)
                return share;
            reader->first_split += share.count;
        }
    }
}

static bool read_message(struct byte_source *source, struct buf *metadata, struct block block,
                         enum arrow_header type, struct arrow_message *message, struct error *err)
{
    if (block.offset > source->size || block.metadata_length > source->size - block.offset ||
        block.metadata_length > LIMIT_RECORD_BYTES)
        return arrow_damaged(err, source->name, "a batch lies outside the file");

    char *bytes = buf_reserve(metadata, block.metadata_length);

    if (!bytes)
        return error_memory(err);
    if (!source->read(source, block.offset, block.metadata_length, bytes, err))
        return false;

    enum arrow_framing framing =
        arrow_frame(message, (struct str){ bytes, block.metadata_length }, source->name, err);

    if (framing == FRAMING_FAILED)
        return false;
    if (framing == FRAMING_SHORT || message->type != type ||
        message->length - message->body_start > source->size - block.offset - block.metadata_length)
        return arrow_damaged(err, source->name, "a batch is not as the footer says");
    message->source = source;
    message->body_offset = block.offset + block.metadata_length;
    return true;
}

static enum flow take_block(struct reader *reader, struct block block, enum arrow_header type,
                            struct share share, struct step *step, struct worker *worker)
{
    struct arrow_message message;

    if (!read_message(&reader->file.source, &reader->metadata, block, type, &message,
                      &worker->error))
        return FLOW_FAILED;
    step->context->bytes_read += message.length / share.count;
    return arrow_take_message(&reader->reading, &message, share, step, worker);
}

static bool enter_file(struct reader *reader, const struct split *split,
                       const struct read_input *input, struct worker *worker)
{
    struct flat_vector blocks = input->arrow_file->dictionary_blocks;

    file_source_close(&reader->file);

    bool ok = seekable_reopen(&reader->file, input->layout.path, &input->arrow_file->seekable,
                              split->step->context, &worker->error) &&
              arrow_reading_open(&reader->reading, split->step, split->scan->table, input,
                                 &worker->error);

    for (size_t i = 0; ok && i < blocks.count; i++)
        ok = take_block(reader, nth_block(blocks, i), ARROW_DICTIONARY_BATCH,
                        (struct share){ 0, 1 }, split->step, worker) == FLOW_MORE;
    if (!ok)
        arrow_reading_close(&reader->reading);
    return ok;
}

static enum flow read_split(const struct split *split, struct worker *worker,
                            UNUSED struct batch *batch)
{
    struct reader *reader = split->reader;
    struct share share = find_split(reader, split);
    const struct read_input *input =
        &((const struct read_params *)split->scan->table)->inputs[reader->input];

    if (reader->reading.input != input && !enter_file(reader, split, input, worker))
        return FLOW_FAILED;

    enum flow flow = take_block(reader, nth_block(input->arrow_file->record_blocks, reader->block),
                                ARROW_RECORD_BATCH, share, split->step, worker);

    return flow == FLOW_DONE ? FLOW_MORE : flow; /* others may still have earlier rows to send */
}

static void close_reader(void *arg)
{
    struct reader *reader = arg;

    arrow_reading_close(&reader->reading);
    file_source_close(&reader->file);
    buf_release(&reader->metadata);
}

static const struct connector arrow_connector = {
    .reader_size = sizeof(struct reader),
    .explain = explain_typed_inputs,
    .plan = plan_splits,
    .read = read_split,
    .close = close_reader,
    .list = list_inputs,
    .narrow = narrow_inputs,
};

/* Categories */

static bool name_categories(struct categories *categories,
                            const struct arrow_dictionary *dictionary, struct arena *arena)
{
    const struct value *entries = (const struct value *)dictionary->entries.bytes;
    struct str *names = ARENA_ARRAY(arena, struct str, dictionary->count + 1);

    categories->names = names;
    for (size_t i = 0; names && i < dictionary->count; i++) {
        if (value_is_nil(entries[i]) || !str_is_utf8(value_str(entries[i])))
            continue;
        names[categories->count] = arena_str(arena, value_str(entries[i]));
        if (!names[categories->count++].bytes)
            return false;
    }
    return names;
}

static bool has_small_categories(const struct arrow_file *file)
{
    uint64_t bytes = 0;
    bool any = false;

    for (size_t i = 0; i < file->schema.dictionary_count; i++)
        any |= file->schema.dictionaries[i].categories != NULL;
    for (size_t i = 0; i < file->dictionary_blocks.count; i++)
        bytes += min_size(nth_block(file->dictionary_blocks, i).body_length, MOST_CATEGORY_BYTES);
    return any && bytes < MOST_CATEGORY_BYTES;
}

bool arrow_read_categories(const struct arrow_file *file, struct file_source *opened,
                           struct arena *arena, struct error *err)
{
    if (!has_small_categories(file))
        return true;

    const struct arrow_schema *schema = &file->schema;
    struct arena scratch = { 0 };
    struct buf metadata = { 0 };
    struct arrow_dictionary *dictionaries =
        ARENA_ZEROS(&scratch, struct arrow_dictionary, schema->dictionary_count);
    bool ok = dictionaries || error_memory(err);

    for (size_t i = 0; ok && i < file->dictionary_blocks.count; i++) {
        struct arrow_message message;
        struct arrow_records records = { schema,   dictionaries, opened->input.context,
                                         &message, &scratch,     err };

        ok = read_message(&opened->source, &metadata, nth_block(file->dictionary_blocks, i),
                          ARROW_DICTIONARY_BATCH, &message, err) &&
             arrow_read_dictionary(&records, dictionaries);
    }
    for (size_t i = 0; dictionaries && i < schema->dictionary_count; i++) {
        struct categories *categories = schema->dictionaries[i].categories;

        if (ok && categories)
            ok = name_categories(categories, &dictionaries[i], arena) || error_memory(err);
        arrow_dictionary_release(&dictionaries[i]);
    }
    buf_release(&metadata);
    arena_release(&scratch);
    return ok;
}

bool bind_arrow_scan(struct binder *binder, const struct read_params *params)
{
    struct scan scan = { &arrow_connector, params };
    unsigned effects = 0;

    for (const struct read_input *input = params->inputs; input < params->inputs + params->count;
         input++) {
        scan.bytes += input->arrow_file->seekable.size;
        effects |= input->arrow_file->seekable.effects;
    }
    return bind_scan(binder, scan, params->schema, effects);
}
