/* Running statements. */
#include "ops/ops.h"
#include "plan/files.h"
#include "session/session.h"

#include <unistd.h>

static void note(void *self, const char *text)
{
    struct run *run = self;

    pthread_mutex_lock(&run->speaking);
    if (run->output->note)
        run->output->note(run->output->user, text);
    pthread_mutex_unlock(&run->speaking);
}

static bool run_statement(struct weir *weir, struct parser *parser,
                          const struct weir_output *output)
{
    struct run run = { weir, output, parser->error, weir->settings,
                       .speaking = PTHREAD_MUTEX_INITIALIZER };
    struct binder binder;

    run.context.listener = (struct listener){ &run, note };
    run.host = (struct host){ &run, &op_table };
    run.binding = (struct binding){ &run.context, &run.arena, &run.host };
    binder = binder_start(&run.binding, run.error);
    parser->arena = &run.arena;

    const struct spell *spell = parse_spell(parser);
    bool ok = spell && (!weir->options.read_stdin || bind_stdin(&binder, STDIN_FILENO)) &&
              bind_spell(&binder, spell) && result_show(&run, &binder, NULL);

    weir->options.read_stdin = false;
    binding_release(&run.binding);
    arena_release(&run.arena);
    return ok;
}

static bool run_source(struct weir *weir, struct str source, bool cell,
                       const struct weir_output *output, struct weir_error *error)
{
    struct error err = { 0 };
    size_t next = 0;

    do {
        struct parser parser = { .error = &err, &op_table, .source = source, cell, next };

        if (!run_statement(weir, &parser, output))
            return error_publish(&err, source, error);
        next = parser.next;
    } while (next < source.len);
    return true;
}

bool weir_eval(struct weir *weir, const char *cell, const struct weir_output *output,
               struct weir_error *error)
{
    return run_source(weir, str_of(cell), true, output, error);
}

bool weir_eval_words(struct weir *weir, const char *const *words, size_t count,
                     const struct weir_output *output, struct weir_error *error)
{
    struct buf source = { 0 };
    struct error err;

    words_join(&source, words, count);

    bool ok = buf_text(&source) ? run_source(weir, buf_str(&source), false, output, error)
                                : error_memory(&err) || error_publish(&err, STR(""), error);

    buf_release(&source);
    return ok;
}
