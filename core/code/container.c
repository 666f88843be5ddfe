/*
 * A sub-spell runs in a container, and weir goes in with it: the program, its libraries and their
 * loader are mounted in one folder, so they run in any image and disturb none of the image's own
 * files.
 */
#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/os/system.h"
#include "base/redact.h"
#include "code/code.h"
#include "engine/drive.h"
#include "lang/ni/streams/shell.h"
#include "lang/ops.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INSIDE "/.weir"

struct container {
    struct word image;
    struct str spell; /* as a cell */
};

/* The words from `start` up to where the parser is now, without the brackets around them. */
static void add_spell_text(struct buf *out, const struct parser *start, const struct parser *now)
{
    struct str first = parser_rest(start), last = { now->word.text.bytes, now->used - 1 };

    if (start->word_start == now->word_start) {
        word_quote(out, str_between(first.bytes + 1, first.bytes + (now->used - start->used - 1)));
        return;
    }
    if (first.len > 1)
        word_quote(out, str_after(first, 1));
    buf_add_str(out,
                str_between(now->source.bytes + start->next, now->source.bytes + now->word_start));
    if (last.len)
        word_quote(out, last);
}

static bool container_parse(struct parser *parser, struct stage *stage)
{
    struct container *container = PARSER_NEW(parser, struct container);
    struct buf text = { 0 };

    stage->params = container;
    if (!stage->params || !parse_text(parser, &container->image))
        return false;

    struct str image = container->image.text;
    struct parser start = *parser;

    if (!image.len || !is_word_byte(image.bytes[0]))
        return error_spell(parser->error, container->image.at, "expected the name of an image");
    if (strchr(image.bytes, '+')) {
        error_spell(parser->error, container->image.at, "weir does not build images");
        return error_hint(parser->error, "build one with docker build, and name it here");
    }
    if (parser_rest(parser).bytes[0] != '[')
        return parser_expected(parser, "[");
    if (!(stage->spell = parse_sub_spell(parser, stage)))
        return false;
    add_spell_text(&text, &start, parser);
    if (!text.failed)
        container->spell = arena_str(parser->arena, buf_str(&text));
    buf_release(&text);
    if (!container->spell.bytes)
        return error_memory(parser->error);
    if (!redact_finds_password(container->spell))
        return true;
    (void)error_spell(parser->error, container->image.at,
                      "a URL's password would appear in the container's command line");
    return error_hint(parser->error, "read the URL before the container");
}

static const char *engine(void)
{
    const char *chosen = from_environment("WEIR_CONTAINER_ENGINE");

    return chosen ? chosen : is_on_path("docker") ? "docker" : "podman";
}

static void add_mount(struct script *script, struct str from, const char *folder, struct str name)
{
    script_add(script, "--volume=%.*s:" INSIDE "/%s%.*s:ro", STR_ARG(from), folder, STR_ARG(name));
}

/* ldd prints `NAME => PATH (ADDRESS)` for a library, and `PATH (ADDRESS)` for the loader. */
static void add_library(struct script *script, struct str line)
{
    const char *path = memchr(line.bytes, '/', line.len), *end = memrchr(line.bytes, '(', line.len);
    const char *arrow = memmem(line.bytes, line.len, "=>", 2);

    if (path && end > path)
        add_mount(script, str_trim(str_between(path, end)), "",
                  arrow && arrow < path ? str_trim(str_between(line.bytes, arrow)) : STR("loader"));
}

/* The kernel runs spells too, so the program is the `weir` beside this one. */
static bool add_program(struct script *script)
{
    struct binder *binder = script->binder;
    char self[PATH_MAX];

    if (!program_path(self, sizeof self))
        return error_errno(binder->error, "cannot find the weir program");

    struct str program =
        arena_printf(binder->arena, "%.*s/weir", (int)(strrchr(self, '/') - self), self);
    const char *argv[] = { "ldd", program.bytes, NULL };
    struct buf listing = { 0 };
    bool ok = (program.bytes || error_memory(binder->error)) &&
              process_run(binder->context, &(struct command){ argv, .package = "libc-bin" },
                          STR(""), &listing, binder->error);
    struct str rest = buf_str(&listing);

    for (const char *end; ok && (end = memchr(rest.bytes, '\n', rest.len));
         rest = str_between(end + 1, rest.bytes + rest.len))
        add_library(script, str_between(rest.bytes, end));
    buf_release(&listing);
    if (ok) {
        add_mount(script, program, "", STR("weir"));
        add_mount(script, str_of(binder->context->share), "", STR("share"));
    }
    return ok;
}

/* A container engine can mount only a file that has a name. */
struct mounted {
    char *path;
    int fd;
};

static void remove_mounted(void *thing)
{
    struct mounted *mounted = thing;

    unlink(mounted->path);
    fd_close(&mounted->fd);
}

static bool add_constant(struct script *script, const struct constant *constant)
{
    struct binder *binder = script->binder;
    struct mounted *mounted = BINDER_NEW(binder, struct mounted);

    if (!mounted)
        return false;
    mounted->path = (char *)arena_printf(binder->arena, "%s/weir-XXXXXX", scratch_folder()).bytes;
    if (!mounted->path)
        return error_memory(binder->error);
    if ((mounted->fd = mkostemp(mounted->path, O_CLOEXEC)) < 0)
        return error_errno(binder->error, "cannot write to %s", scratch_folder());
    if (!binder_defer(binder, remove_mounted, mounted))
        return false;
    add_mount(script, str_of(mounted->path), "data/", constant->name);
    script_attach(script, constant->plan, mounted->fd);
    return true;
}

/* The spell gets each constant back under its own name. */
static void add_cell(struct script *script, const struct constant *constants, struct str spell)
{
    struct buf closures = { 0 };

    for (const struct constant *each = constants; each; each = each->next) {
        if (each->kind == CONSTANT_NAME) {
            script_add(script, "--with");
            script_add(script, "%.*s = " INSIDE "/data/%.*s", STR_ARG(each->name),
                       STR_ARG(each->name));
        } else {
            buf_printf(&closures, "%s%.*s[" INSIDE "/data/%.*s] ",
                       each->kind == CONSTANT_FILE ? ":@" : "::", STR_ARG(each->name),
                       STR_ARG(each->name));
        }
    }
    script->failed |= closures.failed && !error_memory(script->binder->error);
    script_add(script, "-c");
    script_add(script, "%.*s%.*s", STR_ARG(buf_str(&closures)), STR_ARG(spell));
    buf_release(&closures);
}

/* Killing the engine's client does not stop its container, so one that is cut short is removed. */
static bool guard_finish(struct step *step, UNUSED struct error *err)
{
    *(bool *)step->state = step_has_consumer(step);
    return true;
}

static void guard_close(struct step *step)
{
    const char *argv[] = { engine(), "rm", "--force", step->params, NULL };
    struct context uncancelled = { 0 };
    struct buf ignored = { 0 };

    if (!*(bool *)step->state) /* this fails only where the container has gone already */
        process_run(&uncancelled, &(struct command){ argv }, STR(""), &ignored,
                    &(struct error){ 0 });
    buf_release(&ignored);
}

static const struct node_type guard_node = {
    .name = "remove the container",
    .state_size = sizeof(bool),
    .finish = guard_finish,
    .close = guard_close,
};

static bool container_bind(struct binder *binder, const struct stage *stage)
{
    const struct container *container = stage->params;
    struct script script = { binder };
    struct str name = arena_printf(binder->arena, "weir-%d-%ju", getpid(), (uintmax_t)clock_now());
    struct constant *constants;

    if (!name.bytes)
        return error_memory(binder->error);
    if (!bind_constants(binder, container->spell, &constants))
        return false;
    script_add(&script, "%s", engine());
    script_add(&script, "run");
    script_add(&script, "--rm");
    script_add(&script, "--interactive");
    script_add(&script, "--log-driver=none"); /* or the engine would keep a copy of the rows */
    script_add(&script, "--name=%s", name.bytes);
    script_add(&script, "--entrypoint=" INSIDE "/loader");
    if (!add_program(&script))
        return false;
    for (const struct constant *each = constants; each; each = each->next)
        if (!add_constant(&script, each))
            return false;
    script_add(&script, "%s", container->image.text.bytes);
    script_add(&script, "--library-path");
    script_add(&script, INSIDE);
    script_add(&script, INSIDE "/weir");
    add_cell(&script, constants, container->spell);

    struct command *command = script_command(&script);

    if (!command)
        return false;
    command->package = "podman, or docker.io";
    command->title = "the container";
    return bind_command(binder, command) && bind_step(binder, &guard_node, name.bytes) &&
           script_bind_attachments(&script);
}

const struct op ops_container[] = {
    {
        .name = "C",
        .synopsis = "CIMAGE[SPELL]",
        .help = "Run SPELL in a new container of IMAGE. It needs docker or podman. The image does "
                "not need weir.",
        .input = OP_TEXT,
        .effects = EFFECT_COMMAND,
        .parse = container_parse,
        .bind = container_bind,
    },
    { 0 },
};
