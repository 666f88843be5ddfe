/* The operators that are the hash join: join, cross, J, ri and rI. */
#include "lang/verbs/join/join.h"

#include "base/codec/magic.h"
#include "base/limits.h"
#include "exec/tabulate.h"
#include "io/open.h"
#include "lang/ops.h"
#include "lang/syntax/parser.h"

bool bind_stream(struct binder *binder, const struct argument *stream, struct binder *side)
{
    const struct stage *first = stream->spell->first;
    bool file = first && !first->next && first->op == binder->binding->host->ops->paths;

    *side = binder_branch(binder);
    if (file && (binder_schema(binder)->shape != SHAPE_LINES ||
                 binary_format_of_file(first->arguments[0].word.text.bytes)))
        return bind_open(side, first->arguments[0].paths, first->arguments[0].path_count) &&
               bind_as_rows(side);
    return (side->head = bind_side(binder, stream->spell));
}

bool bind_alike(struct binder *left, struct binder *right)
{
    enum shape ours = binder_schema(left)->shape, theirs = binder_schema(right)->shape;

    if (binder_schema(left)->names && binder_schema(right)->names)
        return true;
    if (ours == SHAPE_LINES && theirs == SHAPE_LINES)
        return true;
    if (ours == SHAPE_RECORDS)
        return bind_as_records(left) && bind_as_records(right);
    return bind_as_table(left) && bind_as_table(right);
}

static bool bind_lines_as_records(struct binder *binder)
{
    return binder_schema(binder)->shape != SHAPE_LINES || bind_as_records(binder);
}

bool bind_keyed_sides(struct binder *left, const struct stage *stage, bool alike,
                      struct binder *right)
{
    const struct word *keys = &stage->arguments[0].word;

    if (!bind_stream(left, &stage->arguments[1], right))
        return false;
    if (expr_has_pointer(keys->text) &&
        !(bind_lines_as_records(left) && bind_lines_as_records(right)))
        return false;

    bool records = binder_schema(right)->shape == SHAPE_RECORDS;

    if (alike && !bind_alike(left, right))
        return false;
    /* No records make a table of no columns; but as records, they lack no key. */
    return !records || binder_schema(right)->shape != SHAPE_TABLE || binder_schema(right)->width ||
           bind_as_objects(right);
}

bool bind_equal_keys(struct binder *left, struct binder *right, const struct stage *stage,
                     struct row_keys *left_keys, struct row_keys *right_keys)
{
    const struct word *word = &stage->arguments[0].word;
    struct join_params params = { 0 };

    if (!bind_join_condition(left, right, word, &params))
        return false;
    *left_keys = params.left_keys;
    *right_keys = params.right_keys;
    if (!params.inequalities.count)
        return true;
    (void)error_spell(left->error, word->at, "%s takes only equality keys", stage->op->name);
    return error_hint(left->error, "join takes inequalities too");
}

bool bind_terse_side(struct binder *binder, const struct stage *stage, struct binder *side)
{
    *side = binder_branch(binder);
    side->head = bind_side(binder, stage->spell);
    if (!side->head)
        return false;
    if (binder_schema(binder)->shape != SHAPE_TABLE)
        return bind_as_lines(binder) && bind_as_lines(side);
    return (binder_schema(side)->shape != SHAPE_RECORDS || bind_as_lines(side)) &&
           bind_as_table(side);
}

bool bind_hash_join(struct binder *left, struct binder *right, struct join_params *params)
{
    bool filters = params->keeps == KEEPS_KEYS;

    if (!binder_may_await(left, right->head))
        return false;
    if (!filters &&
        !bind_join_output(left, &params->left_keys, right, &params->right_keys, &params->output))
        return false;
    return bind_rel(left,
                    (struct rel){ REL_JOIN, .side = right->head,
                                  .schema = filters ? *binder_schema(left) : params->output.both,
                                  .join = *params });
}

/* The verbs */

static bool choose_kind(struct binder *binder, const struct stage *stage,
                        struct join_params *params)
{
    static const struct join_params kinds[] = {
        { "--left", .matched = true, .unmatched = true },
        { "--right", .matched = true, .orphans = true },
        { "--outer", .matched = true, .unmatched = true, .orphans = true },
        { "--semi", .keeps = KEEPS_KEYS, .matched = true },
        { "--anti", .keeps = KEEPS_KEYS, .unmatched = true },
    };
    const char *chosen = NULL;

    *params = (struct join_params){ "inner", .matched = true };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct argument *option = stage_option(stage, kinds[i].kind);

        if (!option->given)
            continue;
        if (chosen) {
            (void)error_spell(binder->error, option->word.at, "a join cannot be both %s and %s",
                              chosen, kinds[i].kind);
            return error_hint(binder->error, "give one; --outer keeps the rows of both sides");
        }
        chosen = kinds[i].kind;
        *params = kinds[i];
        params->kind += strlen("--");
    }
    return true;
}

static bool choose_nearest(struct binder *binder, const struct stage *stage,
                           struct join_params *params)
{
    const struct argument *option = stage_option(stage, "--asof");

    if (!option->given)
        return true;
    if (params->inequalities.count != 1) {
        (void)error_spell(binder->error, stage->arguments[0].word.at,
                          "--asof needs exactly one inequality, and this has %zu",
                          params->inequalities.count);
        return error_hint(binder->error,
                          params->inequalities.count
                              ? "join by one, and test the others with where"
                              : "for the last row at or before each time, write 'k, t >= at'");
    }
    if (params->orphans) {
        (void)error_spell(binder->error, option->word.at, "a join cannot be both --asof and --%s",
                          params->kind);
        return error_hint(binder->error, "--left keeps the rows that have no match");
    }
    params->inequalities.nearest = true;
    return true;
}

static bool bind_join(struct binder *binder, const struct stage *stage)
{
    struct join_params *params = BINDER_NEW(binder, struct join_params);
    struct binder right;

    if (!params || !choose_kind(binder, stage, params) ||
        !bind_keyed_sides(binder, stage, params->keeps != KEEPS_KEYS, &right) ||
        !bind_join_condition(binder, &right, &stage->arguments[0].word, params) ||
        !choose_nearest(binder, stage, params))
        return false;
    params->notes_no_match = true;
    if (binder_schema(binder)->shape == SHAPE_TABLE && !binder_schema(&right)->names) {
        /* The right side brings no columns, so the join only filters. */
        params->keeps = KEEPS_KEYS;
        params->matched = !params->unmatched;
        params->orphans = false;
    }
    return bind_hash_join(binder, &right, params);
}

/* With no keys, every row matches every other. */
static bool bind_cross(struct binder *binder, const struct stage *stage)
{
    struct join_params params = { "of all pairs", .matched = true };
    struct binder right;

    return bind_stream(binder, &stage->arguments[0], &right) && bind_alike(binder, &right) &&
           bind_hash_join(binder, &right, &params);
}

/* ni's joins */

static bool bind_byte_key(struct binder *binder, uint32_t column, struct row_keys *keys)
{
    bool ok = bind_column_keys(binder, &column, 1, keys);

    keys->by_bytes = true;
    return ok;
}

struct lookup {
    uint32_t column;
    uint64_t blanks;
};

static bool parse_lookup(struct parser *parser, struct stage *stage)
{
    struct lookup *lookup = PARSER_NEW(parser, struct lookup);

    stage->params = lookup;
    if (!lookup || (parser_at_column(parser) && !parse_column(parser, &lookup->column)))
        return false;
    struct span at = parser_here(parser);

    if (parser_at_count(parser) && !parse_count(parser, &lookup->blanks))
        return false;
    if (lookup->blanks > LIMIT_COLUMNS)
        return error_spell(parser->error, at, "a row can have at most %d columns", LIMIT_COLUMNS);
    return (stage->spell = parse_sub_spell(parser, stage));
}

static bool bind_lookup(struct binder *binder, const struct stage *stage)
{
    const struct lookup *lookup = stage->params;
    struct join_params *params = BINDER_NEW(binder, struct join_params);
    struct binder right;

    if (!params)
        return false;
    *params = (struct join_params){
        "left, to the last match", .keeps = KEEPS_LAST,
        .matched = true,           .unmatched = true,
        .needs_value = true,       .right_width = 1 + max_size(lookup->blanks, 1)
    };
    return bind_terse_side(binder, stage, &right) &&
           bind_byte_key(binder, lookup->column, &params->left_keys) &&
           bind_byte_key(binder, 0, &params->right_keys) && bind_hash_join(binder, &right, params);
}

static bool parse_member(struct parser *parser, struct stage *stage)
{
    uint32_t *column = PARSER_NEW(parser, uint32_t);

    stage->params = column;
    return column && parse_column(parser, column) &&
           (stage->spell = parse_sub_spell(parser, stage));
}

static bool bind_member(struct binder *binder, const struct stage *stage)
{
    struct join_params *params = BINDER_NEW(binder, struct join_params);
    struct binder right = binder_branch(binder);
    bool among = stage->op->variant;

    if (!params || !(right.head = bind_side(binder, stage->spell)))
        return false;
    *params = (struct join_params){ among ? "semi" : "anti", .keeps = KEEPS_KEYS, .matched = among,
                                    .unmatched = !among, .nil_matches = true };
    return bind_as_lines(&right) &&
           bind_byte_key(binder, *(const uint32_t *)stage->params, &params->left_keys) &&
           bind_byte_key(binder, WHOLE_ROW, &params->right_keys) &&
           bind_hash_join(binder, &right, params);
}

const struct op ops_join[] = {
    {
        .name = "join",
        .synopsis = "join KEYS STREAM",
        .help = "Join each row with its matches in STREAM. Write l=r for keys with different "
                "names. Keys match by text, except that 7 matches 7.0, and nil matches nothing. "
                "Rows keep their order, the key appears once, and a duplicate column name gets the "
                "suffix _2. STREAM is held in memory if it fits, so make it the smaller side. KEYS "
                "may also be comparisons with == < <= > or >=, with the input's columns on the "
                "left: 'k, x >= lo, x < hi' is a range join. Columns in an inequality are kept "
                "from both sides, and neither side needs to be sorted.",
        .examples = { { "rows '[{\"id\":1,\"a\":5},{\"id\":2,\"a\":6}]' | "
                        "join id [ rows '{\"id\":2,\"b\":7}' ]",
                        "{\"id\":2,\"a\":6,\"b\":7}\n" },
                      { "n3 | join --left A=B [ i[two 2] ]", "1\t\n2\ttwo\n3\t\n" },
                      { "i5 i9 | join 'A >= A' [ i[8 late] i[2 early] ] --asof",
                        "5\t2\tearly\n9\t8\tlate\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS }, { "STREAM", ARGUMENT_STREAM } },
        .options = { { "--left", ARGUMENT_NONE, "also keep the rows that have no match" },
                     { "--right", ARGUMENT_NONE,
                       "also keep the rows of STREAM that have no match, at the end" },
                     { "--outer", ARGUMENT_NONE, "both --left and --right" },
                     { "--semi", ARGUMENT_NONE, "keep only the rows that have a match, unchanged" },
                     { "--anti", ARGUMENT_NONE, "keep only the rows that have no match" },
                     { "--asof", ARGUMENT_NONE,
                       "an as-of join: use only the nearest match by the inequality, or the last "
                       "if tied" } },
        .bind = bind_join,
    },
    {
        .name = "cross",
        .synopsis = "cross STREAM",
        .help = "Join each row with every row of STREAM: a cross join. Rows keep their order, and "
                "a duplicate column name gets the suffix _2.",
        .examples = { { "n2 | cross [ ia ib ]", "1\ta\n1\tb\n2\ta\n2\tb\n" } },
        .verb = true,
        .arguments = { { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_cross,
    },
    {
        .name = "J",
        .synopsis = "J[COLUMN][N][SPELL]",
        .help = "Look up COLUMN in the first column of SPELL. The other cells of the last matching "
                "row are appended. A row with no match gets N empty cells (default 1). Neither "
                "side needs to be sorted.",
        .examples = { { "n3 J[i[2 two] i[3 x] i[3 three]]", "1\t\n2\ttwo\n3\tthree\n" } },
        .parse = parse_lookup,
        .bind = bind_lookup,
    },
    {
        .name = "ri",
        .synopsis = "riCOLUMN[SPELL]",
        .help = "Keep the rows whose COLUMN is one of the rows of SPELL.",
        .examples = { { "n9 riA[i7 i2]", "2\n7\n" } },
        .variant = true,
        .parse = parse_member,
        .bind = bind_member,
    },
    {
        .name = "rI",
        .synopsis = "rICOLUMN[SPELL]",
        .help = "Keep the rows whose COLUMN is not one of the rows of SPELL.",
        .examples = { { "n5 rIAn3", "4\n5\n" } },
        .parse = parse_member,
        .bind = bind_member,
    },
    { 0 },
};
