#include "io/archive/container.h"

#include "base/os/file.h"
#include "base/remote/remote.h"

#include <stdlib.h>

enum {
    LARGE_BYTES = 8 << 20, /* reading so much takes as long as skipping some thousand headers */
    COPY_BYTES = 256 << 10,
    LINK_HOPS = 40,
};

/* Locating */

/* A compressed file is left as it is, though a remote one such as a.tgz is not named as one. */
static bool keep_seekable(struct read_input *input, struct file_source *opened,
                          struct seekable seekable, struct arena *arena, struct error *err)
{
    struct seekable *kept = ARENA_NEW(arena, struct seekable);
    char bytes[CODEC_MAGIC_MAX];
    struct str head = { bytes, min_size(sizeof bytes, seekable.size) };

    if (!kept)
        return error_memory(err);
    if (seekable.object && !opened->source.read(&opened->source, 0, head.len, bytes, err))
        return false;
    if (seekable.object && codec_detect(head))
        return true;
    *kept = seekable;
    input->described = kept;
    return true;
}

static void settle(struct container *container, const struct read_input *input)
{
    container->path = input->layout.path;
    container->is_compressed = !input->described;
    if (input->described)
        container->seekable = *(const struct seekable *)input->described;
}

bool container_locate(struct container *container, const char *path, struct context *context,
                      struct error *err)
{
    struct read_input input = { .layout.path = path };

    if (!seekable_describe_file(&input, keep_seekable, context, &container->arena, err))
        return false;
    settle(container, &input);
    if (object_named(context, path))
        container->seekable.effects = EFFECT_OUTSIDE;
    return true;
}

static void release_container(void *container)
{
    container_release(container);
}

struct container *binder_container(struct binder *binder, struct read_input input)
{
    struct container *container = BINDER_NEW(binder, struct container);

    if (!container || !binder_defer(binder, release_container, container))
        return NULL;
    if (!input.bytes && !input.member) {
        if (!container_locate(container, input.layout.path, binder->context, binder->error))
            return NULL;
        /* Of the others, none can be read from a stream. */
        if (!container->is_compressed || !path_has_extension(container->path, "zip 7z xlsx xlsm"))
            return container;
    }
    if (!input_as_stream(binder, &input) || !seekable_describe_copy(binder, &input, keep_seekable))
        return NULL;
    settle(container, &input);
    return container;
}

void container_release(struct container *container)
{
    if (container->unpacked)
        fd_close(&container->scratch);
    dict_release(&container->latest, NULL);
    arena_release(&container->arena);
    *container = (struct container){ 0 };
}

/* One pass through an archive. A zeroed one is safe to end. */
struct pass {
    struct file_source file;
    struct input stream;
    struct extractor *extractor;
};

static bool pass_start(struct pass *pass, const struct container *container,
                       struct context *context, struct error *err)
{
    if (container->is_compressed && input_open(&pass->stream, context, container->path, err))
        pass->extractor = extractor_open(context, NULL, &pass->stream, err);
    else if (!container->is_compressed &&
             seekable_reopen(&pass->file, container->path, &container->seekable, context, err))
        pass->extractor = extractor_open(context, &pass->file.source, NULL, err);
    return pass->extractor;
}

static void pass_end(struct pass *pass)
{
    extractor_close(pass->extractor);
    file_source_close(&pass->file);
    input_close(&pass->stream);
}

/* Names */

/* Drop the parts of a path that are empty or dots, in place. False if it climbs out of its root. */
static bool normalize(char *path)
{
    char *to = path;
    bool inside = true;

    for (const char *from = path; *from; from += *from == '/') {
        struct str part = { from, strcspn(from, "/") };

        from += part.len;
        if (str_is(part, "..")) {
            char *slash = memrchr(path, '/', (size_t)(to - path));

            inside &= to > path;
            to = slash ? slash : path;
        } else if (part.len && !str_is(part, ".")) {
            if (to > path)
                *to++ = '/';
            to = (char *)memmove(to, part.bytes, part.len) + part.len;
        }
    }
    *to = '\0';
    return inside;
}

bool container_find(const struct container *container, const char *name,
                    const struct member **member)
{
    char *key = strdup(name);

    if (!key)
        return false;
    normalize(key);
    *member = dict_get(&container->latest, key);
    free(key);
    return true;
}

/* A hard link is to the entry that had the name then, even if a later one has taken it. */
static bool follow_hard_link(const struct member *link, const struct member **target)
{
    if (!container_find(link->container, link->header.link, target))
        return false;
    while (*target && (*target)->number >= link->number && (*target)->namesake)
        *target = (*target)->namesake;
    return true;
}

/* Sets *target to NULL where the link leads to nothing in the archive. */
static bool follow_once(const struct member *link, const struct member **target)
{
    const char *slash = strrchr(link->key, '/'), *name = link->header.link;
    struct buf path = { 0 };

    if (link->header.kind == ENTRY_HARD_LINK)
        return follow_hard_link(link, target);
    if (slash)
        buf_add_str(&path, str_between(link->key, slash + 1));
    buf_add_text(&path, name);

    bool ok = buf_text(&path);

    *target = ok && *name != '/' && normalize(path.bytes)
                  ? dict_get(&link->container->latest, path.bytes)
                  : NULL;
    buf_release(&path);
    return ok;
}

const struct member *member_follow(const struct member *member, struct error *err)
{
    const struct member *target = member;

    for (int hops = 0; hops < LINK_HOPS; hops++) {
        if (!target->header.link)
            return target;
        if (!follow_once(target, &target)) {
            error_memory(err);
            return NULL;
        }
        if (!target)
            break;
    }
    (void)error_failed(err, "%s is a link to %s, which is not a file of the archive", member->path,
                       member->header.link);
    return NULL;
}

/* Listing */

/* Names such as a, /a and ../a share a key, but were different files. */
static bool is_same_name(const char *a, const char *b)
{
    return !strcmp(a + (strncmp(a, "./", 2) ? 0 : 2), b + (strncmp(b, "./", 2) ? 0 : 2));
}

static struct member *add_member(struct container *container, struct entry_header header)
{
    struct arena *arena = &container->arena;
    struct member *member = ARENA_NEW(arena, struct member);
    char *key = (char *)arena_str(arena, str_of(header.name)).bytes;
    bool is_link = header.kind == ENTRY_HARD_LINK || header.kind == ENTRY_SYMBOLIC_LINK;

    container->members =
        arena_grow(arena, container->members, container->count, sizeof(struct member *));
    if (!member || !key || !container->members)
        return NULL;
    normalize(key);

    struct member *namesake = dict_get(&container->latest, key);

    if (namesake)
        namesake->is_replaced = is_same_name(namesake->header.name, header.name);
    header.name = arena_str(arena, str_of(header.name)).bytes;
    header.link = is_link ? arena_str(arena, str_of(header.link ? header.link : "")).bytes : NULL;
    *member = (struct member){ container, header,
                               key,       arena_printf(arena, "%s/%s", container->path, key).bytes,
                               namesake,  container->count };
    container->members[container->count++] = member;
    return header.name && (header.link || !is_link) && member->path &&
                   dict_put(&container->latest, key, member)
               ? member
               : NULL;
}

static bool stash(struct container *container, struct str bytes, struct error *err)
{
    if (!container->unpacked && (container->scratch = scratch_open(err)) < 0)
        return false;
    container->unpacked += bytes.len;
    return scratch_write(container->scratch, bytes, err);
}

static bool unpack_member(struct container *container, struct member *member,
                          struct extractor *extractor, struct context *context, struct error *err)
{
    char *block = malloc(COPY_BYTES);
    size_t len = 0;
    bool ok = block || error_memory(err);

    member->offset = container->unpacked;
    do
        ok = ok && extractor_read(extractor, block, COPY_BYTES, &len, err) &&
             (!len || stash(container, (struct str){ block, len }, err));
    while (ok && len && !(container->unpacked > HEAD_BYTES && context_is_late(context)));
    /* A member that is not whole is left to be read from the archive. */
    member->is_unpacked = !len;
    if (member->is_unpacked)
        member->header.size = container->unpacked - member->offset;
    free(block);
    return ok;
}

static bool list_members(struct container *container, struct extractor *extractor, bool unpack,
                         struct context *context, struct error *err)
{
    struct entry_header header;

    while (!unpack || container->unpacked <= HEAD_BYTES || !context_is_late(context)) {
        if (!extractor_next(extractor, &header, err))
            return false;
        if (!header.name)
            break;

        struct member *member = add_member(container, header);

        if (!member)
            return error_memory(err);
        if (unpack && header.kind == ENTRY_FILE &&
            (header.size < LARGE_BYTES || !extractor_skips_cheaply(extractor)) &&
            !unpack_member(container, member, extractor, context, err))
            return false;
    }
    return true;
}

bool container_list(struct container *container, bool unpack, struct context *context,
                    struct error *err)
{
    struct pass pass = { 0 };
    bool ok = pass_start(&pass, container, context, err) &&
              list_members(container, pass.extractor, unpack, context, err);

    pass_end(&pass);
    return ok;
}

/* Reading */

struct member_feed {
    struct feed feed;
    const struct member *member;
    uint64_t offset;
    struct pass pass;
};

static bool read_unpacked(struct feed *feed, char *into, size_t room, size_t *got,
                          struct error *err)
{
    struct member_feed *reading = (struct member_feed *)feed;
    const struct member *member = reading->member;

    *got = member->is_unpacked ? min_size(room, member->header.size - reading->offset) : 0;
    if (*got && fd_read_at(member->container->scratch, into, *got,
                           member->offset + reading->offset) != (ssize_t)*got)
        return error_errno(err, "cannot read %s", member->path);
    reading->offset += *got;
    return true;
}

static bool read_packed(struct feed *feed, char *into, size_t room, size_t *got, struct error *err)
{
    return extractor_read(((struct member_feed *)feed)->pass.extractor, into, room, got, err);
}

static void close_member(struct feed *feed)
{
    pass_end(&((struct member_feed *)feed)->pass);
    free(feed);
}

static bool skip_to(struct pass *pass, const struct member *member, struct error *err)
{
    struct entry_header header = { "" };

    for (size_t i = 0; header.name && i <= member->number; i++)
        if (!extractor_next(pass->extractor, &header, err))
            return false;
    return (header.name && !strcmp(header.name, member->header.name)) ||
           error_failed(err, "%s changed while it was read", member->container->path);
}

bool member_open(struct input *input, const struct member *member, struct context *context,
                 struct error *err)
{
    const struct member *target = member_follow(member, err);

    if (!target)
        return false;

    struct member_feed *reading = malloc(sizeof *reading);
    bool is_packed = !target->is_unpacked && target->header.kind == ENTRY_FILE;

    if (!reading)
        return error_memory(err);
    *reading =
        (struct member_feed){ { is_packed ? read_packed : read_unpacked, close_member }, target };
    input_of_feed(input, context, &reading->feed, member->path);
    return !is_packed || (pass_start(&reading->pass, target->container, context, err) &&
                          skip_to(&reading->pass, target, err));
}

bool member_as_seekable(const struct member *member, struct seekable *seekable)
{
    const struct container *container = member->container;
    char head[CODEC_MAGIC_MAX];

    if (!member->is_unpacked || member->header.size < sizeof head ||
        fd_read_at(container->scratch, head, sizeof head, member->offset) != sizeof head ||
        codec_detect((struct str){ head, sizeof head }))
        return false;
    *seekable = (struct seekable){ container->scratch, container->seekable.effects,
                                   member->header.size, .start = member->offset };
    return true;
}
