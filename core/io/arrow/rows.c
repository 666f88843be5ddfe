/* From Arrow's messages to batches, for files and streams alike. */
#include "engine/drive.h"
#include "io/arrow/arrow.h"

enum { CHUNKS_OF_WEIGHT = 4 }; /* in one batch; a value weighs more than its text would */

bool arrow_reading_open(struct arrow_reading *reading, const struct step *step,
                        const struct read_params *params, const struct read_input *input,
                        struct error *err)
{
    const struct schema *output = &step->node->schema;
    size_t width = input->layout.width;

    arrow_reading_close(reading);
    reading->params = params;
    reading->input = input;
    reading->needed = ARENA_ZEROS(&reading->arena, bool, width + 1);
    reading->dictionaries = ARENA_ZEROS(&reading->arena, struct arrow_dictionary,
                                        input->arrow_file->schema.dictionary_count + 1);
    if (!reading->needed || !reading->dictionaries)
        return error_memory(err);
    for (size_t column = 0; column < output->width; column++) {
        size_t field = input->fields ? input->fields[column] : column;

        if (field < width)
            reading->needed[field] = schema_needs(output, column);
    }
    return true;
}

void arrow_reading_close(struct arrow_reading *reading)
{
    for (size_t i = 0;
         reading->dictionaries && i < reading->input->arrow_file->schema.dictionary_count; i++)
        arrow_dictionary_release(&reading->dictionaries[i]);
    arena_release(&reading->arena);
    *reading = (struct arrow_reading){ 0 };
}

static enum flow emit_rows(struct arrow_reading *reading, struct arrow_records *records,
                           struct share share, struct step *step, struct worker *worker)
{
    uint64_t rows = records->root.length, end = scale_by(rows, share.nth + 1, share.count);
    uint64_t most = scale_by(rows, CHUNKS_OF_WEIGHT * step->context->chunk_bytes,
                             max_size(records->weight, rows) + 1) +
                    1;
    enum flow flow = FLOW_MORE;

    for (uint64_t first = scale_by(rows, share.nth, share.count); flow == FLOW_MORE && first < end;
         first += most) {
        struct arena_mark mark = arena_mark(&worker->arena);
        struct batch batch = { &worker->arena, step->context->simd };

        if (!context_check(step->context, &worker->error) ||
            !arrow_read_rows(records, reading->needed, first, min_size(most, end - first), &batch))
            return FLOW_FAILED;
        batch.origin = (struct origin){ reading->input->layout.path,
                                        (size_t)(reading->input - reading->params->inputs) };
        if (!finish_rows(reading->params, reading->input, &batch, &worker->error))
            return FLOW_FAILED;
        flow = step_emit(step, worker, &batch);
        arena_rewind(&worker->arena, mark);
    }
    return flow;
}

enum flow arrow_take_message(struct arrow_reading *reading, const struct arrow_message *message,
                             struct share share, struct step *step, struct worker *worker)
{
    const struct arrow_schema *schema = &reading->input->arrow_file->schema;
    struct arena_mark mark = arena_mark(&reading->arena);
    struct arrow_records records = { schema,  reading->dictionaries, step->context,
                                     message, &reading->arena,       &worker->error };
    enum flow flow = FLOW_MORE;

    if (message->type == ARROW_DICTIONARY_BATCH)
        flow = flow_of(arrow_read_dictionary(&records, reading->dictionaries));
    else if (!arrow_records_open(&records, message->header, schema->root.children,
                                 schema->root.child_count))
        flow = FLOW_FAILED;
    else if (records.codec == ARROW_UNCOMPRESSED)
        flow = emit_rows(reading, &records, share, step, worker);
    else if (!share.nth) /* a compressed buffer cannot be read in part */
        flow = emit_rows(reading, &records, (struct share){ 0, 1 }, step, worker);
    arena_rewind(&reading->arena, mark);
    return flow;
}
