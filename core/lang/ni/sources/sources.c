/* Sources that make their rows: counting, and literals. */
#include "engine/drive.h"
#include "lang/ops.h"

#define ENDLESS ((uint64_t)INT64_MAX)

struct counting {
    uint64_t first, count;
    uint64_t modulus; /* or 0 */
};

struct counter {
    struct source source;
    const struct counting *counting;
    uint64_t chunk_rows;
};

static enum flow counter_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct counter *counter = (struct counter *)source;
    const struct counting counting = *counter->counting;
    uint64_t done = worker->chunk * counter->chunk_rows;
    size_t count = min_size(counter->chunk_rows, counting.count - done);
    struct value *values = ARENA_ARRAY(batch->arena, struct value, count);
    struct column *column = ARENA_NEW(batch->arena, struct column);

    if (!values || !column)
        return flow_if_memory(worker, false);
    for (size_t i = 0; i < count; i++) {
        uint64_t n = counting.first + done + i;

        values[i] = value_int((int64_t)(counting.modulus ? n % counting.modulus : n));
    }
    column->values = values;
    batch_set_columns(batch, column, 1, count);
    return FLOW_MORE;
}

static bool counting_finish(struct step *step, struct error *err)
{
    const struct counting *counting = step->params;
    uint64_t rows = step->context->chunk_bytes / (2 * sizeof(struct value)) + 1;
    struct counter counter = {
        { .read = counter_read, .chunks = (counting->count + rows - 1) / rows, .external = true },
        counting,
        rows
    };

    return step_drive(step, &counter.source, err);
}

static const struct node_type counting_node = { .name = "count up", .finish = counting_finish };
static const struct node_type endless_node = { .name = "count up",
                                               .endless = true,
                                               .finish = counting_finish };

enum { FROM_ONE, FROM_ZERO, CYCLING, JUST_ONE };

static bool counting_parse(struct parser *parser, struct stage *stage)
{
    struct counting *counting = PARSER_NEW(parser, struct counting);
    int variant = stage->op->variant;

    if (!(stage->params = counting))
        return false;
    counting->first = variant == FROM_ONE || variant == JUST_ONE;
    counting->count = variant == JUST_ONE ? 1 : ENDLESS;
    if (variant == CYCLING)
        return parse_positive_count(parser, &counting->modulus);
    return variant == JUST_ONE || !parser_at_count(parser) || parse_count(parser, &counting->count);
}

static bool counting_bind(struct binder *binder, const struct stage *stage)
{
    const struct counting *counting = stage->params;
    const struct node_type *type = counting->count == ENDLESS ? &endless_node : &counting_node;

    return bind_source(binder,
                       (struct node){ type, counting, .schema = { SHAPE_LINES, .width = 1 } });
}

static bool literal_finish(struct step *step, struct error *err)
{
    return step_drive_text(step, *(const struct str *)step->params, err);
}

static const struct node_type literal_node = { .name = "literal", .finish = literal_finish };

struct repeater {
    struct source source;
    struct str line;
    size_t copies; /* to a chunk */
};

static enum flow repeater_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct repeater *repeater = (struct repeater *)source;
    char *text = arena_alloc(batch->arena, repeater->copies * repeater->line.len), *end = text;

    if (!text)
        return flow_if_memory(worker, false);
    for (size_t i = 0; i < repeater->copies; i++)
        end = copy_padded(end, repeater->line.bytes, repeater->line.len);
    batch_set_text(batch, str_between(text, end));
    return FLOW_MORE;
}

static bool repeat_finish(struct step *step, struct error *err)
{
    struct str line = *(const struct str *)step->params;
    struct repeater repeater = { { .read = repeater_read, .chunks = ENDLESS, .external = true },
                                 line,
                                 step->context->chunk_bytes / 8 / line.len + 1 };

    return step_drive(step, &repeater.source, err);
}

static const struct node_type repeat_node = { .name = "repeat",
                                              .endless = true,
                                              .finish = repeat_finish };

enum { ONCE, FOR_EVER };

static bool literal_parse(struct parser *parser, struct stage *stage)
{
    struct str *line = PARSER_NEW(parser, struct str);
    struct word text;
    const struct word *cells = &text;
    size_t count = 1;
    struct buf joined = { 0 };

    stage->params = line;
    if (!stage->params ||
        !(parser_rest(parser).bytes[0] == '[' ? parse_word_list(parser, &cells, &count)
                                              : parse_text(parser, &text)))
        return false;
    for (size_t i = 0; i < count; i++)
        buf_printf(&joined, "%s%s", i ? "\t" : "", cells[i].text.bytes);
    buf_add_byte(&joined, '\n');
    if (!joined.failed)
        *line = arena_str(parser->arena, buf_str(&joined));
    buf_release(&joined);
    return line->bytes || error_memory(parser->error);
}

static bool literal_bind(struct binder *binder, const struct stage *stage)
{
    const struct node_type *type = stage->op->variant == FOR_EVER ? &repeat_node : &literal_node;

    return bind_source(binder, (struct node){ type, stage->params, .schema = SCHEMA_LINES });
}

const struct op ops_sources[] = {
    {
        .name = "n",
        .synopsis = "nN",
        .help = "Count from 1 to N, or forever. N may be written as 1000, 1_000, 1e3, E3, B10 (2 "
                "to the 10) or x3e8, or as arithmetic, as in n=10**3.",
        .examples = { { "n3", "1\n2\n3\n" }, { "nE3 r+1", "1000\n" } },
        .input = OP_AS_IS,
        .variant = FROM_ONE,
        .parse = counting_parse,
        .bind = counting_bind,
    },
    {
        .name = "n0",
        .synopsis = "n0N",
        .help = "Count from 0 to N - 1, or forever.",
        .examples = { { "n03", "0\n1\n2\n" } },
        .input = OP_AS_IS,
        .variant = FROM_ZERO,
        .parse = counting_parse,
        .bind = counting_bind,
    },
    {
        .name = "n%",
        .synopsis = "n%N",
        .help = "Count from 0 to N - 1 repeatedly.",
        .examples = { { "n%2 r3", "0\n1\n0\n" } },
        .input = OP_AS_IS,
        .variant = CYCLING,
        .parse = counting_parse,
        .bind = counting_bind,
    },
    {
        .name = "1",
        .synopsis = "1",
        .help = "One row that contains 1, for running code once.",
        .examples = { { "1", "1\n" } },
        .input = OP_AS_IS,
        .variant = JUST_ONE,
        .parse = counting_parse,
        .bind = counting_bind,
    },
    {
        .name = "i",
        .synopsis = "iTEXT or i[CELL …]",
        .help = "One literal row.",
        .examples = { { "ione i[two 2]", "one\ntwo\t2\n" } },
        .free_text = true,
        .input = OP_AS_IS,
        .variant = ONCE,
        .parse = literal_parse,
        .bind = literal_bind,
    },
    {
        .name = "k",
        .synopsis = "kTEXT or k[CELL …]",
        .help = "A literal row, repeated forever.",
        .examples = { { "kyes r2", "yes\nyes\n" } },
        .free_text = true,
        .input = OP_AS_IS,
        .variant = FOR_EVER,
        .parse = literal_parse,
        .bind = literal_bind,
    },
    { 0 },
};
