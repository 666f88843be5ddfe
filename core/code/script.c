/* The command line of an interpreter, and the files that go with it. */
#include "code/code.h"

#include "base/os/file.h"
#include "engine/drive.h"
#include "lang/ni/sources/closure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct attachment {
    struct attachment *next;
    const struct rel *plan;
    int fd;
};

static void add_word(struct script *script, const char *word)
{
    script->words = arena_grow(script->binder->arena, script->words, script->count, sizeof word);
    if (script->words)
        script->words[script->count++] = word;
    else
        script->failed = !error_memory(script->binder->error);
}

void script_add(struct script *script, const char *format, ...)
{
    va_list arguments;
    char *text;

    if (script->failed)
        return;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        script->failed = !error_memory(script->binder->error);
    else if (binder_defer(script->binder, free, text))
        add_word(script, text);
    else
        script->failed = true;
    va_end(arguments);
}

void script_attach(struct script *script, const struct rel *plan, int fd)
{
    struct binder text = binder_branch(script->binder);
    struct attachment *attachment = BINDER_NEW(script->binder, struct attachment);

    text.head = plan;
    script->failed = script->failed || !attachment ||
                     (plan->schema.shape != SHAPE_BYTES && !bind_as_lines(&text));
    if (!script->failed) {
        *attachment = (struct attachment){ script->attachments, text.head, fd };
        script->attachments = attachment;
    }
}

struct command *script_command(struct script *script)
{
    if (!script->failed)
        add_word(script, NULL);

    struct command *command = script->failed ? NULL : BINDER_NEW(script->binder, struct command);

    if (command)
        command->argv = script->words;
    return command;
}

struct filling {
    int fd;
    uint64_t size;
};

static enum flow fill(void *arg, struct worker *worker, struct batch *batch)
{
    struct filling *filling = arg;
    struct str text = batch_text(batch);

    if (text.bytes && !fd_write_at(filling->fd, text, filling->size))
        return flow_of(error_errno(&worker->error, "cannot write to %s", scratch_folder()));
    filling->size += text.len;
    return flow_if_memory(worker, text.bytes || !batch->count);
}

/* Steps open from the end of the plan, so this one is done before the program starts. */
static bool attach_open(struct step *step, struct error *err)
{
    const struct attachment *attachment = step->params;
    struct filling filling = { attachment->fd };

    return plan_visit(step->context, step->node->side, true, fill, &filling, err) &&
           (!ftruncate(filling.fd, (off_t)filling.size) ||
            error_errno(err, "cannot write to %s", scratch_folder()));
}

bool script_bind_attachments(struct script *script)
{
    static const struct node_type attach_node = { .name = "with", .open = attach_open };

    for (const struct attachment *each = script->attachments; each; each = each->next)
        if (!bind_node_with_side(
                script->binder,
                (struct node){ &attach_node, each, .schema = *binder_schema(script->binder) },
                each->plan))
            return false;
    return true;
}

static bool is_listed(const struct constant *constants, struct str name)
{
    while (constants && !str_equal(constants->name, name))
        constants = constants->next;
    return constants;
}

static bool add_constant(struct binder *binder, const struct word *name, bool is_bare,
                         struct constant **constants)
{
    const struct host *host = binder->binding->host;
    const struct closure *closure = closure_find(binder, name->text);
    struct binder rows = binder_branch(binder);

    if (!closure && !(is_bare && host->has_name && host->has_name(host->self, name->text)))
        return true;

    struct constant *constant = BINDER_NEW(binder, struct constant);

    if (!constant || !(closure ? bind_closure(&rows, closure) : host->bind_name(&rows, name)))
        return false;
    *constant = (struct constant){ *constants, name->text,
                                   !closure           ? CONSTANT_NAME
                                   : closure->on_disk ? CONSTANT_FILE
                                                      : CONSTANT_CLOSURE,
                                   rows.head };
    *constants = constant;
    return true;
}

/*
 * Bind the closures and names that the code mentions. Any word may be a closure. A session's name
 * was not made for this spell, and using it costs a copy, so a word that is plainly a field, a
 * variable or a quoted key is not taken for one.
 */
bool bind_constants(struct binder *binder, struct str code, struct constant **constants)
{
    const char *text = code.bytes;

    *constants = NULL;
    for (size_t start = 0, end = 0; start < code.len; start = ++end) {
        while (is_word_byte(text[end]))
            end++;

        struct str found = { text + start, end - start };
        bool is_bare = found.len > 1 && !(start && strchr("$@%\"'", text[start - 1]));

        if (!found.len || is_listed(*constants, found))
            continue;

        struct word name = { arena_str(binder->arena, found), binder->stage->at };

        if (!name.text.bytes)
            return error_memory(binder->error);
        if (!add_constant(binder, &name, is_bare, constants))
            return false;
    }
    return true;
}
