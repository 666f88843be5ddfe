/* Stages that no operator introduces: files, and the names of a session. */
#include "base/codec/magic.h"
#include "io/open.h"
#include "io/remote/remote.h"
#include "io/text/read.h"
#include "lang/ni/sources/address.h"
#include "lang/ops.h"
#include "lang/verbs/files/prune_files.h"
#include "plan/input/files.h"
#include "plan/input/guard.h"

static bool same_file(const char *a, const char *b)
{
    struct stat x, y;

    return a && !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool binder_writes(const struct binder *binder, const char *path)
{
    const struct paths *outputs = binder->binding->outputs;

    for (size_t i = 0; outputs && i < outputs->count; i++)
        if (same_file(path_expand_home(binder->arena, outputs->items[i]), path))
            return true;
    return false;
}

/*
 * A checkpoint is no input to the spell that keeps it, so outputs are left out. That hides nobody's
 * rows: a checkpoint replaces only its own file, and the guard stops every other writer.
 */
bool binder_matched(struct binder *binder, struct paths *paths, size_t first, const char *pattern)
{
    struct guard *guard = binder_guard(binder);
    size_t kept = first;

    if (!guard || (paths->count > first && !guard_matches(guard, pattern, paths->items + first,
                                                          paths->count - first, binder->error)))
        return false;
    for (size_t i = first; i < paths->count; i++)
        if (!binder_writes(binder, paths->items[i]))
            paths->items[kept++] = paths->items[i];
    paths->count = kept;
    return true;
}

static bool expand_on_s3(struct binder *binder, struct paths *paths, const char *pattern)
{
    struct remote *remote = binder_remote(binder);
    size_t first = paths->count;

    if (!remote || !s3_expand(remote, paths, binder->arena, pattern, binder->error))
        return false;
    return (paths->count == first + 1 && !strcmp(paths->items[first], pattern)) ||
           binder_matched(binder, paths, first, pattern);
}

bool binder_expand(struct binder *binder, struct paths *paths, const char *pattern)
{
    size_t first = paths->count;

    if (path_is_s3(pattern))
        return expand_on_s3(binder, paths, pattern);
    if (!paths_expand(paths, binder->arena, binder->context, pattern, binder->error))
        return false;
    if (!path_is_glob(pattern))
        return true;
    if (!binder_matched(binder, paths, first, pattern))
        return false;
    return paths->count > first ||
           error_spell(binder->error, NO_SPAN, "%s matches only what this spell writes", pattern);
}

/* Whether data files stand before a verb that is to see their rows, and not their lines. */
static bool opens_itself(const struct stage *stage, struct paths paths)
{
    const struct op *next = stage->next ? stage->next->op : NULL;
    bool opens = next && next->verb && !str_in_list(str_of(next->name), "from pluck");

    /* The lines of a binary file mean nothing, and `open` says what it is. */
    if (opens && next->input != OP_TEXT && paths.count && binary_format_of_file(paths.items[0]))
        return true;
    for (size_t i = 0; opens && i < paths.count; i++)
        opens = path_opens_itself(paths.items[i]);
    return opens;
}

/* Right before \< or its kin, a folder stands for the files in it, and not just for their names. */
static bool guard_folders(struct binder *binder, const struct stage *stage, struct paths paths)
{
    bool ok = true;

    if (!stage->next || !str_ends_with(str_of(stage->next->op->name), STR("<")))
        return true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct paths entries = { 0 };

        ok = !path_is_folder(paths.items[i]) ||
             (paths_list(&entries, binder->arena, NULL, paths.items[i], binder->error) &&
              binder_matched(binder, &entries, 0, paths.items[i]));
    }
    return ok;
}

bool bind_remote(struct binder *binder, const struct stage *stage, const struct word *address)
{
    const char *text = address->text.bytes;
    struct paths paths = { 0 };

    if (is_url(address->text))
        return bind_url(binder, text);
    if (!opens_itself(stage, (struct paths){ &text, 1 })) { /* which would save a request */
        if (!binder_expand(binder, &paths, text))
            return false;
        if (!opens_itself(stage, paths))
            return bind_files(binder, paths);
    }
    return bind_open_with(binder, address, 1, &(struct open_request){ .prune = prune_files });
}

static bool paths_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *list = &stage->arguments[0];
    struct paths paths = { 0 };

    if (list->path_count == 1 && is_remote(list->word.text)) /* the STREAM of a verb */
        return bind_remote(binder, stage, &list->word);
    for (size_t i = 0; i < list->path_count; i++) {
        struct str path = list->paths[i].text;

        /* The parser lets through no missing file but one that an earlier stage will write. */
        if (!(path_matches(path.bytes) ? binder_expand(binder, &paths, path.bytes)
                                       : paths_add(&paths, binder->arena, path, binder->error)))
            return false;
    }
    if (opens_itself(stage, paths))
        return bind_open_with(binder, list->paths, list->path_count,
                              &(struct open_request){ .prune = prune_files });
    return guard_folders(binder, stage, paths) && bind_files(binder, paths);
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
