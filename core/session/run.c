/* The run of one statement: what its parser, its binder and its listener are told. */
#include "base/redact.h"
#include "base/remote/remote.h"
#include "exec/lower.h"
#include "lang/ops.h"
#include "plan/input/files.h"
#include "plan/input/guard.h"
#include "session/incremental/incremental.h"
#include "session/names/frames.h"
#include "session/names/mocks.h"
#include "session/names/names.h"
#include "session/names/scalars.h"
#include "session/names/secrets.h"
#include "session/names/use.h"
#include "session/output/live.h"
#include "view/text.h"

#include <poll.h>
#include <unistd.h>

static void hear_note(void *self, const char *text)
{
    result_note(self, text);
}

static void hear_read(void *self, const char *path, const struct stat *info)
{
    struct run *run = self;

    if (!is_frame_path(run->weir, path))
        lineage_read_file(&run->lineage, path, info);
}

static void hear_expanded(void *self, const char *pattern, const char *const *paths, size_t count)
{
    struct run *run = self;

    if (!is_frame_path(run->weir, pattern))
        lineage_expanded(&run->lineage, pattern, paths, count);
}

static void hear_wrote(void *self, const char *path)
{
    lineage_wrote_file(&((struct run *)self)->lineage, path);
}

const char *run_name_of(struct run *run, struct str word)
{
    if (!is_identifier(word))
        return NULL;

    const char *name = arena_str(&run->arena, word).bytes;

    if (!name) /* or the word would be read as something else */
        error_memory(&run->root->parse_fault);
    return name;
}

static bool has_name(void *self, struct str word)
{
    struct run *run = self;
    const char *name = run_name_of(run, word);

    if (frame_find(run, word))
        return true;
    if (name && run->base && !strcmp(name, run->defining))
        return !run->base->scalar;

    const struct name *found = name ? names_find(run, name) : NULL;

    return found && !name_is_def(found) && !found->entry->scalar;
}

/* The parser cannot be told of a failure, so that is kept in the root for run_check_lookups. */
static const char *recall_def(struct run *run, const char *name)
{
    struct error *err = run->error, failure = { 0 };
    const char *stages = NULL;
    struct name *def;

    run->error = &failure;
    if (names_use(run, name, &def) && name_is_def(def)) {
        stages = spell_recall(run, name, def->entry->stages).bytes;
        lineage_read_def(&run->lineage, name, def->entry->stages);
    }
    run->error = err;
    if (failure.kind)
        run->root->parse_fault = failure;
    return stages;
}

/*
 * When a definition runs again, a word that was a file is still no name, and one whose file or name
 * is gone must not be read as operators: `events` would run a command.
 */
static bool may_be_name(struct run *run, struct str word)
{
    struct error *fault = &run->root->parse_fault;
    const char *text = arena_str(&run->arena, word).bytes;

    if (!text)
        return error_memory(fault);
    if (dict_get(&run->former->names, text) || dict_get(&run->former->defs, text))
        return names_find(run, text) || error_spell(fault, NO_SPAN, "%s has been dropped", text);
    if (!sources_have_path(run->former, run->lineage.folder, text))
        return true;
    return !parser_knows_path(&run->parser, text) && path_missing(text, NO_SPAN, fault);
}

static bool look_up(void *self, struct str word, const char **stages)
{
    struct run *run = self;
    const char *name = run_name_of(run, word);

    *stages = NULL;
    if ((run->former && !may_be_name(run, word)) || !name)
        return false;
    if (frame_find(run, word))
        return true;
    run->mentions_self |= run->defining && !strcmp(name, run->defining);
    if (scalar_find(run, word))
        return false;
    if (!has_name(run, word)) {
        *stages = names_find(run, name) ? recall_def(run, name) : NULL;
        if (!*stages)
            return false;
    }
    if (!resume_note_meaning(run, *stages) || (!*stages && !dict_put(&run->mentioned, name, run)))
        error_memory(&run->root->parse_fault);
    return true;
}

static void suggest(void *self, struct suggestion *suggestion)
{
    names_suggest(self, suggestion);
}

static bool start(struct run *run, const char *folder)
{
    run->looking_up = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    run->context = run->weir->settings;
    run->context.listener = (struct listener){ run, hear_note };
    run->context.metered = run->output && run->output->progress;
    run->host = (struct host){
        .self = run,
        .ops = &op_table,
        .bind_name = use_frame_or_name,
        .has_name = has_name,
        .look_up = scalar_look_up,
        .bind_kept_file = kept_bind,
        .check_task = mocks_check_task,
        .spark = session_spark,
    };
    run->binding = (struct binding){ &run->context, &run->arena, &run->host,
                                     .outputs = &run->parser.promised };
    run->parser = (struct parser){
        &run->arena, run->error, &op_table, { run, look_up, suggest, scalar_text }, .cell = true,
    };
    return lineage_start(&run->lineage, folder) || error_memory(run->error);
}

bool run_start(struct run *run, struct weir *weir, const struct weir_output *output,
               struct error *err)
{
    *run = (struct run){
        .weir = weir,
        .output = output,
        .error = err,
        .speaking = PTHREAD_MUTEX_INITIALIZER,
        .root = run,
    };
    return start(run, weir->store.owner);
}

bool run_start_within(struct run *run, struct run *parent, const char *folder)
{
    *run = (struct run){
        .weir = parent->weir,
        .output = parent->output,
        .error = parent->error,
        .parent = parent,
        .root = parent->root,
    };
    return start(run, folder);
}

void run_end(struct run *run)
{
    binding_release(&run->binding);
    remote_release(&run->context);
    resume_release(&run->resume);
    lineage_release(&run->lineage);
    dict_release(&run->mentioned, NULL);
    dict_release(&run->referents, NULL);
    names_release(run);
    arena_release(&run->arena);
}

bool run_check_lookups(struct run *run)
{
    if (!run->root->parse_fault.kind)
        return true;
    *run->error = run->root->parse_fault;
    run->root->parse_fault = (struct error){ 0 };
    return false;
}

struct sources *run_sources(struct run *run)
{
    struct sources *sources = lineage_copy(&run->lineage);
    struct guard *guard = run->binding.guard;

    if (!sources || !guard || guard_list_skipping(guard, &sources->skipped))
        return sources;
    sources_free(sources);
    return NULL;
}

bool guard_skipped_sources(struct binder *binder, const struct sources *sources)
{
    DICT_EACH (file, &sources->skipped) {
        struct guard *guard = binder_guard(binder);

        if (!guard || !guard_skipping(guard, file->key, binder->error))
            return false;
    }
    return true;
}

const struct spell *run_parse(struct run *run, struct str source, size_t start)
{
    run->parser.source = source;
    run->parser.next = run->spell_start = start;
    run->parser.accepted = run->root == run ? run->prefix : source.len; /* else a name's own text */

    const struct spell *spell = parse_spell(&run->parser);

    run->spell_text =
        str_trim(str_between(source.bytes + start, source.bytes + run->parser.reached));
    return run_check_lookups(run) ? spell : NULL;
}

size_t run_cell_offset(const struct run *run, size_t offset)
{
    return run->resumed + offset - min_size(offset, run->prefix);
}

/* A pipe that has closed with nothing in it is no reason to call rows a snapshot. */
static bool stdin_is_spent(void)
{
    struct pollfd input = { STDIN_FILENO, POLLIN };

    return poll(&input, 1, 0) == 1 && input.revents == POLLHUP;
}

bool run_binder(struct run *run, struct binder *binder, const struct spell *spell)
{
    const struct weir_options *options = &run->weir->options;
    bool stores = run->defining || spell->effects & EFFECT_WRITES;

    if (!run->passive && (stores || options->interactive))
        run->context.listener =
            (struct listener){ run, hear_note, hear_read, hear_expanded, hear_wrote };
    *binder = binder_start(&run->binding, run->error);
    if (!run->wants_stdin || !options->read_stdin || run->is_expression || run->continues ||
        (stores && stdin_is_spent()))
        return true;
    return bind_stdin(binder, STDIN_FILENO);
}

bool run_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count)
{
    if (!run_binder(run, binder, spell) || !resume_bind(run, binder, spell, count))
        return false;
    run_effects(run, binder->head);
    return !run->is_expression || run->scalar || spell->first->next->next || bind_as_lines(binder);
}

static bool reads_stdin(const struct rel *plan)
{
    return plan && plan->effects & EFFECT_OUTSIDE &&
           (plan->type == &stdin_node || reads_stdin(plan->input) || reads_stdin(plan->side));
}

unsigned run_effects(struct run *run, const struct rel *plan)
{
    if (!run->passive && reads_stdin(plan)) {
        run->took_stdin = true;
        run->weir->options.read_stdin = false;
    }

    /* The clock, which is all that an expression may read, answers otherwise next time. */
    unsigned clock = run->binding.effects ? EFFECT_OUTSIDE : 0;

    return run->effects | clock | (plan ? plan->effects : 0);
}

bool run_visit(struct run *run, struct binder *binder, bool ordered, batch_visitor *visit,
               void *arg)
{
    const struct node *plan;

    if (!binder_lower(binder, &plan) || !live_attach(run, binder, &plan))
        return false;
    progress_follow(run, plan);

    bool ok = plan_visit(&run->context, plan, ordered, visit, arg, run->error);

    progress_follow(run, NULL);
    run->ran = plan;
    return ok;
}

bool run_unseen(struct run *run, struct binder *binder)
{
    run_effects(run, binder->head);
    return run_visit(run, binder, false, NULL, NULL);
}

bool run_explain(struct run *run, const struct spell *spell)
{
    struct buf text = { 0 }, safe = { 0 }, shown = { 0 };
    struct binder binder;
    const struct rel *plan;

    run->passive = run->shipment.explains = true;
    run->binding.forbidden = EFFECT_WRITES | EFFECT_COMMAND | EFFECT_CODE;
    if (!run_bind(run, &binder, spell, SIZE_MAX) && !run->binding.withheld)
        return false;
    if (!binder_optimize(&binder, &plan))
        return false;
    if (run->context.master && !run->shipment.is_used)
        buf_add_text(&text, "-- at the driver\n");
    plan_explain(plan, &text);
    if (run->binding.withheld)
        buf_printf(&text, "… %s\n", run->error->message);
    else if (!run->context.master && !incremental_explain(run, &binder, plan, &text))
        text.failed = true;
    *run->error = (struct error){ 0 };

    redact_shown(&safe, buf_str(&text));
    text_show_lines(&shown, buf_str(&safe)); /* a plan holds the names of files and columns */

    bool ok = text.failed || safe.failed || shown.failed ? error_memory(run->error)
                                                         : result_write(run, buf_str(&shown));

    buf_release(&shown);
    buf_release(&safe);
    buf_release(&text);
    return ok;
}
