#include "lang/ni/files/write.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/remote/upload.h"
#include "engine/drive.h"
#include "lang/ops.h"
#include "plan/input/guard.h"

struct writing {
    const char *path;
    mode_t mode;
    struct guard *guard;
};

/* One of the two is used. */
struct output {
    struct draft draft;
    struct upload *upload;
};

static bool write_open(struct step *step, struct error *err)
{
    const struct writing *writing = step->params;
    struct output *output = step->state;

    if (!guard_permits(writing->guard, writing->path, err))
        return false;
    if (!path_is_s3(writing->path))
        return draft_open(&output->draft, writing->path, writing->mode, err);
    output->upload = upload_new(step->context, writing->path, err);
    return output->upload;
}

static enum flow write_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct output *output = step->state;
    struct str text = batch_text(batch);

    return flow_of(output->upload ? upload_write(output->upload, text, &worker->error)
                                  : draft_write(&output->draft, text, &worker->error));
}

static bool write_finish(struct step *step, struct error *err)
{
    const struct writing *writing = step->params;
    struct output *output = step->state;

    /* Globs that rows name have been expanded only since the file was opened. */
    if (!guard_permits(writing->guard, writing->path, err) ||
        !(output->upload ? upload_commit(output->upload, err)
                         : draft_commit(&output->draft, false, err)))
        return false;
    context_wrote(step->context, writing->path);

    struct buf row = { 0 };

    path_print_row(&row, writing->path);

    bool ok = row.failed ? error_memory(err) : step_drive_text(step, buf_str(&row), err);

    buf_release(&row);
    return ok;
}

static void write_close(struct step *step)
{
    struct output *output = step->state;

    draft_release(&output->draft);
    upload_free(output->upload);
}

static void write_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct writing *)node->params)->path);
}

static const struct node_type write_node = {
    .name = "write",
    .state_size = sizeof(struct output),
    .ordered = true,
    .is_sink = true,
    .open = write_open,
    .prepare = prepare_text,
    .push = write_push,
    .finish = write_finish,
    .close = write_close,
    .describe = write_describe,
};

static bool bind_write_as(struct binder *binder, const char *path, mode_t mode)
{
    struct writing *writing = BINDER_NEW(binder, struct writing);

    if (!writing)
        return false;
    if (!path)
        return error_memory(binder->error);
    writing->path = path_expand_home(binder->arena, path);
    if (!writing->path)
        return error_memory(binder->error);
    writing->mode = mode;
    writing->guard = binder_guard(binder);
    return writing->guard &&
           bind_node(binder, (struct node){ &write_node, writing, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_WRITES });
}

bool bind_write(struct binder *binder, const char *path)
{
    return bind_write_as(binder, path, 0666);
}

static bool write_parse(struct parser *parser, struct stage *stage)
{
    struct word *path = &stage->arguments[0].word;

    return parse_text(parser, path) && (!path->text.len || parser_promise(parser, path->text));
}

const char *binder_temporary_path(struct binder *binder)
{
    unsigned long long random;

    if (!random_fill(&random, sizeof random, binder->error))
        return NULL;

    const char *path =
        arena_printf(binder->arena, "%s/weir-%016llx", scratch_folder(), random).bytes;

    if (!path)
        error_memory(binder->error);
    return path;
}

static bool write_bind(struct binder *binder, const struct stage *stage)
{
    struct str given = stage->arguments[0].word.text;
    const char *path = given.len ? given.bytes : binder_temporary_path(binder);

    return path && bind_as_text(binder) && bind_write_as(binder, path, given.len ? 0666 : 0600);
}

const struct op ops_write[] = {
    {
        .name = ">",
        .synopsis = "\\>PATH",
        .help = "Write the rows to a file, and output its path. The file appears only when it is "
                "complete. With no PATH, it is a new file in TMPDIR.",
        .examples = { { "n3 \\>three.txt", "three.txt\n" } },
        .input = OP_AS_IS,
        .effects = EFFECT_WRITES,
        .parse = write_parse,
        .bind = write_bind,
    },
    { 0 },
};
