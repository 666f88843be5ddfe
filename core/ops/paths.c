/* Stages that no operator introduces: files, and the names of a session. */
#include "ops/formats.h"
#include "ops/ops.h"
#include "plan/files.h"

#include <unistd.h>

static bool same_file(const char *a, const char *b)
{
    struct stat x, y;

    return a && !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

bool binder_writes(const struct binder *binder, const char *path)
{
    const struct paths *outputs = binder->binding->outputs;

    for (size_t i = 0; outputs && i < outputs->count; i++)
        if (same_file(path_expand_home(binder->arena, outputs->items[i]), path))
            return true;
    return false;
}

bool binder_expand(struct binder *binder, struct paths *paths, const char *pattern)
{
    size_t first = paths->count, kept = first;

    if (!paths_expand(paths, binder->arena, binder->context, pattern, binder->error))
        return false;
    if (!strpbrk(pattern, "*?[") || !access(pattern, F_OK))
        return true;
    for (size_t i = first; i < paths->count; i++)
        if (!binder_writes(binder, paths->items[i]))
            paths->items[kept++] = paths->items[i];
    paths->count = kept;
    return kept > first ||
           error_spell(binder->error, NO_SPAN, "%s matches only what this spell writes", pattern);
}

/* Whether data files stand before a verb that is to see their rows, and not their lines. */
static bool opens_itself(const struct stage *stage, struct paths paths)
{
    const struct op *next = stage->next ? stage->next->op : NULL;
    bool opens = next && next->verb && !str_in_list(str_of(next->name), "from pluck");

    for (size_t i = 0; opens && i < paths.count; i++)
        opens = path_opens_itself(paths.items[i]);
    return opens;
}

static bool paths_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *list = &stage->arguments[0];
    struct paths paths = { 0 };

    for (size_t i = 0; i < list->path_count; i++) {
        struct str path = list->paths[i].text;

        /* The parser lets through no missing file but one that an earlier stage will write. */
        if (!(path_matches(path.bytes) ? binder_expand(binder, &paths, path.bytes)
                                       : paths_add(&paths, binder->arena, path, binder->error)))
            return false;
    }
    if (opens_itself(stage, paths))
        return bind_open(binder, list->paths, list->path_count);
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
