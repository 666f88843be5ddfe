#include "session/names/frames.h"

#include "session/names/use.h"
#include "session/statement.h"

#include <stdlib.h>

bool weir_frame(struct weir *weir, const char *name, const char *path, struct weir_error *error)
{
    struct error err = { 0 };
    struct run run;
    bool ok = run_start(&run, weir, NULL, &err);
    struct statement statement = { STATEMENT_NAME, arena_str(&run.arena, str_of(name)) };

    ok = ok && (statement.name.bytes || error_memory(&err)) &&
         statement_check_name(&run, &statement) &&
         (dict_put_text(&weir->frames, name, path) || error_memory(&err));
    run_end(&run);
    return ok || error_publish(&err, STR(""), error);
}

const char *frame_find(struct run *run, struct str name)
{
    if (run->former)
        return NULL;
    DICT_EACH (frame, &run->weir->frames)
        if (str_is(name, frame->key))
            return frame->value;
    return NULL;
}

bool is_frame_path(const struct weir *weir, const char *path)
{
    DICT_EACH (frame, &weir->frames)
        if (!strcmp(path, frame->value))
            return true;
    return false;
}

void frames_remove(struct weir *weir, const char *name)
{
    free(dict_get(&weir->frames, name));
    dict_put(&weir->frames, name, NULL);
}

static const struct spell *parse_open(struct binder *binder, const char *path, struct span at)
{
    const char *const words[] = { "open", path, "--format", "arrow" };
    struct parser parser = { binder->arena, binder->error, binder->binding->host->ops,
                             .within = at };
    struct buf text = { 0 };

    words_join(&text, words, COUNT_OF(words));
    if (!text.failed)
        parser.source = arena_str(binder->arena, buf_str(&text));
    buf_release(&text);
    if (parser.source.bytes)
        return parse_spell(&parser);
    error_memory(binder->error);
    return NULL;
}

bool use_frame_or_name(struct binder *binder, const struct word *name)
{
    struct run *run = binder->binding->host->self;
    const char *path = frame_find(run, name->text);

    if (!path)
        return use_name(binder, name);

    const struct spell *spell = parse_open(binder, path, name->at);
    struct binder branch = binder_branch(binder);

    /* As with a pipe, these rows cannot be read again later. */
    run->took_stdin = true;
    run->lineage.outside = true;
    bind_without_stdin(binder);
    return spell && bind_spell(&branch, spell) && bind_append(binder, branch.head);
}
