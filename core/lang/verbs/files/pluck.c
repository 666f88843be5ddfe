/* The verbs behind spac's two commands: zline, and pluck for `weir select -f`. */
#include "engine/drive.h"
#include "format/json/json.h"
#include "format/reader.h"
#include "io/open.h"
#include "lang/ops.h"
#include "plan/input/files.h"

static bool zline_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *list = &stage->arguments[0];
    struct paths paths = { 0 };

    bind_without_stdin(binder);
    for (size_t i = 0; i < list->path_count; i++)
        if (!binder_expand(binder, &paths, list->paths[i].text.bytes))
            return false;
    return bind_files(binder, paths) && bind_as_rows(binder);
}

struct plucking {
    struct json_path *paths;
    size_t count;
    char separator; /* a comma stands for an array */
    bool raw, fill_null, quiet, verbose;
};

static void drop(struct step *step, struct str line)
{
    const struct plucking *plucking = step->params;

    ++*(_Atomic uint64_t *)step->state;
    if (plucking->verbose)
        context_note(step->context, "%.*s", STR_ARG(str_trim(line)));
}

static void print_field(struct buf *out, struct value value, bool raw)
{
    size_t start = out->len;

    json_print(out, value);
    if (raw && value.kind == VALUE_STRING && !out->failed) {
        out->len -= 2;
        memmove(out->bytes + start, out->bytes + start + 1, out->len - start);
    }
}

static void print_row(const struct plucking *plucking, const struct value *const *fields,
                      size_t row, struct buf *out)
{
    bool array = plucking->separator == ',';

    if (array)
        buf_add_byte(out, '[');
    for (size_t i = 0; i < plucking->count; i++) {
        if (i)
            buf_add_byte(out, plucking->separator);
        print_field(out, fields[i][row], plucking->raw && !array);
    }
    if (array)
        buf_add_byte(out, ']');
    buf_add_byte(out, '\n');
}

static bool pluck_rows(struct step *step, struct batch *batch, struct buf *out, struct error *err)
{
    const struct plucking *plucking = step->params;
    const struct value **fields = ARENA_ARRAY(batch->arena, const struct value *, plucking->count);
    const struct value *rows = batch_rows(batch);

    for (size_t i = 0; i < plucking->count; i++) {
        struct column column;

        if (!json_column(batch, &plucking->paths[i], &column, err))
            return false;
        if (!rows || !fields || !(fields[i] = batch_resolve(batch, &column)))
            return error_memory(err);
    }
    for (size_t row = 0; row < batch->count; row++) {
        bool lacks = false;

        for (size_t i = 0; i < plucking->count; i++)
            lacks |= fields[i][row].kind == VALUE_MISSING;
        if (lacks && !plucking->fill_null)
            drop(step, value_str(rows[row]));
        else
            print_row(plucking, fields, row, out);
    }
    return true;
}

static enum flow pluck_push(struct step *step, struct worker *worker, struct batch *batch)
{
    static const struct layout layout = { &format_jsonl };
    struct buf *out = step_local(step, worker->id);
    struct chunk chunk = { &layout, batch_text(batch), .more = true };

    if (!chunk.rest.bytes)
        return flow_if_memory(worker, false);
    if (batch->origin.line == 1 && str_starts_with(chunk.rest, BYTE_ORDER_MARK))
        chunk.rest = str_after(chunk.rest, BYTE_ORDER_MARK.len);
    for (out->len = 0; chunk.more; chunk.problem = NULL) {
        if (!format_jsonl.read(&chunk, batch))
            return flow_if_memory(worker, false);
        if (batch->count && !pluck_rows(step, batch, out, &worker->error))
            return FLOW_FAILED;
        if (chunk.problem)
            drop(step, chunk.bad_text);
    }
    batch_set_text(batch, buf_str(out));
    return flow_if_memory(worker, !out->failed);
}

static bool pluck_open(struct step *step, UNUSED struct error *err)
{
    step->ordered = ((const struct plucking *)step->params)->verbose;
    return true;
}

static bool pluck_finish(struct step *step, struct error *err)
{
    const struct plucking *plucking = step->params;
    unsigned long long dropped = *(_Atomic uint64_t *)step->state;

    if (!dropped || plucking->quiet || !step_has_consumer(step))
        return true;
    (void)error_failed(
        err, "%llu parser error(s): lines that are broken or lack a field were dropped", dropped);
    return !plucking->verbose && error_hint(err, "use -v to see them, or -q to ignore them");
}

static void pluck_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        buf_release(step_local(step, worker));
}

static const struct node_type pluck_node = {
    .name = "pluck fields",
    .state_size = sizeof(uint64_t),
    .local_size = sizeof(struct buf),
    .open = pluck_open,
    .push = pluck_push,
    .finish = pluck_finish,
    .close = pluck_close,
};

static bool read_pointers(struct binder *binder, const struct word *word, struct plucking *plucking)
{
    const char *text = word->text.bytes;

    if (!(plucking->paths = BINDER_ARRAY(binder, struct json_path, word->text.len + 1)))
        return false;
    for (size_t at = 0, len; at <= word->text.len; at += len + 1) {
        len = strcspn(text + at, ",");
        if (len && text[at] != '/')
            return error_spell(binder->error, word_span(word, at, at + len),
                               "a JSON pointer starts with /");
        if (!json_path_of_pointer(&plucking->paths[plucking->count++], binder->arena,
                                  (struct str){ text + at, len }))
            return error_memory(binder->error);
    }
    return true;
}

static bool pluck_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *format = stage_option(stage, "--format");
    struct plucking *plucking = BINDER_NEW(binder, struct plucking);
    struct str name = format->given ? format->word.text : STR("space");

    if (!plucking)
        return false;
    *plucking = (struct plucking){
        .separator = str_is(name, "tab")    ? '\t'
                     : str_is(name, "json") ? ','
                                            : ' ',
        .raw = stage_option(stage, "--raw")->given,
        .fill_null = stage_option(stage, "--fill-null")->given,
        .quiet = stage_option(stage, "--quiet")->given,
        .verbose = stage_option(stage, "--verbose")->given,
    };
    return read_pointers(binder, &stage->arguments[0].word, plucking) &&
           (binder_schema(binder)->shape == SHAPE_LINES || bind_as_records(binder)) &&
           bind_node(binder, (struct node){ &pluck_node, plucking, .schema = SCHEMA_LINES });
}

const struct op ops_pluck[] = {
    {
        .name = "zline",
        .synopsis = "zline PATH …",
        .help = "The lines of files, decompressed in parallel. Lines of different files never mix.",
        .examples = { { "zline logs/*.gz | count" } },
        .verb = true,
        .input = OP_AS_IS,
        .arguments = { { "PATH", ARGUMENT_PATHS } },
        .bind = zline_bind,
    },
    {
        .name = "pluck",
        .synopsis = "pluck POINTERS",
        .help = "Print fields of JSON lines, like `weir select -f`. Lines that are invalid or lack "
                "a field are dropped, and the run then fails at the end, reporting their number.",
        .examples = { { "i'{\"a\":{\"b\":\"x\"},\"n\":1}' pluck /n,/a/b", "1 \"x\"\n" } },
        .verb = true,
        .arguments = { { "POINTERS", ARGUMENT_WORD } },
        .options = { { "--format", ARGUMENT_WORD, "the output format", "space tab json" },
                     { "--raw", ARGUMENT_NONE, "drop the quotes around strings" },
                     { "--fill-null", ARGUMENT_NONE, "print null for a missing field" },
                     { "--quiet", ARGUMENT_NONE, "do not fail for dropped lines" },
                     { "--verbose", ARGUMENT_NONE, "show each dropped line" } },
        .bind = pluck_bind,
    },
    { 0 },
};
