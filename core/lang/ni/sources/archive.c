/* tar://, zip:// and their kin, which list an archive; and the addresses of its entries. */
#include "lang/ni/sources/archive.h"

#include "engine/drive.h"
#include "lang/ni/sources/address.h"
#include "lang/ops.h"

/* An entry's name is listed with these bytes escaped, each by a backslash and its letter. */
#define ESCAPED "\\\t\n"
#define LETTERS "\\tn"

/* Listing */

struct listing {
    const char *path, *scheme;
};

static void print_address(struct buf *out, const struct listing *listing, const char *name)
{
    buf_printf(out, "%.*sentry://%s:", (int)strcspn(listing->scheme, ":"), listing->scheme,
               listing->path);
    for (; *name; name++) {
        const char *bytes = ESCAPED, *escaped = strchr(bytes, *name);

        if (escaped)
            buf_printf(out, "\\%c", LETTERS[escaped - bytes]);
        else
            buf_add_byte(out, *name);
    }
    buf_add_byte(out, '\n');
}

/* Entries that share a name are all read through its one address. */
static bool listing_finish(struct step *step, struct error *err)
{
    const struct listing *listing = step->params;
    struct container container = { 0 };
    struct buf text = { 0 };
    bool ok = container_locate(&container, listing->path, step->context, err) &&
              container_list(&container, false, step->context, err);

    for (size_t i = 0; ok && i < container.count; i++) {
        const struct member *member = container.members[i];

        if (!member->namesake && (*member->key || member->header.kind == ENTRY_FOLDER))
            print_address(&text, listing, member->header.name);
    }
    container_release(&container);
    ok = ok && (!text.failed || error_memory(err)) && step_drive_text(step, buf_str(&text), err);
    buf_release(&text);
    return ok;
}

static bool listing_bind(struct binder *binder, const struct stage *stage)
{
    static const struct node_type listing_node = { .name = "list an archive",
                                                   .finish = listing_finish };
    const char *path = binder_existing(binder, stage->arguments[0].word.text);
    struct listing *listing = BINDER_NEW(binder, struct listing);

    if (!path || !listing)
        return false;
    /* What followed it would be read as the name of any other file. */
    if (strpbrk(path, "\t\n"))
        return error_failed(binder->error, "a row cannot hold an address with a tab or a newline");
    *listing = (struct listing){ path, stage->op->name };
    return bind_source(binder, (struct node){ &listing_node, listing, .schema = SCHEMA_LINES });
}

/* Entries */

struct entry {
    const char *path, *name;
};

static char *unescape(struct arena *arena, const char *name)
{
    char *copy = arena_alloc(arena, strlen(name) + 1), *to = copy;

    if (!copy)
        return NULL;
    for (const char *letters = LETTERS; *name; name++) {
        const char *letter = *name == '\\' && name[1] ? strchr(letters, name[1]) : NULL;

        *to++ = (char)(letter ? ESCAPED[letter - letters] : *name);
        name += letter != NULL;
    }
    *to = '\0';
    return copy;
}

/* The archive's name ends at the first colon that leaves the name of a file. */
static bool parse_entry(struct arena *arena, const char *rest, struct entry *entry,
                        struct error *err)
{
    const char *colon = strchr(rest, ':');
    struct error ignored;
    struct binder quietly = { .arena = arena, .error = &ignored };

    if (!colon || !colon[1])
        return error_spell(err, NO_SPAN, "expected the address of an entry to end in PATH:ENTRY");
    entry->path = NULL;
    for (const char *at = colon; at && !entry->path; at = strchr(at + 1, ':')) {
        entry->path = binder_existing(&quietly, str_between(rest, at));
        colon = entry->path ? at : colon;
    }
    if (!entry->path)
        entry->path = binder_existing(&(struct binder){ .arena = arena, .error = err },
                                      str_between(rest, colon));
    if (!entry->path)
        return false;
    entry->name = unescape(arena, colon + 1);
    return entry->name || error_memory(err);
}

static bool load(struct last_archive *last, const char *path, struct context *context,
                 struct error *err)
{
    struct container *container = &last->container;
    bool is_same = container->path && !strcmp(container->path, path);

    if (is_same && last->is_unpacked)
        return true;
    container_release(container);
    last->is_unpacked = is_same;
    return container_locate(container, path, context, err) &&
           container_list(container, is_same, context, err);
}

/* The members are copied, as batches may point to their paths once the archive has been released.
 */
static bool gather_namesakes(const struct member *latest, struct arena *arena,
                             struct members *members)
{
    for (const struct member *member = latest; member; member = member->namesake)
        members->count++;
    members->items = ARENA_ARRAY(arena, const struct member *, members->count);

    struct member *copies = ARENA_ARRAY(arena, struct member, members->count);
    const char *path = arena_str(arena, str_of(latest->path)).bytes;

    if (!members->items || !copies || !path)
        return false;
    for (size_t i = members->count; latest; latest = latest->namesake) {
        copies[--i] = *latest;
        copies[i].path = path;
        members->items[i] = &copies[i];
    }
    return true;
}

static bool drive_entry(struct step *step, struct last_archive *last, struct arena *arena,
                        struct entry entry, struct error *err)
{
    struct members members = { 0 };
    const struct member *member;

    if (!load(last, entry.path, step->context, err))
        return false;
    if (!container_find(&last->container, entry.name, &member))
        return error_memory(err);
    if (!member)
        return step->context->partial ||
               error_failed(err, "%s has no entry %s", entry.path, entry.name);
    return (gather_namesakes(member, arena, &members) || error_memory(err)) &&
           step_drive_members(step, members, err);
}

bool step_drive_entry(struct step *step, struct last_archive *last, struct arena *arena,
                      const char *address, struct error *err)
{
    struct entry entry;

    return parse_entry(arena, address, &entry, err) && drive_entry(step, last, arena, entry, err);
}

struct entry_params {
    struct entry entry;
    struct arena names;
};

static bool entry_finish(struct step *step, struct error *err)
{
    struct entry_params *params = (struct entry_params *)step->params;
    struct last_archive archive = { 0 };
    bool ok = drive_entry(step, &archive, &params->names, params->entry, err);

    container_release(&archive.container);
    return ok;
}

static void release_names(void *names)
{
    arena_release(names);
}

static bool entry_bind(struct binder *binder, const struct stage *stage)
{
    static const struct node_type entry_node = { .name = "read an entry", .finish = entry_finish };
    struct entry_params *params = BINDER_NEW(binder, struct entry_params);

    return params && binder_defer(binder, release_names, &params->names) &&
           parse_entry(binder->arena, stage->arguments[0].word.text.bytes, &params->entry,
                       binder->error) &&
           bind_source(binder, (struct node){ &entry_node, params, .schema = SCHEMA_BYTES });
}

bool is_entry_scheme(const struct op *scheme)
{
    return scheme->bind == entry_bind;
}

#define ARCHIVE_SCHEMES(scheme)                                                                    \
    SCHEME(scheme, "PATH",                                                                         \
           "The address of each entry of the " scheme " archive, for \\< to read.",                \
           .examples = { { scheme "://logs." scheme " \\<", NULL } }, .bind = listing_bind),       \
        SCHEME(scheme "entry", "PATH:ENTRY", "One entry of the " scheme " archive, decompressed.", \
               .examples = { { scheme "entry://logs." scheme ":may.log", NULL } },                 \
               .bind = entry_bind)

const struct op ops_archive[] = {
    ARCHIVE_SCHEMES("tar"), ARCHIVE_SCHEMES("zip"), ARCHIVE_SCHEMES("7z"),
    ARCHIVE_SCHEMES("rar"), ARCHIVE_SCHEMES("ar"),  { 0 },
};
