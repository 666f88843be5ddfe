/* An archive as a folder: which members are its files, and the source of their bytes. */
#include "io/archive/container.h"

#include "engine/drive.h"
#include "plan/input/decode.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

/* Choosing */

bool path_names_archive(const char *path)
{
    return path_has_extension(path, "zip tar tgz tbz tbz2 txz tzst 7z rar");
}

size_t archive_path_length(const char *path)
{
    char head[PATH_MAX];

    for (const char *slash = strchr(path, '/'); slash && slash - path < PATH_MAX;
         slash = strchr(slash + 1, '/')) {
        *(char *)mempcpy(head, path, (size_t)(slash - path)) = '\0';
        if (path_names_archive(head) && !path_is_folder(head) && !path_matches(path) &&
            path_matches(head))
            return (size_t)(slash - path);
    }
    return 0;
}

static bool has_hidden_part(const char *key)
{
    char part[NAME_MAX + 1];

    for (size_t len; *key; key += len + (key[len] == '/')) {
        len = strcspn(key, "/");
        *(char *)mempcpy(part, key, min_size(len, NAME_MAX)) = '\0';
        if (name_is_hidden(part))
            return true;
    }
    return false;
}

static bool is_chosen(const struct member *member, const char *pattern)
{
    if (member->is_replaced || member->header.kind == ENTRY_FOLDER ||
        member->header.kind == ENTRY_SPECIAL)
        return false;
    if (pattern && !strcmp(pattern, member->key))
        return true;
    return !has_hidden_part(member->key) &&
           (!pattern || !fnmatch(pattern, member->key, FNM_PATHNAME | FNM_LEADING_DIR));
}

static int compare_keys(const void *a, const void *b)
{
    return path_compare((*(const struct member *const *)a)->key,
                        (*(const struct member *const *)b)->key);
}

bool container_choose(const struct container *container, const char *pattern, struct arena *arena,
                      struct members *chosen, struct error *err)
{
    *chosen = (struct members){ ARENA_ARRAY(arena, const struct member *, container->count + 1) };
    if (!chosen->items)
        return error_memory(err);
    for (size_t i = 0; i < container->count; i++) {
        const struct member *member = container->members[i];

        if (!is_chosen(member, pattern))
            continue;

        const struct member *target = member_follow(member, err);

        if (!target || target->header.kind != ENTRY_FILE) {
            (void)error_failed(err, "%s is a link to %s, which is not a file of the archive",
                               member->path, member->header.link);
            return error_hint(err, "choose the files, as in open '%s/*.csv'", container->path);
        }
        chosen->items[chosen->count++] = member;
    }
    qsort(chosen->items, chosen->count, sizeof(struct member *), compare_keys);
    return true;
}

/* Reading */

struct member_reader {
    struct source source;
    struct context *context;
    struct members members;
    size_t current;
    struct input input;
    uint64_t uncounted; /* of the current member's size, in the context's progress */
};

static enum flow members_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct member_reader *reader = (struct member_reader *)source;
    struct context *context = reader->context;

    if (reader->current == reader->members.count)
        return FLOW_DONE;

    const struct member *member = reader->members.items[reader->current];
    char *memory = arena_alloc(batch->arena, HEADROOM + context->chunk_bytes);

    if (!memory)
        return flow_if_memory(worker, false);
    if (!reader->input.context) {
        reader->uncounted = member->header.size;
        if (!member_open(&reader->input, member, context, &worker->error))
            return FLOW_FAILED;
    }

    size_t len;
    enum input_status status =
        input_read(&reader->input, memory + HEADROOM, context->chunk_bytes, &len, &worker->error);
    size_t counted = min_size(len, reader->uncounted);

    reader->uncounted -= counted;
    context->bytes_read += counted;
    batch->text = (struct str){ memory + HEADROOM, len };
    batch->headroom = HEADROOM;
    batch->origin =
        (struct origin){ member->path, reader->current, .ends_file = status == INPUT_END };
    if (status == INPUT_END) {
        input_close(&reader->input);
        reader->current++;
    }
    return flow_of(status != INPUT_FAILED);
}

bool step_drive_members(struct step *step, struct members members, struct error *err)
{
    struct member_reader reader = { { members_claim, .external = true }, step->context, members };

    for (size_t i = 0; i < members.count; i++)
        step->context->bytes_to_read += members.items[i]->header.size;

    bool ok = step_drive(step, &reader.source, err);

    input_close(&reader.input);
    return ok;
}

static bool members_finish(struct step *step, struct error *err)
{
    return step_drive_members(step, *(const struct members *)step->params, err);
}

static void members_describe(const struct node *node, struct buf *out)
{
    const struct members *members = node->params;

    buf_add_text(out, members->items[0]->path);
    if (members->count > 1)
        buf_printf(out, " and %zu more", members->count - 1);
}

static const struct node_type members_node = { .name = "read",
                                               .finish = members_finish,
                                               .describe = members_describe };

bool bind_members(struct binder *binder, const struct read_input *inputs, size_t count)
{
    struct members *members = BINDER_NEW(binder, struct members);
    const struct member **items = BINDER_ARRAY(binder, const struct member *, count);
    unsigned effects = 0;

    if (!members || !items)
        return false;
    for (size_t i = 0; i < count; i++) {
        items[i] = inputs[i].member;
        effects |= items[i]->container->seekable.effects;
    }
    *members = (struct members){ items, count };
    return bind_source(binder, (struct node){ &members_node, members,
                                              .schema = { SHAPE_BYTES, .several_files = count > 1 },
                                              .effects = effects });
}

bool input_as_stream(struct binder *binder, struct read_input *input)
{
    struct binder branch = binder_branch(binder);

    if (!input->member)
        return true;
    if (!bind_members(&branch, input, 1))
        return false;
    input->bytes = branch.head;
    input->finite = true;
    return true;
}
