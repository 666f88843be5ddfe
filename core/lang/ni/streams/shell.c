/* Workers write to the child in order, while another thread drives its output downstream. */
#include "lang/ni/streams/shell.h"

#include "base/os/file.h"
#include "base/os/parallel.h"
#include "engine/drive.h"
#include "lang/ops.h"
#include "lang/syntax/filling.h"
#include "plan/input/files.h"

static void *read_output(void *arg)
{
    struct step *step = arg;
    struct coprocess *child = step->state;

    child->read_ok =
        step_drive_fd(step, child->process.out, "the command's output", true, &child->read_error);
    child->cut_short = !step_has_consumer(step);
    if (!child->read_ok || child->cut_short) {
        step_refuse(step);
        process_stop(&child->process);
    }
    return NULL;
}

bool command_listen(struct step *step, struct error *err)
{
    struct coprocess *child = step->state;

    child->reading = thread_start(&child->reader, read_output, step, err);
    return child->reading;
}

static bool command_open(struct step *step, struct error *err)
{
    struct coprocess *child = step->state;

    return process_start(&child->process, step->context, step->params, err) &&
           command_listen(step, err);
}

static enum flow command_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct coprocess *child = step->state;
    bool deaf;

    if (!process_write(&child->process, batch_text(batch), &deaf, &worker->error))
        return FLOW_FAILED;
    return deaf ? FLOW_DONE : FLOW_MORE;
}

static void await_reader(struct coprocess *child)
{
    if (child->reading)
        pthread_join(child->reader, NULL);
    child->reading = false;
}

static bool command_finish(struct step *step, struct error *err)
{
    struct coprocess *child = step->state;

    fd_close(&child->process.in);
    await_reader(child);
    if (!child->read_ok) {
        *err = child->read_error;
        return false;
    }
    return child->cut_short || process_wait(&child->process, err);
}

static void command_close(struct step *step)
{
    struct coprocess *child = step->state;

    if (child->reading)
        step_refuse(step->next); /* the run has failed, so what the child still prints is void */
    process_stop(&child->process);
    await_reader(child);
    process_release(&child->process);
}

static void command_describe(const struct node *node, struct buf *out)
{
    const struct command *command = node->params;

    buf_add_text(out, command->title ? command->title : command->argv[0]);
}

const struct node_type command_node = {
    .name = "run",
    .state_size = sizeof(struct coprocess),
    .ordered = true,
    .is_sink = true,
    .open = command_open,
    .prepare = prepare_text,
    .push = command_push,
    .finish = command_finish,
    .close = command_close,
    .describe = command_describe,
};

bool bind_command(struct binder *binder, const struct command *command)
{
    return bind_node(binder, (struct node){ &command_node, command, .schema = SCHEMA_BYTES });
}

static bool shell_parse(struct parser *parser, struct stage *stage)
{
    struct command *command = PARSER_NEW(parser, struct command);
    struct word script[] = { { STR("sh") }, { STR("-c") }, { STR("") } };
    const struct word *words = script;
    size_t count = COUNT_OF(script);
    struct paths variables = { 0 };
    bool listed = parser_rest(parser).bytes[0] == '[';

    stage->params = command;
    if (!stage->params || !(listed ? parse_word_list(parser, &words, &count)
                                   : parse_shell_script(parser, &script[2], &variables)))
        return false;
    if (!count || (!listed && !script[2].text.len))
        return parser_expected(parser, "a command");

    const char **argv = parser_alloc(parser, count + 1, sizeof *argv);

    for (size_t i = 0; argv && i < count; i++)
        argv[i] = words[i].text.bytes;
    *command = (struct command){ argv, variables.items, .title = listed ? NULL : "the command" };
    return argv;
}

static bool shell_bind(struct binder *binder, const struct stage *stage)
{
    return bind_command(binder, stage->params);
}

const struct op ops_shell[] = {
    {
        .name = "e",
        .synopsis = "e'COMMAND' or e[WORD …]",
        .help = "Pass the rows through a shell command, or through a program with no shell. If it "
                "fails, so does the spell.",
        .examples = { { "n2 e'tr 12 ab'", "a\nb\n" }, { "n3 e[tail -n 1]", "3\n" } },
        .free_text = true,
        .input = OP_TEXT,
        .effects = EFFECT_COMMAND,
        .parse = shell_parse,
        .bind = shell_bind,
    },
    { 0 },
};
