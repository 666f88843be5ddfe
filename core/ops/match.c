/* Keeping the rows that match a pattern. */
#include "ops/match.h"

#include "ops/ops.h"

bool pattern_parse(struct parser *parser, struct stage *stage)
{
    return parse_regex(parser, &stage->arguments[0].word);
}

static void release_regex(void *regex)
{
    regex_free(regex);
}

struct regex *bind_regex(struct binder *binder, const struct word *pattern)
{
    struct regex *regex = regex_compile(pattern->text, REGEX_BYTES, pattern->at, binder->error);

    return regex && binder_defer(binder, release_regex, regex) ? regex : NULL;
}

void matchers_close(struct step *step)
{
    for (unsigned id = 0; id < step->context->threads; id++)
        regex_matcher_free(*(struct regex_matcher **)step_local(step, id));
}

/* Rows that may match, and where they are in the batch. */
struct candidates {
    struct value *rows;
    uint32_t *picks;
    size_t count;
};

/* Search the whole text for what a match must contain, and find the row around each hit. */
static bool find_candidates(struct batch *batch, struct str required, struct candidates *found)
{
    struct str rest = batch_text(batch);
    size_t row = 0;

    if (!rest.bytes)
        return false;
    for (const char *hit; (hit = batch->simd->find(rest, required));) {
        const char *before = memrchr(rest.bytes, '\n', (size_t)(hit - rest.bytes));
        const char *start = before ? before + 1 : rest.bytes, *end = rawmemchr(hit, '\n');

        if (before)
            row += batch->simd->count(str_between(rest.bytes, start), '\n');
        found->rows[found->count] = value_cell(str_between(start, end));
        found->picks[found->count++] = (uint32_t)row++;
        rest = str_between(end + 1, rest.bytes + rest.len);
    }
    return true;
}

static bool take_all_as_candidates(struct batch *batch, struct candidates *found)
{
    const struct value *rows = batch_rows(batch);

    for (; rows && found->count < batch->count; found->count++) {
        found->rows[found->count] = rows[found->count];
        found->picks[found->count] = (uint32_t)found->count;
    }
    return rows;
}

static bool confirm(const struct step *step, struct worker *worker, struct candidates *found)
{
    size_t kept = 0;

    for (size_t i = 0; i < found->count; i++) {
        enum regex_result result = regex_match(step->params, step_local(step, worker->id),
                                               value_str(found->rows[i]), 0, &worker->error);

        if (result == REGEX_FAILED) {
            worker->error.row = found->picks[i] + 1;
            return false;
        }
        found->rows[kept] = found->rows[i];
        found->picks[kept] = found->picks[i];
        kept += result == REGEX_HIT;
    }
    found->count = kept;
    return true;
}

static enum flow match_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct str required = regex_required(step->params);
    struct candidates found = { ARENA_ARRAY(batch->arena, struct value, batch->count),
                                ARENA_ARRAY(batch->arena, uint32_t, batch->count) };

    if (!found.rows || !found.picks ||
        !(required.len ? find_candidates(batch, required, &found)
                       : take_all_as_candidates(batch, &found)))
        return flow_if_memory(worker, false);
    if (!regex_is_literal(step->params) && !confirm(step, worker, &found))
        return FLOW_FAILED;
    return flow_if_memory(worker,
                          found.count == batch->count ||
                              batch_pick_found(batch, found.picks, found.rows, found.count));
}

static const struct node_type match_node = {
    .name = "keep matching",
    .local_size = sizeof(struct regex_matcher *),
    .retries = true,
    .push = match_push,
    .close = matchers_close,
};

static bool match_bind(struct binder *binder, const struct stage *stage)
{
    const struct regex *regex = bind_regex(binder, &stage->arguments[0].word);

    return regex && bind_step(binder, &match_node, regex);
}

const struct op ops_match[] = {
    {
        .name = "r/",
        .synopsis = "r/PATTERN/",
        .help = "Keep the rows that match a Perl regular expression. It sees bytes.",
        .examples = { { "n30 r/0$/", "10\n20\n30\n" } },
        .parse = pattern_parse,
        .bind = match_bind,
    },
    { 0 },
};
