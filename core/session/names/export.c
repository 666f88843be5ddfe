/* `.export`: the definitions of a session, as a script or a notebook that makes them again. */
#include "base/redact.h"
#include "expr/macro.h"
#include "session/commands.h"
#include "session/names/names.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <xxhash.h>

/* An export holds a checksum of itself, taken with zeros in its place, so that an edit shows. */
#define MARK "Exported from a weir session, checksum "
#define NO_CHECKSUM "0000000000000000"

enum { CHECKSUM_DIGITS = sizeof NO_CHECKSUM - 1 };

struct script {
    struct run *run;
    struct dict begun; /* its keys are the names whose cells are written, or being written */
    struct paths cells;
};

static bool export_name(struct script *script, const char *text);

static bool export_sources(struct script *script, const struct dict *sources, struct buf *cell)
{
    struct paths names = { 0 };

    if (!names_sorted(script->run, sources, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!export_name(script, names.items[i]))
            return false;
        if (!names_find(script->run, names.items[i]))
            buf_printf(cell, "# This needs %s, which has been dropped.\n", names.items[i]);
    }
    return true;
}

/* An earlier release stored the passwords of URLs on the web. */
static void add_definition(struct buf *cell, const char *keyword, const char *name,
                           const char *spell)
{
    if (redact_finds_password(str_of(spell)))
        buf_add_text(cell, "# A password has been left out of its URL.\n");
    buf_printf(cell, "%s%s%s", keyword, name, *keyword == 'd' && is_macro(spell) ? "" : " = ");
    redact(cell, str_of(spell));
    buf_add_byte(cell, '\n');
}

static bool export_step(struct script *script, const struct name *name,
                        const struct derivation *step, struct buf *cell)
{
    if (!export_sources(script, &step->sources->defs, cell) ||
        !export_sources(script, &step->sources->names, cell))
        return false;
    if (strcmp(step->folder, script->run->weir->store.owner) && !strchr(step->folder, '\n'))
        buf_printf(cell, "# Its paths start from %s.\n", step->folder);
    if (step->took_stdin)
        buf_add_text(cell, "# Its rows came from standard input.\n");
    add_definition(cell, name->entry->scalar ? "let " : "", name->text, step->spell);
    if (step->pinned)
        buf_printf(cell, ".pin %s\n", name->text);
    return true;
}

static bool export_def(struct script *script, const char *name, const struct catalog_entry *def,
                       struct buf *cell)
{
    if (!export_sources(script, &def->mentions->defs, cell) ||
        !export_sources(script, &def->mentions->names, cell))
        return false;
    add_definition(cell, "def ", name, def->stages);
    return true;
}

/* Add a cell for a name, after those for what it is made from. */
static bool export_name(struct script *script, const char *text)
{
    struct run *run = script->run;
    struct name *name = names_find(run, text);
    struct buf cell = { 0 };

    if (!name || dict_get(&script->begun, text))
        return run_check_lookups(run);
    if (!dict_put(&script->begun, text, name))
        return error_memory(run->error);

    bool ok = !name_is_def(name) || export_def(script, text, name->entry, &cell);

    for (size_t i = 0; ok && i < name->entry->count; i++)
        ok = export_step(script, name, &name->entry->steps[i], &cell);
    ok = ok && (!cell.failed || error_memory(run->error)) &&
         paths_add(&script->cells, &run->arena, str_trim(buf_str(&cell)), run->error);
    buf_release(&cell);
    return ok;
}

static bool print_script(struct paths cells, struct buf *out, UNUSED struct error *err)
{
    buf_add_text(out, "# " MARK NO_CHECKSUM ". Run it with weir -f.\n");
    for (size_t i = 0; i < cells.count; i++)
        buf_printf(out, "\n%s\n", cells.items[i]);
    return true;
}

static bool print_notebook(struct paths cells, struct buf *out, struct error *err)
{
    json_t *notebook = json_pack(
        "{s{s{ssssss}s{ssss}ss}sisis[]}", "metadata", "kernelspec", "display_name", "weir",
        "language", "weir", "name", "weir", "language_info", "file_extension", ".weir", "name",
        "weir", "origin", MARK NO_CHECKSUM, "nbformat", 4, "nbformat_minor", 4, "cells");
    json_error_t fault = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < cells.count; i++)
        ok = !json_array_append_new(json_object_get(notebook, "cells"),
                                    json_pack_ex(&fault, 0, "{sssns{}s[]ss}", "cell_type", "code",
                                                 "execution_count", "metadata", "outputs", "source",
                                                 cells.items[i]));

    char *text = ok ? json_dumps(notebook, JSON_INDENT(1)) : NULL;

    json_decref(notebook);
    if (!text && json_error_code(&fault) == json_error_invalid_utf8) {
        (void)error_failed(err, "a definition is not UTF-8, which a notebook must be");
        return error_hint(err, "export a .weir script");
    }
    if (!text)
        return error_memory(err);
    buf_printf(out, "%s\n", text);
    free(text);
    return true;
}

/* Write the checksum after the first mark. Tells whether it was there already. */
static bool seal(struct buf *text)
{
    char *mark = text->len ? memmem(text->bytes, text->len, MARK, strlen(MARK)) : NULL;
    char found[CHECKSUM_DIGITS], sum[CHECKSUM_DIGITS + 1];

    if (!mark || (size_t)(text->bytes + text->len - mark) < strlen(MARK NO_CHECKSUM))
        return false;

    char *digits = mark + strlen(MARK);

    memcpy(found, digits, CHECKSUM_DIGITS);
    memset(digits, '0', CHECKSUM_DIGITS);
    snprintf(sum, sizeof sum, "%016" PRIx64, (uint64_t)XXH3_64bits(text->bytes, text->len));
    memcpy(digits, sum, CHECKSUM_DIGITS);
    return !memcmp(found, sum, CHECKSUM_DIGITS);
}

/* A script or a notebook that somebody wrote or edited must not be overwritten by mistake. */
static bool check_replaceable(const char *path, struct error *err)
{
    struct buf old = { 0 };
    bool ok = file_read(path, &old) ? !old.len || seal(&old) : errno == ENOENT;

    buf_release(&old);
    if (ok)
        return true;
    (void)error_failed(err, "%s exists, and is not an export, or has been edited", path);
    return error_hint(err, "remove it, or choose another name");
}

bool command_export(struct run *run, const struct word *word)
{
    const char *path = path_expand_home(&run->arena, word->text.bytes);
    bool notebook = str_ends_with(word->text, STR(".ipynb"));

    if (!notebook && !str_ends_with(word->text, STR(".weir")))
        return error_spell(run->error, word->at, "an export ends in .weir or .ipynb");
    if (!path)
        return error_memory(run->error);

    struct script script = { run };
    struct paths names = { 0 };
    struct buf text = { 0 };
    bool ok = names_all(run, &names);

    for (size_t i = 0; ok && i < names.count; i++)
        ok = export_name(&script, names.items[i]);
    ok = ok && (notebook ? print_notebook : print_script)(script.cells, &text, run->error) &&
         (!text.failed || error_memory(run->error));
    seal(&text);
    ok =
        ok && check_replaceable(path, run->error) && file_replace(path, buf_str(&text), run->error);
    if (ok && run->weir->options.interactive)
        result_remark(run, "wrote %s", path);
    buf_release(&text);
    dict_release(&script.begun, NULL);
    return ok;
}
