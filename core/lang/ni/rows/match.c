/* Keeping the rows that match a pattern. */
#include "lang/ni/rows/match.h"

#include "base/regex/prefilter.h"
#include "lang/ops.h"

enum { PREFILTER_BYTES = 64 << 20 }; /* that a worker scans before it tunes its prefilter again */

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

struct matching {
    struct regex_matcher *matcher; /* first, for matchers_close */
    struct prefilter prefilter;
    bool prefilters;
    size_t bytes_left; /* for this prefilter */
};

/* Rows that may match, and where they are in the batch. */
struct candidates {
    struct value *rows;
    uint32_t *selection;
    size_t count;
};

/* Run the prefilter over the whole text, and find the row around each position that passes. */
static void find_candidates(const struct simd *simd, const struct prefilter *prefilter,
                            struct str rest, struct candidates *found)
{
    for (size_t row = 0; rest.len;) {
        const char *hit = simd->prefilter_scan(rest, prefilter, &row);
        const char *before = memrchr(rest.bytes, '\n', (size_t)(hit - rest.bytes));
        const char *start = before ? before + 1 : rest.bytes, *end = rawmemchr(hit, '\n');

        found->rows[found->count] = value_cell(str_between(start, end));
        found->selection[found->count++] = (uint32_t)row++;
        rest = str_between(end + 1, rest.bytes + rest.len);
    }
}

static bool take_all_as_candidates(struct batch *batch, struct candidates *found)
{
    const struct value *rows = batch_rows(batch);

    for (; rows && found->count < batch->count; found->count++) {
        found->rows[found->count] = rows[found->count];
        found->selection[found->count] = (uint32_t)found->count;
    }
    return rows;
}

static bool gather_candidates(const struct regex *regex, struct matching *matching,
                              struct batch *batch, struct candidates *found)
{
    struct str text = batch_text(batch);

    if (!text.bytes)
        return false;
    if (!matching->bytes_left) {
        matching->prefilters =
            prefilter_choose(&matching->prefilter, regex_literals(regex), batch->simd, text);
        matching->bytes_left = min_size(PREFILTER_BYTES, 256 * text.len);
    }
    matching->bytes_left -= min_size(matching->bytes_left, text.len);
    if (!matching->prefilters)
        return take_all_as_candidates(batch, found);
    find_candidates(batch->simd, &matching->prefilter, text, found);
    return true;
}

static bool confirm(const struct step *step, struct worker *worker, struct candidates *found)
{
    const struct regex *regex = step->params;
    struct matching *matching = step_local(step, worker->id);
    struct str literal = regex_is_literal(regex) ? regex_required(regex) : STR("");
    size_t kept = 0;

    for (size_t i = 0; i < found->count; i++) {
        struct str row = value_str(found->rows[i]);
        enum regex_result result =
            !literal.len ? regex_match(regex, &matching->matcher, row, 0, &worker->error)
            : step->context->simd->find(row, literal) ? REGEX_HIT
                                                      : REGEX_MISS;

        if (result == REGEX_FAILED) {
            worker->error.row = found->selection[i] + 1;
            return false;
        }
        found->rows[kept] = found->rows[i];
        found->selection[kept] = found->selection[i];
        kept += result == REGEX_HIT;
    }
    found->count = kept;
    return true;
}

static enum flow match_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct candidates found = { ARENA_ARRAY(batch->arena, struct value, batch->count),
                                ARENA_ARRAY(batch->arena, uint32_t, batch->count) };

    if (!found.rows || !found.selection ||
        !gather_candidates(step->params, step_local(step, worker->id), batch, &found))
        return flow_if_memory(worker, false);
    if (!confirm(step, worker, &found))
        return FLOW_FAILED;
    return flow_if_memory(worker,
                          found.count == batch->count ||
                              batch_pick_found(batch, found.selection, found.rows, found.count));
}

static const struct node_type match_node = {
    .name = "keep matching",
    .local_size = sizeof(struct matching),
    .is_stateless = true,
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
        .help =
            "Keep the rows that match a Perl regular expression. It matches bytes, not characters.",
        .examples = { { "n30 r/0$/", "10\n20\n30\n" } },
        .parse = pattern_parse,
        .bind = match_bind,
    },
    { 0 },
};
