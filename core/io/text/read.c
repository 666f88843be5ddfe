#include "io/text/read.h"

#include "batch/coerce.h"
#include "engine/drive.h"
#include "format/json/json.h"
#include "format/recode.h"
#include "io/text/units.h"
#include "plan/input/files.h"
#include "plan/input/frame.h"

#include <stdio.h>

/* Whatever the plan so far gives, as the bytes of a file. */
static bool as_bytes(const struct step *step, struct batch *batch)
{
    if (step->node->input->schema.shape == SHAPE_BYTES)
        return true;

    struct str text = batch_text(batch);

    batch_set_bytes(batch, text);
    return text.bytes;
}

/* Recoding */

struct recoding {
    struct recoder recoder;
    struct buf out;
};

static bool recode_open(struct step *step, struct error *err)
{
    return recoder_open(&((struct recoding *)step->state)->recoder, step->params, err);
}

static enum flow recode_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct recoding *recoding = step->state;

    if (!as_bytes(step, batch))
        return flow_if_memory(worker, false);

    struct origin origin = batch->origin;

    recoding->out.len = 0;
    if (!recoder_add(&recoding->recoder, batch->text, origin.ends_file,
                     origin.path ? origin.path : "the input", &recoding->out, &worker->error))
        return FLOW_FAILED;

    struct str text = arena_str(batch->arena, buf_str(&recoding->out));

    batch_set_bytes(batch, text);
    batch->origin = origin;
    return flow_if_memory(worker, text.bytes);
}

static void recode_close(struct step *step)
{
    struct recoding *recoding = step->state;

    recoder_release(&recoding->recoder);
    buf_release(&recoding->out);
}

static void recode_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, node->params);
}

static const struct node_type recode_node = {
    .name = "decode",
    .state_size = sizeof(struct recoding),
    .ordered = true,
    .open = recode_open,
    .push = recode_push,
    .close = recode_close,
    .describe = recode_describe,
};

bool bind_recode(struct binder *binder, const char *encoding)
{
    return !encoding ||
           bind_node(binder, (struct node){ &recode_node, encoding, .schema = SCHEMA_BYTES });
}

/* Trimming: what lies above the first record goes, and carriage returns become newlines. */

struct trimmed {
    size_t bytes;
    uint64_t lines;
};

static bool trim_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    if (!as_bytes(step, batch))
        return error_memory(&worker->error);
    if (!read_input_of(step->params, batch->origin.file)->layout.cr_lines)
        return true;

    char *text = arena_alloc(batch->arena, batch->text.len);

    for (size_t i = 0; text && i < batch->text.len; i++)
        text[i] = (char)(batch->text.bytes[i] == '\r' ? '\n' : batch->text.bytes[i]);
    batch->text.bytes = text;
    batch->headroom = 0;
    return text || error_memory(&worker->error);
}

static enum flow trim_push(struct step *step, UNUSED struct worker *worker, struct batch *batch)
{
    const struct layout *layout = &read_input_of(step->params, batch->origin.file)->layout;
    struct trimmed *trimmed = step->state;
    size_t len = min_size(layout->prefix_bytes - trimmed->bytes, batch->text.len);

    trimmed->bytes += len;
    batch->text = str_after(batch->text, len);
    while (batch->text.len && trimmed->lines < layout->prefix_lines) {
        len = first_line(batch->text);
        trimmed->lines += batch->text.bytes[len - 1] == '\n';
        batch->text = str_after(batch->text, len);
    }
    if (batch->origin.ends_file)
        *trimmed = (struct trimmed){ 0 };
    return FLOW_MORE;
}

static const struct node_type trim_node = {
    .name = "pass the header",
    .state_size = sizeof(struct trimmed),
    .ordered = true,
    .prepare = trim_prepare,
    .push = trim_push,
};

static bool bind_trim(struct binder *binder, const struct read_params *params)
{
    bool needed = binder_schema(binder)->shape != SHAPE_BYTES;

    for (const struct read_input *in = params->inputs; in < params->inputs + params->count; in++)
        needed |= in->layout.prefix_bytes || in->layout.prefix_lines || in->layout.cr_lines;
    return !needed ||
           bind_node(binder, (struct node){ &trim_node, params, .schema = SCHEMA_BYTES });
}

/* Framing */

static size_t scan_records(const void *params, void *state, const struct simd *simd, size_t file,
                           struct str bytes, bool *within)
{
    const struct layout *layout = &read_input_of(params, file)->layout;

    if (!layout->format->frame)
        return line_framer.scan(NULL, NULL, simd, file, bytes, within);
    return layout->format->frame(layout, state, simd, bytes, within);
}

/* Reading */

struct constant {
    struct column_reader reader;
    struct value value;
};

static bool read_constant(const struct column_reader *reader, UNUSED uint32_t field,
                          UNUSED const uint32_t *selection, size_t count, struct value *out,
                          UNUSED struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        out[i] = ((const struct constant *)reader)->value;
    return true;
}

/* A dictionary of one entry lets a filter or a group look at the value once. */
static bool read_constant_vector(const struct column_reader *reader, UNUSED uint32_t field,
                                 UNUSED const uint32_t *selection, size_t count, unsigned types,
                                 struct vector *out, struct arena *arena)
{
    if (!(types & VECTOR_DICTIONARY))
        return false;
    *out =
        (struct vector){ VECTOR_DICTIONARY, .codes = ARENA_ZEROS(arena, uint32_t, count),
                         .entries = &((const struct constant *)reader)->value, .entry_count = 1 };
    return out->codes;
}

static bool make_constant(struct arena *arena, struct value value, struct column *column)
{
    struct constant *constant = ARENA_NEW(arena, struct constant);

    if (!constant)
        return false;
    *constant = (struct constant){ { read_constant, read_constant_vector }, value };
    *column = (struct column){ .reader = &constant->reader };
    return true;
}

const struct value *partition_value(const struct read_params *params,
                                    const struct read_input *input, size_t column)
{
    if (!input->fields || input->fields[column] != NO_FIELD)
        return NULL;
    for (size_t key = 0; key < params->keys.width; key++)
        if (params->key_columns[key] == column && input->partition[key].kind != VALUE_MISSING)
            return &input->partition[key];
    return NULL;
}

static bool line_up(const struct read_params *params, const struct read_input *input,
                    struct value path, struct batch *batch)
{
    size_t width = params->schema.width;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width), nils;

    if (!columns || !make_constant(batch->arena, value_nil(), &nils))
        return false;
    for (size_t i = 0; i < width; i++) {
        bool is_source = params->source.text.bytes && i + 1 == width;
        const struct value *constant = is_source ? &path : partition_value(params, input, i);

        columns[i] = input->fields[i] == NO_FIELD ? nils : batch->columns[input->fields[i]];
        if (constant && !make_constant(batch->arena, *constant, &columns[i]))
            return false;
    }
    batch_replace_columns(batch, columns, width);
    return true;
}

/* What is added to each record of a batch. */
struct additions {
    const struct read_params *params;
    const struct read_input *input;
    struct value path;
    struct json_builder builder;
    bool *own; /* for each key of the folders, whether the record in hand has it already */
};

static bool add_keys(struct additions *add, struct arena *arena, struct value *row,
                     struct error *err)
{
    const struct schema *keys = &add->params->keys;
    const struct value *partition = add->input->partition;
    struct str source = add->params->source.text;
    struct json_walk walk = json_walk(arena, *row);

    if (!walk.map)
        return !source.bytes ||
               error_failed(err, "%s has a record that is not a map, so --source cannot add a key",
                            add->path.bytes);
    memset(add->own, false, keys->width);
    json_begin(&add->builder, VALUE_MAP);
    while (json_next(&walk)) {
        if (source.bytes && str_equal(value_str(walk.key), source)) {
            (void)error_failed(err, "%s already has a key %s", add->path.bytes, source.bytes);
            return error_hint(err, "give --source another name");
        }
        for (size_t i = 0; i < keys->width; i++)
            add->own[i] |= str_equal(value_str(walk.key), keys->names[i]);
        json_add_member(&add->builder, walk.key, walk.value);
    }
    for (size_t i = 0; i < keys->width; i++)
        if (!add->own[i] && partition[i].kind != VALUE_MISSING)
            json_add_member(&add->builder, value_of_text(VALUE_STRING, keys->names[i]),
                            value_export(partition[i]));
    if (source.bytes)
        json_add_member(&add->builder, value_of_text(VALUE_STRING, source), add->path);
    return (!walk.failed && json_end(&add->builder, arena, row) && json_encode(arena, *row, row)) ||
           error_memory(err);
}

static bool extend_rows(const struct read_params *params, const struct read_input *input,
                        struct value path, struct batch *batch, struct error *err)
{
    const struct value *old = batch_rows(batch);
    struct value *rows = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct additions add = { params, input, path,
                             .own = ARENA_ARRAY(batch->arena, bool, params->keys.width + 1) };
    bool ok = (old && rows && add.own) || error_memory(err);

    for (size_t i = 0; ok && i < batch->count; i++) {
        rows[i] = old[i];
        if (params->schema.shape == SHAPE_RECORDS)
            ok = add_keys(&add, batch->arena, &rows[i], err);
        else
            ok = (rows[i] = value_cell(arena_printf(batch->arena, "%.*s\t%s",
                                                    STR_ARG(value_str(old[i])), path.bytes)))
                     .bytes ||
                 error_memory(err);
    }
    json_builder_release(&add.builder);
    batch_replace_rows(batch, rows);
    return ok;
}

bool finish_rows(const struct read_params *params, const struct read_input *input,
                 struct batch *batch, struct error *err)
{
    bool has_keys = params->keys.width && params->schema.shape == SHAPE_RECORDS;
    struct value path = value_nil();

    if (params->source.text.bytes)
        path = value_of_text(VALUE_STRING, arena_str(batch->arena, str_of(input->layout.path)));
    if (!path.bytes)
        return error_memory(err);
    if (input->fields)
        return line_up(params, input, path, batch) || error_memory(err);
    return (!params->source.text.bytes && !has_keys) ||
           extend_rows(params, input, path, batch, err);
}

/* Each worker's count of bad records, and the first that it met. */
struct skipped {
    uint64_t count, chunk;
    char first[512];
    struct omissions omitted;
};

static enum flow meet_bad_record(struct step *step, struct worker *worker,
                                 const struct chunk *chunk)
{
    const struct read_params *params = step->params;
    struct skipped *skipped = step_local(step, worker->id);
    const char *path = chunk->layout->path;
    unsigned long long line = chunk->bad_line;

    if (params->skip_bad && !chunk->fatal && !chunk->hint) {
        if (!skipped->count++) {
            skipped->chunk = worker->position;
            (void)snprintf(skipped->first, sizeof skipped->first, "%s, line %llu: %s", path, line,
                           chunk->problem);
        }
        return FLOW_MORE;
    }
    (void)error_failed(&worker->error, "%s, line %llu: %s", path, line, chunk->problem);
    if (chunk->hint && params->inputs->is_sheet)
        return flow_of(error_hint(&worker->error,
                                  "--range chooses the cells to read, as in A1:D%llu", line - 1));
    if (chunk->hint)
        return flow_of(error_hint(&worker->error, "%s", chunk->hint));
    return flow_of(error_hint(&worker->error, "%s",
                              params->skip_bad
                                  ? "its brackets never close, so --skip-bad cannot find its end"
                                  : "fix it, or add --skip-bad to skip such records"));
}

static enum flow read_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct read_params *params = step->params;
    const struct origin origin = batch->origin;
    const struct read_input *input = read_input_of(params, origin.file);
    struct chunk chunk = { &input->layout,
                           batch->text,
                           origin.line + input->layout.prefix_lines,
                           origin.starts_within,
                           origin.ends_within,
                           .omitted = &((struct skipped *)step_local(step, worker->id))->omitted };

    for (;;) {
        enum flow flow;

        chunk.problem = NULL;
        if (!input->layout.format->read(&chunk, batch))
            return flow_if_memory(worker, false);
        batch->origin.path = input->layout.path;
        batch->origin.file = origin.file;
        if (!batch->count)
            batch_clear(batch);
        else if (!finish_rows(params, input, batch, &worker->error))
            return FLOW_FAILED;
        if (!chunk.more && !chunk.problem)
            return FLOW_MORE;
        flow = step_emit(step, worker, batch);
        batch_clear(batch);
        if (flow == FLOW_DONE) /* others may still have earlier rows to send */
            return FLOW_MORE;
        if (flow == FLOW_MORE && chunk.problem)
            flow = meet_bad_record(step, worker, &chunk);
        if (flow != FLOW_MORE || !chunk.more)
            return flow;
    }
}

void note_omissions(struct context *context, const struct read_params *params,
                    const struct omissions *omitted)
{
    static const char *const names[ROW_KINDS][2] = {
        [ROW_EMPTY] = { "empty row", "empty rows" },
        [ROW_PADDING] = { "run of NUL padding", "runs of NUL padding" },
        [ROW_COMMENT] = { "comment", "comments" },
        [ROW_HEADER] = { "repeated header", "repeated headers" },
        [ROW_TOTAL] = { "total", "totals" },
        [ROW_REMARK] = { "closing remark", "closing remarks" },
    };
    const char *path = params->inputs->layout.path;

    for (size_t kind = 0; kind < ROW_KINDS; kind++) {
        unsigned long long count = omitted->count[kind];
        const char *name = names[kind][count > 1];

        if (count && params->count > 1)
            context_note(context, "%s and the files after it: left out %llu %s", path, count, name);
        else if (count)
            context_note(context, "%s: left out %llu %s, %s line %llu", path, count, name,
                         count > 1 ? "the first at" : "at", 0ULL + omitted->line[kind]);
    }
}

static bool read_finish(struct step *step, UNUSED struct error *err)
{
    const struct skipped *first = NULL;
    struct omissions omitted = { 0 };
    unsigned long long count = 0;

    for (unsigned worker = 0; worker < step->context->threads; worker++) {
        const struct skipped *skipped = step_local(step, worker);

        for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
            omissions_add(&omitted, kind, skipped->omitted.line[kind],
                          skipped->omitted.count[kind]);
        count += skipped->count;
        if (skipped->count && (!first || skipped->chunk < first->chunk))
            first = skipped;
    }
    note_omissions(step->context, step->params, &omitted);
    if (first)
        context_note(step->context,
                     count == 1 ? "skipped %llu bad record: %s"
                                : "skipped %llu bad records, the first at %s",
                     count, first->first);
    return true;
}

static void explain_text(const void *table, struct buf *out)
{
    const struct layout *layout = &((const struct read_params *)table)->inputs->layout;

    buf_add_text(out, layout->format->name);
    if (layout->separator == '\t')
        buf_add_text(out, ", with tabs between fields");
    else if (layout->separator)
        buf_printf(out, ", with %c between fields", layout->separator);
    for (size_t i = 0; layout->types && i < layout->width; i++)
        if (layout->types[i].flags & VALUE_DECIMAL_COMMA) {
            buf_add_text(out, " and decimal commas");
            break;
        }
}

static const struct node_type read_node = {
    .name = "parse",
    .local_size = sizeof(struct skipped),
    .push = read_push,
    .finish = read_finish,
};

/* A total is checked against all the rows above it, so the end of a file needs the rest too. */
static bool bind_footer(struct binder *binder, const struct read_params *params,
                        const struct framer *framer, bool is_tail)
{
    struct binder whole = binder_branch(binder);

    if (is_tail &&
        !(bind_files(&whole, (struct paths){ (const char **)&params->inputs->layout.path, 1 }) &&
          bind_trim(&whole, params) && bind_frame(&whole, framer)))
        return false;
    return bind_node_with_side(
        binder, (struct node){ &footer_node, params, .schema = SCHEMA_LINES }, whole.head);
}

static bool bind_parser(struct binder *binder, const struct scan *scan)
{
    const struct read_params *params = scan->table;
    const struct byte_range *range = rel_byte_range(binder->head);
    bool is_tail = range && range->from;
    struct framer *framer = BINDER_NEW(binder, struct framer);

    if (!framer)
        return false;
    *framer = (struct framer){ "record", FRAMING_BYTES, scan_records, params };
    if (params->inputs->layout.quoted)
        framer->hint = "a quote may not be closed there";
    framer->quote = '"';
    for (size_t i = 0; i < params->count; i++) {
        const struct layout *layout = &params->inputs[i].layout;

        framer->marks_ends |= layout_has_footer(layout);
        if (!layout->quoted || layout->backslashes)
            framer->quote = 0;
    }
    return (is_tail || bind_trim(binder, params)) && bind_frame(binder, framer) &&
           (!framer->marks_ends || bind_footer(binder, params, framer, is_tail)) &&
           bind_node(binder, (struct node){ &read_node, params, .schema = params->schema });
}

const struct connector text_connector = {
    .describe = describe_files,
    .explain = explain_text,
    .bind_stream = bind_parser,
    .list = list_inputs,
    .narrow = narrow_inputs,
};

bool bind_read(struct binder *binder, const struct read_params *params)
{
    struct scan scan = { &text_connector, params, .is_quiet = !params->skip_bad,
                         .dates = params->dates };

    for (size_t i = 0; i < params->count; i++)
        scan.bytes += params->inputs[i].size;
    return bind_rel(binder, (struct rel){ REL_SCAN, .schema = params->schema, .scan = scan });
}
