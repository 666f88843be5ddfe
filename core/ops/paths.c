/* Stages that no operator introduces: files, and the names of a session. */
#include "ops/ops.h"
#include "plan/files.h"

static bool paths_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *list = &stage->arguments[0];
    struct paths paths = { 0 };

    for (size_t i = 0; i < list->path_count; i++) {
        struct str path = list->paths[i].text;

        /* The parser lets through no missing file but one that an earlier stage will write. */
        if (!(path_matches(path.bytes)
                  ? paths_expand(&paths, binder->arena, binder->context, path.bytes, binder->error)
                  : paths_add(&paths, binder->arena, path, binder->error)))
            return false;
    }
    return bind_files(binder, paths);
}

const struct op op_paths = {
    .name = "PATH",
    .synopsis = "PATH …",
    .help = "The lines of files, decompressed; or the entries of a folder.",
    .input = OP_AS_IS,
    .bind = paths_bind,
};

static bool name_bind(struct binder *binder, const struct stage *stage)
{
    bind_without_stdin(binder);
    return binder->binding->host->bind_name(binder, &stage->arguments[0].word);
}

const struct op op_name = {
    .name = "NAME",
    .synopsis = "NAME",
    .help = "The rows stored under a name.",
    .input = OP_AS_IS,
    .bind = name_bind,
};
