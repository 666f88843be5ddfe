/* Choosing how a piece of code is run, and binding the nodes that run it. */
#include "code/code.h"

#include "base/os/platform.h"
#include "base/os/system.h"
#include "io/text/read.h"
#include "lang/ni/streams/shell.h"

#include <inttypes.h>
#include <stdlib.h>

enum { END_BYTES = 24 };

static const struct interpreter {
    const char *program, *option, *prelude, *package;
} interpreters[] = {
    [PERL] = { "perl", "--", "perl/main.pl", "perl" },
    [PYTHON] = { "python3", "-B", "python/main.py", "python3" },
    [RUBY] = { "ruby", "--disable-gems", "ruby/main.rb", "ruby" },
    [LISP] = { "sbcl", "--script", "lisp/main.lisp", "sbcl" },
    [JAVASCRIPT] = { "node", "--", "node/main.js", "nodejs" },
};

/* This holds what is gathered while one piece of code is bound. */
struct code_binding {
    struct binder *binder;
    const struct code *code;
    struct constant *constants;
    const struct rel **libraries;
    size_t library_count;
};

/* The file has no name, so that nothing can leave it behind; the child opens weir's descriptor. */
static void add_file(struct script *script, const char *kind, struct str name,
                     const struct rel *plan)
{
    const int *fd = script->failed ? NULL : binder_scratch(script->binder);

    if (!fd) {
        script->failed = true;
        return;
    }
    script_add(script, "%s:%.*s:%s", kind, STR_ARG(name), fd_path_for_children(*fd).text);
    script_attach(script, plan, *fd);
}

/* Bind the libraries of the stage's language, the oldest first. */
static bool bind_libraries(struct code_binding *binding, const struct definition *each)
{
    struct binder rows = binder_branch(binding->binder);

    while (each && (each->kind != DEFINED_LIBRARY ||
                    ((const struct library *)each)->language != binding->code->language))
        each = each->earlier;
    if (!each)
        return true;
    if (!bind_libraries(binding, each->earlier))
        return false;
    rows.head = bind_side(binding->binder, ((const struct library *)each)->spell);
    if (!rows.head)
        return false;
    binding->libraries = arena_grow(rows.arena, binding->libraries, binding->library_count,
                                    sizeof *binding->libraries);
    if (!binding->libraries)
        return error_memory(rows.error);
    binding->libraries[binding->library_count++] = rows.head;
    return true;
}

static struct script start_script(const struct code_binding *binding, const char *mode)
{
    static const char *const kinds[] = {
        [CONSTANT_CLOSURE] = "closure", [CONSTANT_FILE] = "file", [CONSTANT_NAME] = "name"
    };
    const struct interpreter *interpreter = &interpreters[binding->code->language];
    struct script script = { binding->binder };

    script_add(&script, "%s", interpreter->program);
    script_add(&script, "%s", interpreter->option);
    script_add(&script, "%s/preludes/%s", binding->binder->context->share, interpreter->prelude);
    script_add(&script, "%s", mode);
    script_add(&script, "%.*s", STR_ARG(binding->code->word.text));
    for (const struct constant *each = binding->constants; each; each = each->next)
        add_file(&script, kinds[each->kind], each->name, each->plan);
    for (size_t i = 0; i < binding->library_count; i++)
        add_file(&script, "library", STR(""), binding->libraries[i]);
    return script;
}

static const struct command *end_script(const struct code_binding *binding, struct script *script)
{
    /*
     * Perl frees all the cells of a batch at once, and malloc should keep that memory for the next.
     */
    static const char *const tuned[] = { "GLIBC_TUNABLES=glibc.malloc.tcache_count=32768", NULL };
    struct command *command = script_command(script);

    if (command) {
        command->package = interpreters[binding->code->language].package;
        command->explains = command->is_awaited = true;
        command->environment =
            binding->code->language == PERL && !getenv("GLIBC_TUNABLES") ? tuned : NULL;
    }
    return command;
}

/* Bind an interpreter that reads its input and prints its output at its own pace. */
static bool bind_stream(const struct code_binding *binding, const char *mode)
{
    struct script script = start_script(binding, mode);

    if (binding->code->use == CODE_MATRIX)
        script_add(&script, "set:keys:%" PRIu32, binding->code->columns.highest);

    const struct command *command = end_script(binding, &script);

    return command && (binding->code->use == CODE_BINARY || bind_as_lines(binding->binder)) &&
           bind_command(binding->binder, command) && script_bind_attachments(&script);
}

/*
 * Add an end marker, which is random so that no output holds it by chance and no input by design.
 */
static bool add_end(struct script *script, struct str *end)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuv";
    struct binder *binder = script->binder;
    char *bytes = BINDER_ARRAY(binder, char, END_BYTES);

    if (!bytes || !random_fill(bytes, END_BYTES, binder->error))
        return false;
    for (size_t i = 0; i < END_BYTES; i++)
        bytes[i] = digits[bytes[i] & 31];
    *end = (struct str){ bytes, END_BYTES };
    script_add(script, "set:end:%.*s", STR_ARG(*end));
    return true;
}

static bool bind_exchange(const struct code_binding *binding, const char *mode,
                          enum exchange_kind kind)
{
    struct binder *binder = binding->binder;
    struct exchange *exchange = BINDER_NEW(binder, struct exchange);
    struct script script = start_script(binding, mode);

    if (!exchange || script.failed)
        return false;
    *exchange = (struct exchange){ .kind = kind,
                                   .columns = binding->code->columns.items,
                                   .column_count = binding->code->columns.count,
                                   .gives_verdict = binding->code->language == PERL,
                                   .has_attachments = script.attachments != NULL };
    if (kind == EXCHANGE_MAP && !add_end(&script, &exchange->end))
        return false;
    exchange->command = end_script(binding, &script);
    return exchange->command &&
           bind_node(binder,
                     (struct node){ &exchange_node, exchange,
                                    .schema = kind == EXCHANGE_MAP ? SCHEMA_BYTES
                                                                   : *binder_schema(binder) }) &&
           script_bind_attachments(&script);
}

/*
 * The code's output replaces the rows. Only Perl can tell whether its code may be fed in batches.
 */
static bool bind_map(const struct code_binding *binding, const char *mode)
{
    return binding->code->language == PERL ? bind_exchange(binding, mode, EXCHANGE_MAP)
                                           : bind_stream(binding, mode);
}

/* yI is a source, so its Python is given no input. */
static bool bind_indented(const struct code_binding *binding)
{
    struct binder source = binder_branch(binding->binder);
    struct code_binding apart = *binding;

    apart.binder = &source;
    return bind_stream(&apart, "indent") && bind_append(binding->binder, source.head);
}

bool bind_code(struct binder *binder, const struct stage *stage)
{
    const struct code *code = stage->params;
    struct code_binding binding = { binder, code };

    if (!bind_constants(binder, code->word.text, &binding.constants) ||
        !bind_libraries(&binding, stage->definitions))
        return false;
    switch (code->use) {
    case CODE_MAP:
        return bind_map(&binding, "map");
    case CODE_FILTER:
        /* On lines, the code may change the line or print beside it, as it may in ni. */
        return binder_schema(binder)->shape == SHAPE_LINES
                   ? bind_map(&binding, "filter")
                   : bind_exchange(&binding, "predicate", EXCHANGE_FILTER);
    case CODE_ASSERT:
        return bind_exchange(&binding, "predicate", EXCHANGE_ASSERT);
    case CODE_CELLS:
        return bind_exchange(&binding, "cells", EXCHANGE_CELLS);
    case CODE_INDENT:
        return bind_indented(&binding);
    default:
        return bind_stream(&binding, code->use == CODE_MATRIX ? "matrix" : "binary");
    }
}
