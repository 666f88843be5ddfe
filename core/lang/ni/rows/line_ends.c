/* ni's R, and cleandos: moving the places where lines end. */
#include "base/limits.h"
#include "engine/drive.h"
#include "lang/ni/columns/walk.h"
#include "lang/ni/rows/match.h"
#include "lang/ops.h"

/* Replace each newline with the byte in params; with none, drop each carriage return before one. */
static enum flow newlines_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const char *with = step->params;
    struct str text = batch_text(batch);
    size_t words = bitmap_words(text.len);
    uint64_t *newlines = ARENA_ZEROS(batch->arena, uint64_t, 2 * words + 1);
    char *out = arena_alloc(batch->arena, text.len);

    if (!text.bytes || !newlines || !out)
        return flow_if_memory(worker, false);

    uint64_t *keep = newlines + words + 1;

    batch->simd->match(text, '\n', '\n', newlines);
    if (!with)
        batch->simd->match(text, '\r', '\r', keep);
    for (size_t i = 0; i < words; i++)
        keep[i] = ~(keep[i] & (newlines[i] >> 1 | newlines[i + 1] << 63));
    text =
        (struct str){ out, batch->simd->squeeze(text, keep, newlines, with ? *with : '\n', out) };
    (with ? batch_set_bytes : batch_replace_text)(batch, text);
    return FLOW_MORE;
}

static const struct node_type newlines_node = { .name = "change line ends", .push = newlines_push };

static bool cleandos_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return binder_schema(binder)->shape != SHAPE_LINES || bind_step(binder, &newlines_node, NULL);
}

struct gluing {
    char with;
    uint64_t least; /* bytes to a line; or 0, for no lines at all */
};

static bool glue_end(struct walk *walk)
{
    uint64_t *len = walk->state;

    if (*len)
        walk_end_line(walk);
    *len = 0;
    return true;
}

static bool glue_row(struct walk *walk)
{
    const struct gluing *gluing = walk->params;
    struct str row = walk_rest(walk, 0);
    uint64_t *len = walk->state;

    walk_add(walk, row, gluing->with);
    *len += row.len + 1;
    return *len <= gluing->least || glue_end(walk);
}

static const struct walker glue_walker = { "glue lines", sizeof(uint64_t), glue_row, glue_end };

static bool glue_parse(struct parser *parser, struct stage *stage)
{
    struct gluing *gluing = PARSER_NEW(parser, struct gluing);

    if (!(stage->params = gluing))
        return false;
    gluing->with = (char)stage->op->variant;
    return !is_digit(parser_rest(parser).bytes[0]) || parse_size(parser, &gluing->least);
}

static bool glue_bind(struct binder *binder, const struct stage *stage)
{
    const struct gluing *gluing = stage->params;

    if (gluing->least)
        return bind_walk(binder, &glue_walker, 0, gluing, SCHEMA_LINES);
    return bind_node(binder,
                     (struct node){ &newlines_node, &gluing->with, .schema = SCHEMA_BYTES });
}

/* Searching a stream that has no lines. */

enum { LOOKBEHIND_BYTES = 256 };

struct search {
    struct str text;           /* to put a newline for; or else */
    const struct regex *regex; /* whose matches become the lines */
};

struct searching {
    struct buf held, out;
    size_t from;      /* in held */
    size_t undecided; /* how much was left after it last time */
    struct regex_matcher *matcher;
};

static void replace_text(struct searching *s, const struct simd *simd, struct str text, bool last)
{
    struct str rest = str_after(buf_str(&s->held), s->from);
    char *room = buf_reserve(&s->out, rest.len), *to = room;

    if (!room)
        return;
    for (const char *hit; rest.len && (hit = simd->find(rest, text));) {
        to = copy_padded(to, rest.bytes, (size_t)(hit - rest.bytes));
        *to++ = '\n';
        rest = str_between(hit + text.len, rest.bytes + rest.len);
    }

    size_t waiting = last ? 0 : min_size(rest.len, text.len - 1);

    s->out.len = (size_t)((char *)mempcpy(to, rest.bytes, rest.len - waiting) - room);
    s->from = s->held.len - waiting;
}

static bool list_matches(struct searching *s, const struct regex *regex, bool last,
                         struct error *err)
{
    struct str held = buf_str(&s->held);

    while (s->from < held.len) {
        enum regex_result result =
            (last ? regex_match : regex_match_so_far)(regex, &s->matcher, held, s->from, err);

        if (result == REGEX_FAILED)
            return false;

        struct str hit =
            result == REGEX_MISS ? str_after(held, held.len) : regex_group(s->matcher, 0);

        s->from = (size_t)(hit.bytes - held.bytes);
        if (result != REGEX_HIT)
            break;
        s->from += max_size(hit.len, s->from < held.len);
        buf_add_str(&s->out, hit);
        buf_add(&s->out, "\n", hit.len > 0);
    }
    return true;
}

/* Leave in s->out the matches that later bytes cannot change. */
static bool search_held(struct step *step, bool last, struct error *err)
{
    const struct search *search = step->params;
    struct searching *s = step->state;

    s->out.len = 0;
    if (!search->regex)
        replace_text(s, step->context->simd, search->text, last);
    else if (!list_matches(s, search->regex, last, err))
        return false;
    s->undecided = s->held.len - s->from;
    if (s->from > LOOKBEHIND_BYTES) {
        buf_drop(&s->held, s->from - LOOKBEHIND_BYTES);
        s->from = LOOKBEHIND_BYTES;
    }
    if (s->undecided > LIMIT_RECORD_BYTES)
        return error_failed(err, "a match passes the limit of %d MB", LIMIT_RECORD_BYTES >> 20);
    return (!s->held.failed && !s->out.failed) || error_memory(err);
}

static enum flow search_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct searching *s = step->state;
    struct str text = batch_text(batch);

    if (!text.bytes)
        return flow_if_memory(worker, false);
    buf_add_str(&s->held, text);
    batch_clear(batch);
    /*
     * A long partial match is tried again only once its text has doubled, which keeps the cost
     * linear.
     */
    if (s->undecided > LOOKBEHIND_BYTES && s->held.len - s->from < 2 * s->undecided)
        return flow_if_memory(worker, !s->held.failed);
    if (!search_held(step, false, &worker->error))
        return FLOW_FAILED;
    text = arena_str(batch->arena, buf_str(&s->out));
    batch_set_bytes(batch, text);
    return flow_if_memory(worker, text.bytes);
}

static bool search_finish(struct step *step, struct error *err)
{
    return search_held(step, true, err) &&
           step_drive_text(step, buf_str(&((struct searching *)step->state)->out), err);
}

static void search_close(struct step *step)
{
    struct searching *s = step->state;

    buf_release(&s->held);
    buf_release(&s->out);
    regex_matcher_free(s->matcher);
}

static const struct node_type search_node = {
    .name = "make lines by searching",
    .state_size = sizeof(struct searching),
    .ordered = true,
    .push = search_push,
    .finish = search_finish,
    .close = search_close,
};

static bool separator_parse(struct parser *parser, struct stage *stage)
{
    struct word *text = &stage->arguments[0].word;

    return parse_code(parser, text) && (text->text.len || parser_expected(parser, "some text"));
}

enum { BY_TEXT, BY_PATTERN };

static bool search_bind(struct binder *binder, const struct stage *stage)
{
    struct search *search = BINDER_NEW(binder, struct search);
    struct regex *regex = NULL;

    if (!search)
        return false;
    if (stage->op->variant == BY_PATTERN) {
        if (!(regex = bind_regex(binder, &stage->arguments[0].word)))
            return false;
        regex_allow_more(regex);
    }
    *search = (struct search){ stage->arguments[0].word.text, regex };
    return bind_node(binder, (struct node){ &search_node, search, .schema = SCHEMA_BYTES });
}

const struct op ops_line_ends[] = {
    {
        .name = "R,",
        .synopsis = "R, or R,SIZE",
        .help = "Turn newlines into tabs. With a SIZE, a newline is kept once the line has that "
                "many bytes.",
        .examples = { { "n5 R,3", "1\t2\n3\t4\n5\n" } },
        .variant = '\t',
        .parse = glue_parse,
        .bind = glue_bind,
    },
    {
        .name = "R^",
        .synopsis = "R^ or R^SIZE",
        .help = "Turn newlines into carriage returns, in the same way.",
        .examples = { { "n3 R^ wcl", "1\n" } },
        .variant = '\r',
        .parse = glue_parse,
        .bind = glue_bind,
    },
    {
        .name = "R=",
        .synopsis = "R=TEXT",
        .help = "Replace each TEXT with a newline.",
        .examples = { { "ia--b R=--", "a\nb\n" } },
        .input = OP_TEXT,
        .variant = BY_TEXT,
        .parse = separator_parse,
        .bind = search_bind,
    },
    {
        .name = "R/",
        .synopsis = "R/PATTERN/",
        .help = "Output a row for each match of a pattern. A match may span lines.",
        .examples = { { "i'<a> <bc>' 'R/<.*?>/'", "<a>\n<bc>\n" } },
        .input = OP_TEXT,
        .variant = BY_PATTERN,
        .parse = pattern_parse,
        .bind = search_bind,
    },
    {
        .name = "cleandos",
        .synopsis = "cleandos",
        .help = "Drop the carriage return at the end of each line.",
        .examples = { { "ia R^ cleandos", "a\n" } },
        .bind = cleandos_bind,
    },
    { 0 },
};
