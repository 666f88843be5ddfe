/* `.export`: the definitions of a session, as a script or a notebook that makes them again. */
#include "session/commands.h"
#include "session/names.h"

#include <errno.h>
#include <stdlib.h>

#define MARK "Exported from a weir session"

struct script {
    struct run *run;
    json_t *waiting; /* entries that are not written yet, by name */
    struct paths cells;
};

static bool export_name(struct script *script, const char *name);

static bool export_sources(struct script *script, const json_t *lineage, struct buf *cell)
{
    static const char *const parts[] = { "defs", "names" };
    struct run *run = script->run;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct paths sources = { 0 };

        if (!names_sorted(run, json_object_get(lineage, parts[i]), &sources))
            return false;
        for (size_t j = 0; j < sources.count; j++) {
            const char *source = record_unescape(&run->arena, sources.items[j]).bytes;

            if (!(source ? export_name(script, source) : error_memory(run->error)))
                return false;
            if (!names_find(run, source))
                buf_printf(cell, "# This needs %s, which has been dropped.\n", source);
        }
    }
    return true;
}

static bool export_step(struct script *script, const char *name, const json_t *step,
                        struct buf *cell)
{
    struct run *run = script->run;
    struct str spell = record_text(&run->arena, step, "spell");
    const char *folder = record_text(&run->arena, step, "folder").bytes;

    if (!spell.bytes || !folder)
        return error_memory(run->error);
    if (!export_sources(script, json_object_get(step, "lineage"), cell))
        return false;
    if (strcmp(folder, run->weir->store.owner) && !strchr(folder, '\n'))
        buf_printf(cell, "# Its paths start from %s.\n", folder);
    if (record_flag(step, "stdin"))
        buf_add_text(cell, "# Its rows came from standard input.\n");
    buf_printf(cell, "%s = %s\n", name, spell.bytes);
    if (record_flag(step, "pinned"))
        buf_printf(cell, ".pin %s\n", name);
    return true;
}

static bool export_def(struct script *script, const char *name, const json_t *entry,
                       struct buf *cell)
{
    struct str stages = record_text(&script->run->arena, entry, "def");

    if (!stages.bytes)
        return error_memory(script->run->error);
    if (!export_sources(script, json_object_get(entry, "lineage"), cell))
        return false;
    buf_printf(cell, "def %s = %s\n", name, stages.bytes);
    return true;
}

/* Add a cell for a name, after those for what it is made from. */
static bool export_name(struct script *script, const char *name)
{
    json_t *entry = json_incref(json_object_get(script->waiting, name));
    const json_t *steps = entry_steps(entry);
    struct buf cell = { 0 };

    if (!entry)
        return true;
    json_object_del(script->waiting, name);

    bool ok = !entry_is_def(entry) || export_def(script, name, entry, &cell);

    for (size_t i = 0; ok && i < json_array_size(steps); i++)
        ok = export_step(script, name, json_array_get(steps, i), &cell);
    ok = ok && (!cell.failed || error_memory(script->run->error)) &&
         paths_add(&script->cells, &script->run->arena, str_trim(buf_str(&cell)),
                   script->run->error);
    buf_release(&cell);
    json_decref(entry);
    return ok;
}

static bool print_script(struct paths cells, struct buf *out, UNUSED struct error *err)
{
    buf_add_text(out, "# " MARK ". Run it with weir -f.\n");
    for (size_t i = 0; i < cells.count; i++)
        buf_printf(out, "\n%s\n", cells.items[i]);
    return true;
}

static bool print_notebook(struct paths cells, struct buf *out, struct error *err)
{
    json_t *notebook = json_pack("{s[]s{s{ssssss}s{ssss}ss}sisi}", "cells", "metadata",
                                 "kernelspec", "display_name", "weir", "language", "weir", "name",
                                 "weir", "language_info", "file_extension", ".weir", "name", "weir",
                                 "origin", MARK, "nbformat", 4, "nbformat_minor", 4);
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

/* A script or a notebook that somebody wrote is not to be lost to a slip. */
static bool check_replaceable(const char *path, struct error *err)
{
    struct buf old = { 0 };
    bool ok = file_read(path, &old) ? !old.len || memmem(old.bytes, old.len, MARK, strlen(MARK))
                                    : errno == ENOENT;

    buf_release(&old);
    if (ok)
        return true;
    (void)error_failed(err, "%s exists, and is not an export", path);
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

    struct script script = { run, names_all(run) };
    struct paths names = { 0 };
    struct buf text = { 0 };
    bool ok = script.waiting && names_sorted(run, script.waiting, &names);

    for (size_t i = 0; ok && i < names.count; i++)
        ok = export_name(&script, names.items[i]);
    ok = ok && (notebook ? print_notebook : print_script)(script.cells, &text, run->error) &&
         (!text.failed || error_memory(run->error)) && check_replaceable(path, run->error) &&
         file_replace(path, buf_str(&text), run->error);
    if (ok && run->weir->options.interactive)
        context_note(&run->context, "wrote %s", path);
    buf_release(&text);
    json_decref(script.waiting);
    return ok;
}
