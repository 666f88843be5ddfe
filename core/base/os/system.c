#include "base/os/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

bool is_on_path(const char *program)
{
    char file[PATH_MAX];

    for (const char *folder = getenv("PATH"); folder && *folder; folder += strspn(folder, ":")) {
        int len = (int)strcspn(folder, ":");

        if (snprintf(file, sizeof file, "%.*s/%s", len, folder, program) < PATH_MAX &&
            !access(file, X_OK))
            return true;
        folder += len;
    }
    return false;
}

bool random_fill(void *bytes, size_t len, struct error *err)
{
    return !getentropy(bytes, len) || error_errno(err, "cannot get random bytes");
}
