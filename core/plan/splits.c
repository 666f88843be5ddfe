/* A scan leaves its splits to its connector. The lines of plain files have none, and are here. */
#include "plan/splits.h"

#include "base/remote/remote.h"
#include "plan/connector.h"
#include "plan/input/frame.h"

static bool is_lines_of_files(const struct rel *rel)
{
    return rel->params == &line_framer && rel->input && rel->input->type == &files_node;
}

bool rel_has_splits(const struct rel *rel)
{
    return rel->kind == REL_SCAN ? rel->scan.connector->list != NULL : is_lines_of_files(rel);
}

bool source_list(struct binder *binder, const struct rel *source, struct source_units *units)
{
    *units = (struct source_units){ 0 };
    if (!rel_has_splits(source))
        return true;
    if (source->kind == REL_SCAN)
        return source->scan.connector->list(binder, source, units);

    const struct paths *paths = source->input->params;
    struct source_unit *items = BINDER_ARRAY(binder, struct source_unit, paths->count + 1);
    struct stat info;

    if (!items)
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        const struct object *object = object_named(binder->context, paths->items[i]);

        if (object)
            info.st_size = (off_t)object->version.size;
        else if (stat(paths->items[i], &info) || !S_ISREG(info.st_mode))
            return true;
        items[i] =
            (struct source_unit){ paths->items[i], (uint64_t)info.st_size, .is_divisible = true };
    }
    *units = (struct source_units){ items, paths->count };
    return true;
}

bool narrow_files_below(struct binder *binder, struct rel *rel, const struct split_range *range)
{
    struct rel *input = BINDER_NEW(binder, struct rel);

    if (!input)
        return false;
    *input = *rel->input;
    rel->input = input;
    if (input->type != &files_node)
        return narrow_files_below(binder, input, range);

    const struct paths *all = input->params;
    struct binder branch = binder_branch(binder);

    if (!bind_file_range(&branch, (struct paths){ all->items + range->first, range->count },
                         range->bytes))
        return false;
    input->params = branch.head->params;
    return true;
}

const struct rel *source_narrow(struct binder *binder, const struct rel *source,
                                struct split_range range)
{
    struct rel *copy = BINDER_NEW(binder, struct rel);

    if (!copy)
        return NULL;
    *copy = *source;
    if (source->kind == REL_SCAN)
        return source->scan.connector->narrow(binder, copy, &range) ? copy : NULL;
    return narrow_files_below(binder, copy, &range) ? copy : NULL;
}
