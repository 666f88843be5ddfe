/* Choosing how a piece of code is run, and binding the nodes that run it. */
#include "ops/code.h"

#include "base/system.h"
#include "extern/perl_study.h"
#include "ops/read.h"
#include "ops/shell.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { END_BYTES = 24, GAP_BYTES = 12, STUDIED_BYTES = 64 << 10 /* of libraries */ };

static const struct interpreter {
    const char *program, *option, *prelude, *package;
} interpreters[] = {
    [PERL] = { "perl", "--", "perl/main.pl", "perl" },
    [PYTHON] = { "python3", "-B", "python/main.py", "python3" },
    [RUBY] = { "ruby", "--disable-gems", "ruby/main.rb", "ruby" },
    [LISP] = { "sbcl", "--script", "lisp/main.lisp", "sbcl" },
    [JAVASCRIPT] = { "node", "--", "node/main.js", "nodejs" },
};

/* One stage of code, as it is being bound. */
struct job {
    struct binder *binder;
    const struct code *code;
    struct constant *constants;
    const struct node **libraries;
    size_t library_count;
    struct buf library_text;
    bool can_study;
    struct str text;         /* with the marks of the study */
    struct perl_study study; /* nothing is known of other languages */
};

/* The file has no name, so that nothing can leave it behind; the child opens weir's descriptor. */
static void add_file(struct script *script, const char *kind, struct str name,
                     const struct node *plan)
{
    const int *fd = script->failed ? NULL : binder_scratch(script->binder);

    if (!fd) {
        script->failed = true;
        return;
    }
    script_add(script, "%s:%.*s:/proc/%d/fd/%d", kind, STR_ARG(name), getpid(), *fd);
    script_attach(script, plan, *fd);
}

static bool gather_library(void *arg, struct batch *batch)
{
    struct buf *text = arg;
    struct str more = batch_text(batch);

    if (more.bytes)
        buf_add_str(text, more);
    text->failed |= !more.bytes;
    return text->len > STUDIED_BYTES;
}

/* Bind the libraries of the job's language, the oldest first, and read those that are plain text.
 */
static bool bind_libraries(struct job *job, const struct definition *each)
{
    struct binder rows = binder_branch(job->binder);

    while (each && (each->kind != DEFINED_LIBRARY ||
                    ((const struct library *)each)->language != job->code->language))
        each = each->earlier;
    if (!each)
        return true;
    if (!bind_libraries(job, each->earlier) ||
        !(rows.head = bind_side(job->binder, ((const struct library *)each)->spell)))
        return false;
    job->can_study &= !rows.head->effects;
    if (job->can_study && !bind_peek(&rows, gather_library, &job->library_text))
        return false;
    job->can_study &= job->library_text.len <= STUDIED_BYTES;
    job->libraries =
        arena_grow(rows.arena, job->libraries, job->library_count, sizeof *job->libraries);
    if (!job->libraries || job->library_text.failed)
        return error_memory(rows.error);
    job->libraries[job->library_count++] = rows.head;
    return true;
}

static struct script start_script(const struct job *job, const char *mode)
{
    static const char *const kinds[] = {
        [CONSTANT_CLOSURE] = "closure", [CONSTANT_FILE] = "file", [CONSTANT_NAME] = "name"
    };
    const struct interpreter *interpreter = &interpreters[job->code->language];
    struct script script = { job->binder };

    script_add(&script, "%s", interpreter->program);
    script_add(&script, "%s", interpreter->option);
    script_add(&script, "%s/preludes/%s", job->binder->context->share, interpreter->prelude);
    script_add(&script, "%s", mode);
    script_add(&script, "%.*s", STR_ARG(job->text));
    if (!str_equal(job->text, job->code->word.text))
        script_add(&script, "set:marked:1");
    for (const struct constant *each = job->constants; each; each = each->next)
        add_file(&script, kinds[each->kind], each->name, each->plan);
    for (size_t i = 0; i < job->library_count; i++)
        add_file(&script, "library", STR(""), job->libraries[i]);
    return script;
}

static const struct command *end_script(const struct job *job, struct script *script)
{
    /* Perl frees a piece's cells all at once, and malloc is to keep them at hand for the next. */
    static const char *const tuned[] = { "GLIBC_TUNABLES=glibc.malloc.tcache_count=32768", NULL };
    struct command *command = script_command(script);

    if (command) {
        command->package = interpreters[job->code->language].package;
        command->explains = command->is_awaited = true;
        command->environment =
            job->code->language == PERL && !getenv("GLIBC_TUNABLES") ? tuned : NULL;
    }
    return command;
}

/* The interpreter reads the input as it likes, and prints when it likes. */
static bool bind_stream(const struct job *job, const char *mode)
{
    struct script script = start_script(job, mode);

    if (job->code->use == CODE_MATRIX)
        script_add(&script, "set:keys:%" PRIu32, job->code->columns.highest);

    const struct command *command = end_script(job, &script);

    return command && (job->code->use == CODE_BINARY || bind_as_lines(job->binder)) &&
           bind_command(job->binder, command) && script_bind_attachments(&script);
}

static char *add_letters(char *to, unsigned bits, char first)
{
    for (unsigned i = 0; bits >> i; i++)
        if (bits >> i & 1)
            *to++ = (char)(first + i);
    return to;
}

static const char *letters_of(struct binder *binder, const struct perl_study *study)
{
    char *letters = BINDER_ARRAY(binder, char, EXCHANGE_LETTERS_MAX + 1);

    if (!letters || study->uses_split)
        return letters ? "*" : NULL;
    if (study->uses_line)
        letters[0] = '_';
    add_letters(add_letters(letters + study->uses_line, study->fields, 'a'), study->tails, 'A');
    return letters;
}

/* Text that no output can hold by chance, nor any input by design. Its first byte is a rare one. */
static bool add_token(struct script *script, const char *name, size_t len, struct str *token)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuv";
    struct binder *binder = script->binder;
    char *bytes = BINDER_ARRAY(binder, char, len);

    if (!bytes || !random_fill(bytes, len, binder->error))
        return false;
    bytes[0] = '\3';
    for (size_t i = 1; i < len; i++)
        bytes[i] = digits[bytes[i] & 31];
    *token = (struct str){ bytes, len };
    script_add(script, "set:%s:%.*s", name, STR_ARG(*token));
    return true;
}

static bool bind_exchange(const struct job *job, const char *mode, enum exchange_kind kind)
{
    struct binder *binder = job->binder;
    struct exchange *exchange = BINDER_NEW(binder, struct exchange);
    struct script script = start_script(job, mode);

    if (!exchange || script.failed)
        return false;
    *exchange = (struct exchange){ .kind = kind,
                                   .gives_rows = job->study.gives == PERL_GIVES_ONE_ROW,
                                   .columns = job->code->columns.items,
                                   .column_count = job->code->columns.count,
                                   .is_stateless = job->study.is_stateless };
    if (job->study.is_clear && kind != EXCHANGE_CELLS) {
        if (!(exchange->letters = letters_of(binder, &job->study)))
            return false;
        script_add(&script, "set:batch:%s", exchange->letters);
    }
    if (kind == EXCHANGE_MAP && !add_token(&script, "end", END_BYTES, &exchange->end))
        return false;
    if (kind == EXCHANGE_MAP && job->code->use == CODE_MAP &&
        job->study.gives != PERL_GIVES_ANYTHING &&
        !add_token(&script, "gap", GAP_BYTES, &exchange->gap))
        return false;
    if (exchange->gap.len && job->study.gives == PERL_GIVES_ONE_SCALAR)
        script_add(&script, "set:single:1");
    if (kind != EXCHANGE_MAP && exchange->letters)
        script_add(&script, "set:gap:");
    exchange->command = end_script(job, &script);
    return exchange->command &&
           bind_node(binder,
                     (struct node){ &exchange_node, exchange,
                                    .schema = kind == EXCHANGE_MAP ? SCHEMA_BYTES
                                                                   : *binder_schema(binder) }) &&
           script_bind_attachments(&script);
}

/* A verdict is enough, unless the code may change the line or print beside it, as it may in ni. */
static bool bind_filter(struct job *job)
{
    struct perl_study *study = &job->study;
    bool only_judges = study->is_clear && !study->prints && !(study->uses_line && study->writes);

    if (only_judges || binder_schema(job->binder)->shape != SHAPE_LINES)
        return bind_exchange(job, "judge", EXCHANGE_FILTER);
    study->uses_line = true;
    return study->is_clear ? bind_exchange(job, "filter", EXCHANGE_MAP)
                           : bind_stream(job, "filter");
}

static bool is_closure(const void *constants, struct str name)
{
    for (const struct constant *each = constants; each; each = each->next)
        if (each->kind != CONSTANT_NAME && str_equal(each->name, name))
            return true;
    return false;
}

static bool study(struct job *job)
{
    struct perl_context context = { job->code->use == CODE_MAP, is_closure, job->constants,
                                    buf_str(&job->library_text) };
    struct buf marked = { 0 };

    if (!job->can_study)
        return true;

    bool ok = perl_study(job->text, &context, &job->study, &marked) &&
              (job->text = arena_str(job->binder->arena, buf_str(&marked))).bytes;

    buf_release(&marked);
    return ok || error_memory(job->binder->error);
}

/* yI is a source, so its Python is given no input. */
static bool bind_indented(const struct job *job)
{
    struct binder source = binder_branch(job->binder);
    struct job apart = *job;

    apart.binder = &source;
    return bind_stream(&apart, "indent") && bind_append(job->binder, source.head);
}

bool bind_code(struct binder *binder, const struct stage *stage)
{
    const struct code *code = stage->params;
    struct job job = { binder, code, .text = code->word.text,
                       .can_study = code->language == PERL && code->use != CODE_BINARY };
    bool ok = bind_constants(binder, job.text, &job.constants) &&
              bind_libraries(&job, stage->definitions) && study(&job);

    buf_release(&job.library_text);
    if (!ok)
        return false;
    switch (code->use) {
    case CODE_MAP:
        return job.study.is_clear ? bind_exchange(&job, "map", EXCHANGE_MAP)
                                  : bind_stream(&job, "map");
    case CODE_FILTER:
        return bind_filter(&job);
    case CODE_ASSERT:
        return bind_exchange(&job, "judge", EXCHANGE_ASSERT);
    case CODE_CELLS:
        return bind_exchange(&job, "cells", EXCHANGE_CELLS);
    case CODE_INDENT:
        return bind_indented(&job);
    default:
        return bind_stream(&job, code->use == CODE_MATRIX ? "matrix" : "binary");
    }
}
