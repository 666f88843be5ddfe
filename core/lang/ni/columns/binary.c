/* Binary records to rows and back. */
#include "engine/drive.h"
#include "format/binary_records.h"
#include "lang/ops.h"

/* This framer cuts bytes at the end of a record, so that unpacking can run on all workers. */
struct aligner {
    struct buf partial;
    uint64_t whole_bytes;
};

static enum flow align_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct pack_template *template = step->params;
    struct aligner *aligner = step->state;
    struct str bytes = batch_text(batch);
    size_t held = aligner->partial.len;
    size_t whole = (held + bytes.len) / template->size * template->size;
    char *joined = whole && held ? arena_alloc(batch->arena, whole) : NULL;

    if (whole && held && !joined)
        return flow_if_memory(worker, false);
    if (joined)
        memcpy(mempcpy(joined, aligner->partial.bytes, held), bytes.bytes, whole - held);
    batch_set_bytes(batch, (struct str){ joined ? joined : bytes.bytes, whole });
    aligner->whole_bytes += whole;
    aligner->partial.len = whole ? 0 : held;
    if (bytes.len)
        buf_add_str(&aligner->partial, str_after(bytes, whole ? whole - held : 0));
    return flow_if_memory(worker, !aligner->partial.failed);
}

static bool align_finish(struct step *step, struct error *err)
{
    const struct pack_template *template = step->params;
    const struct aligner *aligner = step->state;

    if (!aligner->partial.len || !step_has_consumer(step))
        return true;
    return error_failed(err, "the input ends inside record %ju, after %zu of its %zu bytes",
                        (uintmax_t)(aligner->whole_bytes / template->size + 1),
                        aligner->partial.len, template->size);
}

static void align_close(struct step *step)
{
    buf_release(&((struct aligner *)step->state)->partial);
}

static const struct node_type align_node = {
    .name = "frame records",
    .state_size = sizeof(struct aligner),
    .ordered = true,
    .push = align_push,
    .finish = align_finish,
    .close = align_close,
};

/* A record's row may hold any byte, so its lines are counted afresh. */
static enum flow unpack_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct pack_template *template = step->params;
    struct str bytes = batch->text;
    struct buf *text = step_local(step, worker->id);

    text->len = 0;
    for (size_t at = 0; at < bytes.len; at += template->size) {
        char *room = buf_reserve(text, template->text_bytes);

        if (!room)
            return flow_if_memory(worker, false);
        text->len += (size_t)(pack_unpack(template, bytes.bytes + at, room) - room);
    }
    batch_set_text(batch, buf_str(text));
    return FLOW_MORE;
}

static enum flow pack_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct buf *bytes = step_local(step, worker->id);
    struct cells cells;

    if (!batch_cells(batch, &cells))
        return flow_if_memory(worker, false);
    bytes->len = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!pack_row(step->params, cells.values + cells.starts[i],
                      cells.starts[i + 1] - cells.starts[i], bytes, &worker->error)) {
            worker->error.row = i + 1;
            return FLOW_FAILED;
        }
    }
    batch_set_bytes(batch, buf_str(bytes));
    return FLOW_MORE;
}

static void release_buffers(struct step *step)
{
    for (unsigned i = 0; i < step->context->threads; i++)
        buf_release(step_local(step, i));
}

static const struct node_type unpack_node = {
    .name = "unpack",
    .local_size = sizeof(struct buf),
    .push = unpack_push,
    .close = release_buffers,
};

static const struct node_type pack_node = {
    .name = "pack",
    .local_size = sizeof(struct buf),
    .is_stateless = true,
    .push = pack_push,
    .close = release_buffers,
};

static bool pack_parse_template(struct parser *parser, struct stage *stage)
{
    struct pack_template *template = PARSER_NEW(parser, struct pack_template);
    struct word word;
    size_t bad;

    stage->params = template;
    if (!template || !parse_code(parser, &word))
        return false;
    if (!word.text.len)
        return parser_expected(parser, "a template, such as Nd");
    if (pack_parse(word.text, parser->arena, template, &bad, parser->error))
        return true;
    parser->error->at = word_span(&word, bad, bad + 1);
    return false;
}

static bool unpack_parse(struct parser *parser, struct stage *stage)
{
    struct span at = parser_here(parser);

    if (!pack_parse_template(parser, stage))
        return false;
    if (((const struct pack_template *)stage->params)->is_fixed)
        return true;
    error_spell(parser->error, at, "bf reads only records of one size");
    return error_hint(parser->error, "for others write bp'r rp \"TEMPLATE\"'");
}

static bool unpack_bind(struct binder *binder, const struct stage *stage)
{
    return (binder_schema(binder)->shape == SHAPE_BYTES || bind_as_lines(binder)) &&
           bind_node(binder, (struct node){ &align_node, stage->params, .schema = SCHEMA_BYTES }) &&
           bind_node(binder, (struct node){ &unpack_node, stage->params, .schema = SCHEMA_LINES });
}

static bool pack_bind(struct binder *binder, const struct stage *stage)
{
    return bind_node(binder, (struct node){ &pack_node, stage->params, .schema = SCHEMA_BYTES });
}

const struct op ops_binary[] = {
    {
        .name = "bf",
        .synopsis = "bfTEMPLATE",
        .help = "Read fixed-size binary records, one per row. TEMPLATE is as in Perl's pack.",
        .examples = { { "iABC bfCC", "65\t66\n67\t10\n" } },
        .free_text = true,
        .input = OP_AS_IS,
        .parse = unpack_parse,
        .bind = unpack_bind,
    },
    {
        .name = "bf^",
        .synopsis = "bf^TEMPLATE",
        .help = "Write each row as a binary record. TEMPLATE is as in Perl's pack.",
        .examples = { { "i[1 2.5] bf^Nd bfNd", "1\t2.5\n" } },
        .parse = pack_parse_template,
        .bind = pack_bind,
    },
    { 0 },
};
