/* Telling Jupyter where the kernel is. */
#include "kernel.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* Where Jupyter itself would put it. */
static bool choose_folder(char *folder, size_t size, const char *prefix)
{
    const char *const places[][2] = {
        { prefix, "/share/jupyter" },
        { from_environment("JUPYTER_DATA_DIR"), "" },
        { from_environment("XDG_DATA_HOME"), "/jupyter" },
        { from_environment("HOME"), "/.local/share/jupyter" },
    };

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (places[i][0])
            return (size_t)snprintf(folder, size, "%s%s/kernels/weir/", places[i][0],
                                    places[i][1]) < size;
    errno = ENOENT;
    return false;
}

static bool make_folders(char *folder)
{
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';

        bool ok = !mkdir(folder, 0777) || errno == EEXIST;

        *slash = '/';
        if (!ok)
            return false;
    }
    return true;
}

static FILE *open_in(const char *folder, const char *middle, const char *name, const char *mode)
{
    char path[2 * PATH_MAX];

    snprintf(path, sizeof path, "%s%s%s", folder, middle, name);
    return fopen(path, mode);
}

static bool close_both(FILE *from, FILE *to, bool ok)
{
    if (from)
        fclose(from);
    return to && !fclose(to) && ok;
}

static bool copy_logo(const char *share, const char *folder, const char *name)
{
    FILE *from = open_in(share, "/kernel/", name, "re"),
         *to = from ? open_in(folder, "", name, "we") : NULL;
    char bytes[BUFSIZ];
    bool ok = to;

    for (size_t len; ok && (len = fread(bytes, 1, sizeof bytes, from));)
        ok = fwrite(bytes, 1, len, to) == len;
    return close_both(from, to, ok);
}

/* The spec that is shipped, with the whole path of this program. */
static bool write_spec(const char *share, const char *folder)
{
    char program[PATH_MAX];
    FILE *from = open_in(share, "/kernel/", "kernel.json", "re");
    json_t *spec = from ? json_loadf(from, 0, NULL) : NULL;
    FILE *to = spec ? open_in(folder, "", "kernel.json", "we") : NULL;
    bool ok = to && realpath("/proc/self/exe", program) &&
              !json_array_set_new(json_object_get(spec, "argv"), 0, json_string(program)) &&
              !json_dumpf(spec, to, JSON_INDENT(2));

    json_decref(spec);
    return close_both(from, to, ok);
}

int install_kernel(const char *share, const char *prefix)
{
    char folder[PATH_MAX] = "";

    if (choose_folder(folder, sizeof folder, prefix) && make_folders(folder) &&
        copy_logo(share, folder, "logo-svg.svg") && copy_logo(share, folder, "logo-32x32.png") &&
        copy_logo(share, folder, "logo-64x64.png") && write_spec(share, folder)) {
        printf("Installed the Jupyter kernel weir in %s\n", folder);
        return WEIR_OK;
    }
    fprintf(stderr, "weir: cannot install the kernel in %s: %s\n", folder, strerror(errno));
    return WEIR_FAILED;
}
