/* From one shape of stream to a plainer one. */
#include "batch/coerce.h"
#include "batch/derived.h"
#include "batch/escapes.h"
#include "engine/drive.h"
#include "format/json/json.h"
#include "plan/input/frame.h"

#include <math.h>

/* JSON has no such number. Only a computed column can have one, so a source's stay unread. */
static bool refuse_infinities(struct batch *batch, const struct schema *named, struct error *err)
{
    for (size_t c = 0; batch->columns && c < named->width; c++) {
        if (!batch->columns[c].values && !column_is_derived(&batch->columns[c]))
            continue;

        const struct value *values = batch_column(batch, c);

        if (!values)
            return error_memory(err);
        for (size_t row = 0; row < batch->count; row++) {
            if (values[row].kind != VALUE_REAL || !isinf(values[row].real))
                continue;
            error_value(err, batch, row, named->names[c], values[row],
                        "which is not a JSON number");
            return error_hint(err, "str(x) keeps it as text");
        }
    }
    return true;
}

static enum flow objects_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct schema *named = &step->node->input->schema;

    if (!refuse_infinities(batch, named, &worker->error))
        return FLOW_FAILED;
    return flow_if_memory(worker, json_objects(batch, named->names, named->width, true));
}

static const struct node_type objects_node = { .name = "print JSON", .push = objects_push };

static enum flow lines_push(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    batch_replace_text(batch, text);
    return flow_if_memory(worker, text.bytes);
}

const struct node_type lines_node = { .name = "print", .push = lines_push };

/* It waits for the first rows, so that a run that fails before them prints nothing. */
struct header {
    bool sent;
    atomic_bool escaped;
};

static void note_escape(struct step *step, bool found)
{
    struct header *header = step->state;

    if (found && !atomic_exchange(&header->escaped, true))
        context_note(step->context,
                     "a tab or a newline in a cell is printed as \\t or \\n; to csv keeps them");
}

static bool header_open(struct step *step, UNUSED struct error *err)
{
    if (((const struct str *)step->params)->len)
        note_escape(step, schema_find_escape(&step->node->input->schema) != NO_ESCAPE);
    return true;
}

static bool header_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct header *header = step->state;
    const struct schema *table = &step->node->input->schema;
    struct cell_place place;

    if (table->shape == SHAPE_TABLE && !header->escaped) {
        if (!batch_find_escape(batch, table->width, &place))
            return error_memory(&worker->error);
        note_escape(step, place.column != NO_ESCAPE);
    }
    return lines_push(step, worker, batch) == FLOW_MORE;
}

static enum flow header_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct header *header = step->state;
    struct batch first = { batch->arena, batch->simd };

    if (header->sent)
        return FLOW_MORE;
    header->sent = true;
    batch_set_text(&first, *(const struct str *)step->params);
    return step_emit(step, worker, &first);
}

static bool header_finish(struct step *step, struct error *err)
{
    const struct header *header = step->state;

    return header->sent || step_drive_text(step, *(const struct str *)step->params, err);
}

static const struct node_type header_node = {
    .name = "print with header",
    .state_size = sizeof(struct header),
    .ordered = true,
    .open = header_open,
    .prepare = header_prepare,
    .push = header_push,
    .finish = header_finish,
};

bool bind_heading(struct binder *binder, struct str lines)
{
    struct str *params = BINDER_NEW(binder, struct str);

    if (!params)
        return false;
    *params = lines;
    return bind_node(binder, (struct node){ &header_node, params, .schema = SCHEMA_LINES });
}

static bool bind_header(struct binder *binder)
{
    struct batch names = { binder->arena, binder->context->simd };

    if (!batch_set_names(&names, binder_schema(binder)) || !batch_text(&names).bytes)
        return error_memory(binder->error);
    return bind_heading(binder, names.text);
}

bool bind_as_objects(struct binder *binder)
{
    return bind_node(binder, (struct node){ &objects_node, .schema = SCHEMA_RECORDS });
}

bool bind_as_json_text(struct binder *binder)
{
    const struct schema *schema = binder_schema(binder);

    return schema->shape != SHAPE_RECORDS || !schema->names || bind_as_objects(binder);
}

bool bind_as_rows(struct binder *binder)
{
    return binder_schema(binder)->shape != SHAPE_BYTES || bind_frame(binder, &line_framer);
}

bool bind_as_lines(struct binder *binder)
{
    if (!bind_as_rows(binder) || !bind_as_json_text(binder))
        return false;
    return binder_schema(binder)->shape == SHAPE_LINES ||
           bind_node(binder, (struct node){ &lines_node, .schema = SCHEMA_LINES });
}

bool bind_as_text(struct binder *binder)
{
    const struct schema *schema = binder_schema(binder);

    if (schema->shape == SHAPE_BYTES && !schema->several_files)
        return true;
    return schema->shape == SHAPE_TABLE && schema->width ? bind_header(binder)
                                                         : bind_as_lines(binder);
}

bool bind_as_headless_text(struct binder *binder)
{
    return binder_schema(binder)->shape == SHAPE_TABLE ? bind_heading(binder, STR(""))
                                                       : bind_as_lines(binder);
}

bool bind_input_of(struct binder *binder, const struct op *op)
{
    bool uncut = op->input == OP_TEXT && !binder_schema(binder)->several_files;

    if (op->input == OP_AS_IS)
        return true;
    return (uncut || bind_as_rows(binder)) && (op->verb || bind_as_json_text(binder));
}
