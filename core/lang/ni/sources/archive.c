/* tar://, zip:// and their kin, which list an archive; and the addresses of its entries. */
#include "lang/ni/sources/archive.h"

#include "base/codec/input.h"
#include "engine/drive.h"
#include "io/text/read.h"
#include "lang/ni/sources/address.h"
#include "lang/ops.h"

#include <stdlib.h>

enum { ARCHIVER_WORDS = 8 };

const char *const archiver_environment[] = {
    "LC_ALL=C.UTF-8", "TAR_OPTIONS=", "UNZIP=", "UNZIPOPT=", "ZIPINFO=", "ZIPINFOOPT=", NULL
};

struct archiver {
    const char *package;
    const char *list[ARCHIVER_WORDS], *extract[ARCHIVER_WORDS]; /* the entry's name is added */
    bool lists_escapes;    /* as C has them, for a backslash and for what is not printable */
    const char *lead;      /* goes before the name */
    const char *wildcards; /* which the name must have escaped */
    /*
     * These arguments list one entry as ls -l would, so that a link shows. A format may have none.
     */
    const char *inspect[ARCHIVER_WORDS];
    bool prints_links; /* extracting a link prints something, such as its target's name */
};

static const struct archiver tar = {
    "tar",
    { "tar", "--quoting-style=escape", "-tf", ARCHIVE },
    { "tar", "--no-unquote", "--no-recursion", "-xOf", ARCHIVE, "--" },
    true,
    "",
    "",
    { "tar", "--no-unquote", "--no-recursion", "-tvf", ARCHIVE, "--" },
};

static const struct archiver zip = {
    "unzip", { UNZIP_LIST }, { UNZIP_EXTRACT },          false,
    "",      "\\[*?-",       { "unzip", "-Z", ARCHIVE }, true,
};

/* ar takes @NAME for a file of options, but compares only the last part of a path. Where it finds
 * no such entry, it still exits with 0. */
static const struct archiver ar = {
    "binutils", { "ar", "t", ARCHIVE }, { "ar", "p", ARCHIVE }, false, "./", ""
};

static const struct archiver bsdtar = {
    "libarchive-tools",
    { "bsdtar", "-tf", ARCHIVE },
    { "bsdtar", "--no-recursion", "-xOf", ARCHIVE, "--" },
    true,
    "",
    "\\[*?^$",
    { "bsdtar", "--no-recursion", "-tvf", ARCHIVE, "--" },
    true,
};

static struct program_source *program_of(struct binder *binder, const struct archiver *archiver,
                                         const char *const *words, const char *path,
                                         const char *entry)
{
    struct program_source *program = BINDER_NEW(binder, struct program_source);
    const char **argv = BINDER_ARRAY(binder, const char *, ARCHIVER_WORDS + 1);
    size_t count = 0;

    if (!program || !argv)
        return NULL;
    for (; words[count]; count++)
        argv[count] = words[count];
    argv[count] = entry;
    *program = (struct program_source){ { argv, archiver_environment, .package = archiver->package,
                                          .is_quiet = archiver == &ar },
                                        .name = path,
                                        .file = path };
    program->command.title = arena_printf(binder->arena, "%s on %s", argv[0], path).bytes;
    return program;
}

static bool bind_archiver(struct binder *binder, const struct archiver *archiver, const char *path,
                          const char *entry)
{
    const struct program_source *program =
        program_of(binder, archiver, entry ? archiver->extract : archiver->list, path, entry);

    return program && bind_program(binder, program, 0);
}

/* A link has no content of its own. Finding out costs a pass, so only a likely link is checked. */
struct link_check {
    const struct program_source *inspect;
    const char *entry;
    bool prints_links;
};

static bool refuse_link(struct step *step, struct error *err)
{
    const struct link_check *check = step->params;
    struct command command = check->inspect->command;
    struct input archive = { 0 };
    struct buf listing = { 0 };
    bool ok = input_open(&archive, step->context, check->inspect->file, err);

    command.extra_fd = archive.fd;
    ok = ok && process_run(step->context, &command, STR(""), &listing, err);
    if (ok && listing.len && strchr("hl", listing.bytes[0])) {
        (void)error_failed(err, "%s in %s is a link, and has no content of its own", check->entry,
                           check->inspect->file);
        ok = error_hint(err, "read the entry that it leads to, or unpack the archive");
    }
    buf_release(&listing);
    input_close(&archive);
    return ok;
}

static enum flow links_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct link_check *check = step->params;
    bool *has_text = step->state, first = batch->text.len && !*has_text;

    *has_text |= first;
    return flow_of(!first || !check->prints_links || refuse_link(step, &worker->error));
}

static bool links_finish(struct step *step, struct error *err)
{
    return *(bool *)step->state || !step_has_consumer(step) || refuse_link(step, err);
}

static const struct node_type links_node = {
    .name = "check for a link",
    .state_size = sizeof(bool),
    .ordered = true,
    .push = links_push,
    .finish = links_finish,
};

static bool bind_entry(struct binder *binder, const struct archiver *archiver, const char *path,
                       const char *name, const char *argument)
{
    if (!archiver->inspect[0] || str_ends_with(str_of(name), STR("/")))
        return bind_archiver(binder, archiver, path, argument);

    struct link_check *check = BINDER_NEW(binder, struct link_check);
    const struct program_source *inspect =
        program_of(binder, archiver, archiver->inspect, path, argument);
    struct binder entry = binder_branch(binder);

    if (!check || !inspect)
        return false;
    *check = (struct link_check){ inspect, name, archiver->prints_links };
    return bind_archiver(&entry, archiver, path, argument) &&
           bind_step(&entry, &links_node, check) && bind_append(binder, entry.head);
}

/* What followed a tab would be read as the name of any other file. */
static enum flow refuse_tabs(struct step *step, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    if (text.bytes && memchr(text.bytes, '\t', text.len))
        return flow_of(error_failed(&worker->error,
                                    "a row cannot hold this address, as it has a tab: %s…",
                                    (const char *)step->params));
    return flow_if_memory(worker, text.bytes);
}

static const struct node_type names_node = { .name = "check the names", .push = refuse_tabs };

/* Entries that share a name are all read through its one address. */
static bool listing_bind(struct binder *binder, const struct stage *stage)
{
    const char *path = binder_existing(binder, stage->arguments[0].word.text),
               *scheme = stage->op->name;
    struct prefix *prefix = BINDER_NEW(binder, struct prefix);
    struct binder listing = binder_branch(binder);

    if (!path || !prefix)
        return false;
    prefix->text =
        arena_printf(binder->arena, "%.*sentry://%s:", (int)strcspn(scheme, ":"), scheme, path);
    return (prefix->text.bytes || error_memory(binder->error)) &&
           bind_archiver(&listing, stage->op->traits, path, NULL) &&
           bind_prefix(&listing, prefix) && bind_step(&listing, &names_node, prefix->text.bytes) &&
           bind_implied(&listing, "distinct") && bind_append(binder, listing.head);
}

/* The next byte of a name as it was listed. */
static char take_listed(const char **at)
{
    static const char letters[] = "abfnrtv\\", bytes[] = "\a\b\f\n\r\t\v\\";
    const char *from = (*at)++,
               *letter = from[0] == '\\' && from[1] ? strchr(letters, from[1]) : NULL;

    if (letter) {
        *at = from + 2;
        return bytes[letter - letters];
    }
    if (from[0] != '\\' || strspn(from + 1, "01234567") < 3)
        return *from;
    *at = from + 4;
    return (char)strtol((char[]){ from[1], from[2], from[3], '\0' }, NULL, 8);
}

/* The argument that names just this entry; NULL where memory runs out. */
static const char *entry_argument(struct binder *binder, const struct archiver *archiver,
                                  const char *name)
{
    char *argument = BINDER_ARRAY(binder, char, strlen(archiver->lead) + 2 * strlen(name) + 1);

    for (char *to = argument ? stpcpy(argument, archiver->lead) : NULL; to && *name;) {
        char byte = (char)(archiver->lists_escapes ? take_listed(&name) : *name++);

        if (strchr(archiver->wildcards, byte))
            *to++ = '\\';
        *to++ = byte;
    }
    return argument;
}

/* The archive's name ends at the first colon that leaves the name of a file. */
static bool entry_bind(struct binder *binder, const struct stage *stage)
{
    const char *rest = stage->arguments[0].word.text.bytes, *colon = strchr(rest, ':'),
               *path = NULL;
    struct error ignored;
    struct binder quietly = { .arena = binder->arena, .error = &ignored };

    if (!colon || !colon[1])
        return error_spell(binder->error, NO_SPAN, "expected %s", stage->op->synopsis);
    for (const char *at = colon; at && !path; at = strchr(at + 1, ':'))
        if ((path = binder_existing(&quietly, str_between(rest, at))))
            colon = at;
    if (!path)
        path = binder_existing(binder, str_between(rest, colon));
    if (!path)
        return false;

    const char *entry = entry_argument(binder, stage->op->traits, colon + 1);

    return entry && bind_entry(binder, stage->op->traits, path, colon + 1, entry);
}

#define ARCHIVE_SCHEMES(scheme, archiver, program)                                                 \
    SCHEME(scheme, "PATH",                                                                         \
           "The address of each entry of a " scheme " archive, for \\< to read. It needs " program \
           ".",                                                                                    \
           .examples = { { scheme "://logs." scheme " \\<", NULL } }, .traits = &(archiver),       \
           .bind = listing_bind),                                                                  \
        SCHEME(scheme "entry", "PATH:ENTRY", "One entry of a " scheme " archive, decompressed.",   \
               .examples = { { scheme "entry://logs." scheme ":may.log", NULL } },                 \
               .traits = &(archiver), .bind = entry_bind)

const struct op ops_archive[] = {
    ARCHIVE_SCHEMES("tar", tar, "tar"),      ARCHIVE_SCHEMES("zip", zip, "unzip"),
    ARCHIVE_SCHEMES("7z", bsdtar, "bsdtar"), ARCHIVE_SCHEMES("rar", bsdtar, "bsdtar"),
    ARCHIVE_SCHEMES("ar", ar, "ar"),         { 0 },
};
