/* ni's F: turning other separators into tabs, and back. Each rewrites the text of its rows. */
#include "lang/ni/rows/match.h"
#include "lang/ops.h"

#include <utf8proc.h>

struct separators {
    struct byte_set set;
    char with;
    bool runs; /* several in a row count as one */
};

static enum flow separators_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct separators *separators = step->params;
    struct str text = batch_text(batch);
    size_t words = bitmap_words(text.len);
    uint64_t *found = ARENA_ARRAY(batch->arena, uint64_t, 2 * words);
    char *out = arena_alloc(batch->arena, text.len);

    if (!text.bytes || !found || !out)
        return flow_if_memory(worker, false);

    uint64_t *keep = found + words, previous = 0, runs = separators->runs ? ~0ULL : 0;

    batch->simd->match_set(text, &separators->set, found);
    for (size_t i = 0; i < words; i++) {
        keep[i] = ~(found[i] & (found[i] << 1 | previous >> 63) & runs);
        previous = found[i];
    }
    batch_replace_text(
        batch, (struct str){ out, batch->simd->squeeze(text, keep, found, separators->with, out) });
    return FLOW_MORE;
}

static const struct node_type separators_node = { .name = "split", .push = separators_push };

/* Append what a match turns into; `kept` is the text between it and the match before. */
typedef void match_writer(const struct regex *regex, const struct regex_matcher *matcher,
                          struct str kept, const char *with, struct buf *out);

struct rewriting {
    const struct regex *regex;
    match_writer *write;
    const char *with;
    bool keeps_rest;
};

static void write_separator(const struct regex *regex, const struct regex_matcher *matcher,
                            struct str kept, const char *with, struct buf *out)
{
    buf_add_str(out, kept);
    if (regex_groups(regex))
        buf_add_str(out, regex_group(matcher, 1));
    buf_add_text(out, with);
}

static void write_groups(const struct regex *regex, const struct regex_matcher *matcher,
                         UNUSED struct str kept, const char *with, struct buf *out)
{
    for (size_t group = regex_groups(regex) > 0; group <= regex_groups(regex); group++) {
        buf_add_str(out, regex_group(matcher, group));
        buf_add_text(out, with);
    }
}

static bool rewrite_row(const struct rewriting *rewriting, struct regex_matcher **matcher,
                        struct str row, struct buf *out, struct error *err)
{
    size_t done = 0, start = out->len;

    for (size_t from = 0; from <= row.len;) {
        enum regex_result result = regex_match(rewriting->regex, matcher, row, from, err);

        if (result == REGEX_FAILED)
            return false;
        if (result == REGEX_MISS)
            break;

        struct str hit = regex_group(*matcher, 0);

        rewriting->write(rewriting->regex, *matcher, str_between(row.bytes + done, hit.bytes),
                         rewriting->with, out);
        done = (size_t)(hit.bytes - row.bytes) + hit.len;
        from = done + !hit.len;
    }
    if (rewriting->keeps_rest)
        buf_add_str(out, str_after(row, done));
    else if (out->len > start && !out->failed)
        out->len--; /* the tab after the last cell */
    buf_add_byte(out, '\n');
    return true;
}

static enum flow rewriting_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    struct buf out = { 0 };
    bool ok = (rows && buf_reserve(&out, batch->text.len)) || error_memory(&worker->error);

    for (size_t row = 0; ok && row < batch->count; row++)
        ok = rewrite_row(step->params, step_local(step, worker->id), value_str(rows[row]), &out,
                         &worker->error);
    if (ok) {
        batch_replace_text(batch, arena_str(batch->arena, buf_str(&out)));
        ok = (!out.failed && batch->text.bytes) || error_memory(&worker->error);
    }
    buf_release(&out);
    return flow_of(ok);
}

static const struct node_type rewriting_node = {
    .name = "split by pattern",
    .local_size = sizeof(struct regex_matcher *),
    .push = rewriting_push,
    .close = matchers_close,
};

static bool bind_separators(struct binder *binder, struct separators separators)
{
    struct separators *params = BINDER_NEW(binder, struct separators);

    if (!params)
        return false;
    *params = separators;
    return bind_node(binder, (struct node){ &separators_node, params, .schema = SCHEMA_LINES });
}

static bool bind_rewriting(struct binder *binder, const struct word *pattern,
                           struct rewriting rewriting)
{
    struct rewriting *params = BINDER_NEW(binder, struct rewriting);

    if (!params)
        return false;
    rewriting.regex = bind_regex(binder, pattern);
    if (!rewriting.regex)
        return false;
    *params = rewriting;
    return bind_node(binder, (struct node){ &rewriting_node, params, .schema = SCHEMA_LINES });
}

/* Replace one character with another. */
static bool bind_replacement(struct binder *binder, struct str from, struct str to)
{
    if (from.len == 1 && to.len == 1 && !(from.bytes[0] & 0x80))
        return bind_separators(binder, (struct separators){ byte_set_of(from), to.bytes[0] });

    struct word pattern = { arena_printf(binder->arena, "\\Q%.*s", STR_ARG(from)) };

    if (!pattern.text.bytes)
        return error_memory(binder->error);
    return bind_rewriting(binder, &pattern,
                          (struct rewriting){ NULL, write_separator, to.bytes, true });
}

/* The entry's variant, or else the character that the stage gave. */
static struct str character_of(struct binder *binder, const struct stage *stage)
{
    char fixed = (char)stage->op->variant;

    return fixed ? arena_str(binder->arena, (struct str){ &fixed, 1 })
                 : stage->arguments[0].word.text;
}

static bool character_parse(struct parser *parser, struct stage *stage)
{
    struct str rest = parser_rest(parser);
    int32_t character;
    ptrdiff_t len = utf8proc_iterate((const uint8_t *)rest.bytes, (ptrdiff_t)rest.len, &character);

    if (!rest.len || rest.bytes[0] == '\n')
        return parser_expected(parser, "a character");
    return parse_bytes(parser, len > 0 ? (size_t)len : 1, &stage->arguments[0].word);
}

static bool split_bind(struct binder *binder, const struct stage *stage)
{
    struct str separator = character_of(binder, stage);

    return separator.bytes ? bind_replacement(binder, separator, STR("\t"))
                           : error_memory(binder->error);
}

static bool join_bind(struct binder *binder, const struct stage *stage)
{
    struct str separator = character_of(binder, stage);

    return separator.bytes ? bind_replacement(binder, STR("\t"), separator)
                           : error_memory(binder->error);
}

static bool spaces_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_separators(binder,
                           (struct separators){ byte_set_of(STR(" \t\r\f\v")), '\t', true });
}

#define WORD_BYTES "\n_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { PLAIN_WORDS, ENGLISH_WORDS };

static bool words_bind(struct binder *binder, const struct stage *stage)
{
    struct byte_set inside =
        byte_set_of(stage->op->variant == ENGLISH_WORDS ? STR(WORD_BYTES "'-") : STR(WORD_BYTES));

    inside.beyond_ascii = true;
    return bind_separators(binder, (struct separators){ byte_set_inverse(inside), '\t', true });
}

static bool pattern_bind(struct binder *binder, const struct stage *stage)
{
    return bind_rewriting(binder, &stage->arguments[0].word,
                          (struct rewriting){ NULL, write_separator, "\t", true });
}

static bool matches_bind(struct binder *binder, const struct stage *stage)
{
    return bind_rewriting(binder, &stage->arguments[0].word,
                          (struct rewriting){ NULL, write_groups, "\t", false });
}

const struct op ops_split[] = {
    {
        .name = "FC",
        .synopsis = "FC",
        .help = "Split on commas, ignoring quotes.",
        .examples = { { "ia,b FC", "a\tb\n" } },
        .variant = ',',
        .bind = split_bind,
    },
    {
        .name = "FD",
        .synopsis = "FD",
        .help = "Split on slashes.",
        .examples = { { "iusr/lib FD", "usr\tlib\n" } },
        .variant = '/',
        .bind = split_bind,
    },
    {
        .name = "FP",
        .synopsis = "FP",
        .help = "Split on vertical bars.",
        .examples = { { "i'a|b' FP", "a\tb\n" } },
        .variant = '|',
        .bind = split_bind,
    },
    {
        .name = "F:",
        .synopsis = "F:CHARACTER",
        .help = "Split on any one character.",
        .examples = { { "ia:b F::", "a\tb\n" } },
        .parse = character_parse,
        .bind = split_bind,
    },
    {
        .name = "FS",
        .synopsis = "FS",
        .help = "Split on runs of white space.",
        .examples = { { "i'a   b' FS", "a\tb\n" } },
        .bind = spaces_bind,
    },
    {
        .name = "FW",
        .synopsis = "FW",
        .help = "Split into words: letters, digits, underscores and non-ASCII characters.",
        .examples = { { "i'x-ray, café' FW", "x\tray\tcafé\n" } },
        .variant = PLAIN_WORDS,
        .bind = words_bind,
    },
    {
        .name = "FEW",
        .synopsis = "FEW",
        .help = "Split into words, which may contain hyphens and apostrophes.",
        .examples = { { "i'x-ray, ok' FEW", "x-ray\tok\n" } },
        .variant = ENGLISH_WORDS,
        .bind = words_bind,
    },
    {
        .name = "F/",
        .synopsis = "F/PATTERN/",
        .help = "Split where a pattern matches. Its first group, if it has one, is kept.",
        .examples = { { "ia12b F/[0-9]+/", "a\tb\n" } },
        .parse = pattern_parse,
        .bind = pattern_bind,
    },
    {
        .name = "Fm/",
        .synopsis = "Fm/PATTERN/",
        .help = "Output a cell for each match of a pattern, or for each of its groups.",
        .examples = { { "ia12b3 Fm/[0-9]+/", "12\t3\n" } },
        .parse = pattern_parse,
        .bind = matches_bind,
    },
    {
        .name = "F^C",
        .synopsis = "F^C",
        .help = "Join the cells with commas.",
        .examples = { { "i[a b] F^C", "a,b\n" } },
        .variant = ',',
        .bind = join_bind,
    },
    {
        .name = "F^P",
        .synopsis = "F^P",
        .help = "Join the cells with vertical bars.",
        .examples = { { "i[a b] F^P", "a|b\n" } },
        .variant = '|',
        .bind = join_bind,
    },
    {
        .name = "F^S",
        .synopsis = "F^S",
        .help = "Join the cells with spaces.",
        .examples = { { "i[a b] F^S", "a b\n" } },
        .variant = ' ',
        .bind = join_bind,
    },
    {
        .name = "F^:",
        .synopsis = "F^:CHARACTER",
        .help = "Join the cells with any one character.",
        .examples = { { "i[a b] F^:+", "a+b\n" } },
        .parse = character_parse,
        .bind = join_bind,
    },
    { 0 },
};
