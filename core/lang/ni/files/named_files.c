/* ni's \< and its kin, which read the files that rows name. */
#include "engine/cursor.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ni/sources/address.h"
#include "lang/ni/sources/archive.h"
#include "lang/ni/streams/instance.h"
#include "lang/ops.h"
#include "lang/syntax/filling.h"
#include "plan/input/files.h"
#include "plan/input/guard.h"

#include <unistd.h>

enum { PLAIN, REMOVING, LABELLED, NUMBERED };

struct named_files {
    const struct recipe *recipe;
    int variant;
    bool computed; /* each row is its label, a tab and the name */
    size_t column; /* that has the name, in a row that is all label */
    struct prefix prefix;
    struct arena names; /* which batches may point to for as long as the plan lasts */
};

/* Adjacent plain files are gathered, and then read together. */
static bool read_paths(struct step *step, struct paths *paths, struct error *err)
{
    const struct named_files *files = step->params;
    struct paths read = *paths;

    *paths = (struct paths){ 0 };
    if (read.count && !step_drive_files(step, read, err))
        return false;
    for (size_t i = 0; files->variant == REMOVING && step_has_consumer(step) && i < read.count; i++)
        if (unlink(read.items[i]))
            return error_errno(err, "cannot remove %s", read.items[i]);
    return true;
}

static bool read_address(struct step *step, const struct op *scheme, struct str address,
                         struct error *err)
{
    struct named_files *files = (struct named_files *)step->params;

    if (is_entry_scheme(scheme))
        return step_drive_entry(step, step->state, &files->names,
                                address.bytes + strlen(scheme->name), err);

    struct stage stage = { scheme, files->recipe->stage->at, .effects = scheme->effects };
    struct instance instance;
    struct binder *binder = instance_start(&instance, files->recipe, err);

    binder->arena = instance.binding.arena = &files->names;
    stage.arguments[0].word.text = str_after(address, strlen(scheme->name));

    bool ok = bind_stage(binder, &stage) && binder_may_run(binder, binder->head) &&
              binder_splice(binder, step);

    instance_release(&instance);
    return ok;
}

static bool read_name(struct step *step, struct paths *paths, struct str name, struct error *err)
{
    struct named_files *files = (struct named_files *)step->params;
    const struct op *scheme = scheme_of(files->recipe->binding.host->ops, name);

    if (!name.len || !step_has_consumer(step))
        return true;
    if (memchr(name.bytes, 0, name.len))
        return error_failed(err, "the name of a file cannot hold a NUL byte");

    char *copy = (char *)arena_str(&files->names, name).bytes;

    if (!copy)
        return error_memory(err);
    path_read_row(copy + (scheme ? strlen(scheme->name) : 0));
    name = str_of(copy);
    if (scheme)
        return read_paths(step, paths, err) && read_address(step, scheme, name, err);

    size_t first = paths->count;

    if (paths_expand(paths, &files->names, step->context, name.bytes, err))
        return !path_is_glob(copy) ||
               guard_matches(files->recipe->binding.guard, copy, paths->items + first,
                             paths->count - first, err);

    /* The files before this one are read first, as they may hold all the rows that are wanted. */
    struct error cause = *err;

    if (!read_paths(step, paths, err))
        return false;
    *err = cause;
    return !step_has_consumer(step);
}

static bool read_labelled(struct step *step, struct str row, struct value cell, struct error *err)
{
    struct named_files *files = (struct named_files *)step->params;
    const char *tab = files->computed ? memrchr(row.bytes, '\t', row.len) : NULL;
    struct str label = tab ? str_between(row.bytes, tab) : row;
    struct paths paths = { 0 };
    struct number_text room;

    if (!(files->prefix.text = arena_printf(&files->names, "%.*s\t", STR_ARG(label))).bytes)
        return error_memory(err);
    return read_name(step, &paths, tab ? str_after(row, label.len + 1) : value_text(cell, &room),
                     err) &&
           read_paths(step, &paths, err);
}

static bool read_batch(struct step *step, struct batch *names, struct error *err)
{
    const struct named_files *files = step->params;
    struct paths paths = { 0 };
    struct number_text room;
    struct cells cells;
    bool ok = true;

    if (files->variant >= LABELLED) {
        const struct value *rows = batch_rows(names), *column = batch_column(names, files->column);

        if (!rows || !column)
            return error_memory(err);
        for (size_t i = 0; ok && i < names->count; i++)
            ok = read_labelled(step, value_str(rows[i]), column[i], err);
        return ok;
    }
    if (!batch_cells(names, &cells))
        return error_memory(err);
    for (size_t i = 0; ok && i < cells.starts[names->count]; i++)
        ok = read_name(step, &paths, value_text(cells.values[i], &room), err);
    return ok && read_paths(step, &paths, err);
}

static bool named_finish(struct step *step, struct error *err)
{
    struct cursor *cursor = cursor_open(step->context, step->node->input, err);
    struct arena arena = { 0 };
    enum flow flow = flow_of(cursor);

    while (flow == FLOW_MORE && step_has_consumer(step) && !step->context->partial) {
        struct batch names = { &arena, step->context->simd };

        arena_reset(&arena);
        flow = cursor_next(cursor, &names, err);
        if (flow != FLOW_MORE || read_batch(step, &names, err))
            continue;
        flow = FLOW_FAILED;
        if (err->kind == ERROR_SPELL) /* it is the data that names what is not there */
            err->kind = ERROR_FAILED;
    }

    bool ok = flow != FLOW_FAILED && cursor_finish(cursor, err);

    cursor_close(cursor);
    arena_release(&arena);
    return ok;
}

static void named_close(struct step *step)
{
    container_release(&((struct last_archive *)step->state)->container);
}

static const struct node_type named_node = {
    .name = "read the files named",
    .state_size = sizeof(struct last_archive),
    .pulls = true,
    .finish = named_finish,
    .close = named_close,
};

static void release_names(void *names)
{
    arena_release(names);
}

static bool named_bind(struct binder *binder, const struct stage *stage)
{
    struct named_files *files = BINDER_NEW(binder, struct named_files);
    int variant = stage->op->variant;

    if (!binder->head)
        return true;
    if (!files || (stage->spell && !(bind_spell(binder, stage->spell) && bind_as_rows(binder))))
        return false;
    *files =
        (struct named_files){ recipe_new(binder), variant, stage->spell, stage->arguments[0].count,
                              .prefix.numbered = variant == NUMBERED };
    return files->recipe && binder_defer(binder, release_names, &files->names) &&
           bind_node(binder, (struct node){ &named_node, files,
                                            .schema = { SHAPE_BYTES, .several_files = true } }) &&
           (variant < LABELLED || bind_prefix(binder, &files->prefix));
}

/* After any column, the rest of the word is Perl that makes a file's name of that cell. */
static bool labelled_parse(struct parser *parser, struct stage *stage)
{
    struct word code;
    struct buf spell = { 0 };
    uint32_t column = 0;

    if (parser_at_column(parser) && !parse_column(parser, &column))
        return false;
    stage->arguments[0].count = column;
    if (!parse_program(parser, PERL_SIGILS, &code))
        return false;
    if (!code.text.len)
        return true;

    struct str word =
        arena_printf(parser->arena, "pr \"$_\", scalar do { local $_ = (F_)[%u]; %s\n}", column,
                     code.text.bytes);

    word_quote(&spell, word);
    if (word.bytes && !spell.failed)
        stage->spell = parse_implied(parser, stage, buf_str(&spell), code.at);
    else
        error_memory(parser->error);
    buf_release(&spell);
    return stage->spell;
}

static bool removing_parse(struct parser *parser, struct stage *stage)
{
    const char *mode = stage_setting(stage, "ni/dangermode", "NI_DANGER_MODE");

    if (mode && *mode && strcmp(mode, "0"))
        return true;
    (void)error_spell(parser->error, parser->word.at, "\\<# removes the files that it reads");
    return error_hint(parser->error, "to allow that, set NI_DANGER_MODE=1");
}

const struct op ops_named_files[] = {
    {
        .name = "<",
        .synopsis = "\\<",
        .help =
            "Read the files named by the rows. A name may also be a glob, a folder or an address.",
        .examples = { { "n2 \\>two.txt \\<", "1\n2\n" } },
        .variant = PLAIN,
        .bind = named_bind,
    },
    {
        .name = "<#",
        .synopsis = "\\<#",
        .help = "Read files like \\<, and delete them. A file that is not read to the end is kept. "
                "It needs NI_DANGER_MODE=1 in the environment.",
        .examples = { { "^{ni/dangermode=1} [n2 \\> \\<#]", "1\n2\n" } },
        .effects = EFFECT_WRITES,
        .variant = REMOVING,
        .parse = removing_parse,
        .bind = named_bind,
    },
    {
        .name = "W<",
        .synopsis = "W\\<[COLUMN]['PERL']",
        .help = "Read the file named by each row, and prefix its lines with that row. The name is "
                "in COLUMN (default A). PERL computes the name from that cell.",
        .examples = { { "n2 \\>two.txt W\\<", "two.txt\t1\ntwo.txt\t2\n" },
                      { "ia \\>one.txt Wn W\\<B", "1\tone.txt\ta\n" } },
        .variant = LABELLED,
        .parse = labelled_parse,
        .bind = named_bind,
    },
    {
        .name = "Wn<",
        .synopsis = "Wn\\<[COLUMN]['PERL']",
        .help = "The same as W\\<, with each line's number too.",
        .examples = { { "ia \\>one.txt Wn\\<", "one.txt\t1\ta\n" } },
        .variant = NUMBERED,
        .parse = labelled_parse,
        .bind = named_bind,
    },
    { 0 },
};
