/* Sub-spells with names in force: the variables of l[…], and the settings of ^{…}. */
#include "lang/ni/streams/let.h"

#include "lang/ops.h"

bool parse_listed_name(struct parser *parser, const char *end, struct str *name)
{
    *name = (struct str){ 0 };
    if (!parser_rest(parser).len && !parser_advance(parser))
        return false;
    if (parser_take(parser, end))
        return true;

    struct str rest = parser_rest(parser);

    parser->unfinished = !parser->word.text.bytes;
    if (!(rest.len = strcspn(rest.bytes, ":=]")))
        return error_spell(parser->error, parser_here(parser), "expected a name, or %s", end);
    parser_skip(parser, rest.len);
    *name = arena_str(parser->arena, rest);
    return name->bytes || error_memory(parser->error);
}

/* NAME=VALUE … up to `end`, which may also end the word of the last value. */
static bool parse_values(struct parser *parser, enum definition_kind kind, const char *end)
{
    for (struct str name; parse_listed_name(parser, end, &name);) {
        struct word value;

        if (!name.bytes)
            return true;
        if (!parser_take(parser, "="))
            return parser_expected(parser, "= and a value");

        struct str rest = parser_rest(parser);

        if (!parse_bytes(parser, rest.len - str_ends_with(rest, str_of(end)), &value) ||
            !parser_define(parser, kind, name, value.text))
            return false;
    }
    return false;
}

static bool let_parse(struct parser *parser, struct stage *stage)
{
    const struct definition *outer = parser->definitions;

    if (parse_values(parser, DEFINED_VARIABLE, ":"))
        stage->spell = parse_to_bracket(parser, stage);
    parser->definitions = outer;
    return stage->spell;
}

/*
 * ni's other settings tune programs that weir does not run. They are accepted, so its spells work.
 */
static bool is_setting(struct str name)
{
    static const char known[] =
        "binary cc cc_opts col cpp cpp_opts ffmpeg ffplay hadoop hdfs image_command js "
        "kafkacat mapbox monitor ni pager pipeline pl_ignore_trb python3 row scale "
        "sqlite tmpdir xargs ytdl zig";

    return name.bytes[0] == 'H' ||
           str_in_list((struct str){ name.bytes, strcspn(name.bytes, "/") }, known);
}

static bool settings_parse(struct parser *parser, struct stage *stage)
{
    const struct definition *outer = parser->definitions;
    struct span at = parser_here(parser);
    bool ok = parse_values(parser, DEFINED_SETTING, "}");

    for (const struct definition *one = parser->definitions; ok && one != outer; one = one->earlier)
        ok = is_setting(one->name) ||
             error_spell(parser->error, at, "there is no setting %s", one->name.bytes);
    ok = ok && sub_spell_parse(parser, stage);
    parser->definitions = outer;
    return ok;
}

static bool inline_bind(struct binder *binder, const struct stage *stage)
{
    return bind_spell(binder, stage->spell);
}

const struct op ops_let[] = {
    {
        .name = "l[",
        .synopsis = "l[NAME=VALUE … : SPELL]",
        .help = "Run a spell, substituting values for names.",
        .examples = { { "l[%v=fig : i%v i%vs]", "fig\nfigs\n" } },
        .input = OP_AS_IS,
        .parse = let_parse,
        .bind = inline_bind,
    },
    {
        .name = "^{",
        .synopsis = "^{NAME=VALUE …} SPELL",
        .help = "Run a sub-spell with ni settings. Only row/seed, ni/dangermode and "
                "col/disallow-cut have an effect.",
        .examples = { { "n12 ^{row/seed=3} r.2", "1\n7\n11\n12\n" } },
        .input = OP_AS_IS,
        .parse = settings_parse,
        .bind = inline_bind,
    },
    { 0 },
};
