/* Telling Jupyter where the kernel is, and giving JupyterLab its extension. */
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/paths.h"
#include "session/session.h"
#include "session/settings.h"

#include <jansson.h>
#include <stdlib.h>

struct installing {
    struct arena *arena;
    const char *share, *jupyter; /* the data folders of weir and of Jupyter */
    struct error *error;
};

/* Where Jupyter itself would put it. */
static bool choose_folder(struct installing *installing, const char *prefix)
{
    const char *const places[][2] = {
        { prefix, "/share/jupyter" },
        { from_environment("JUPYTER_DATA_DIR"), "" },
        { from_environment("XDG_DATA_HOME"), "/jupyter" },
        { from_environment("HOME"), "/.local/share/jupyter" },
    };

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!places[i][0])
            continue;
        installing->jupyter =
            arena_printf(installing->arena, "%s%s", places[i][0], places[i][1]).bytes;
        return installing->jupyter || error_memory(installing->error);
    }
    (void)error_failed(installing->error, "there is no HOME to install the kernel in");
    return error_hint(installing->error, "add --prefix DIR");
}

/* Give the shipped spec the whole path of the kernel, which Jupyter's PATH may lack. */
static bool name_program(const struct installing *installing, struct buf *text)
{
    struct str folder = program_folder(installing->arena);
    json_t *spec = json_loadb(text->bytes, text->len, 0, NULL);
    bool named = folder.bytes && !json_array_set_new(json_object_get(spec, "argv"), 0,
                                                     json_sprintf("%s/weir-kernel", folder.bytes));
    char *printed = named ? json_dumps(spec, JSON_INDENT(2)) : NULL;

    text->len = 0;
    buf_printf(text, "%s\n", printed ? printed : "");
    named = printed && !text->failed;
    free(printed);
    json_decref(spec);
    return named || error_failed(installing->error, "cannot put the kernel's path in kernel.json");
}

static bool install_file(const struct installing *installing, const char *ours, const char *theirs,
                         const char *name)
{
    const char *from =
        arena_printf(installing->arena, "%s/%s/%s", installing->share, ours, name).bytes;
    const char *to =
        arena_printf(installing->arena, "%s/%s/%s", installing->jupyter, theirs, name).bytes;
    struct error *err = installing->error;
    struct buf text = { 0 };
    bool ok = ((from && to) || error_memory(err)) &&
              (file_read(from, &text) || error_errno(err, "cannot read %s", from)) &&
              (strcmp(name, "kernel.json") || name_program(installing, &text)) &&
              file_replace(to, buf_str(&text), err);

    buf_release(&text);
    return ok;
}

static bool install_extension(const struct installing *installing)
{
    const char *folder = arena_printf(installing->arena, "%s/lab/static", installing->share).bytes;
    struct paths files = { 0 };

    if (!folder)
        return error_memory(installing->error);

    bool ok = paths_list(&files, installing->arena, NULL, folder, installing->error);

    for (size_t i = 0; ok && i < files.count; i++)
        ok = install_file(installing, "lab/static", "labextensions/weir/static",
                          strrchr(files.items[i], '/') + 1);
    return ok && install_file(installing, "lab", "labextensions/weir", "package.json");
}

const char *weir_install_kernel(struct weir *weir, const char *prefix, struct weir_error *error)
{
    /* The spec comes last, as it is what Jupyter looks for. */
    static const char *const files[] = { "logo-svg.svg", "logo-32x32.png", "logo-64x64.png",
                                         "kernel.json" };
    struct error err;
    struct installing installing = { &weir->answers, weir->settings.share, .error = &err };
    bool ok = choose_folder(&installing, prefix) && install_extension(&installing);

    for (size_t i = 0; ok && i < COUNT_OF(files); i++)
        ok = install_file(&installing, "kernel", "kernels/weir", files[i]);

    const char *folder =
        ok ? arena_printf(&weir->answers, "%s/kernels/weir/", installing.jupyter).bytes : NULL;

    if (ok && !folder)
        error_memory(&err);
    if (!folder)
        error_publish(&err, STR(""), error);
    return folder;
}
