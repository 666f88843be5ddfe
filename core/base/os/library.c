#include "base/os/library.h"

#include <dlfcn.h>

bool library_load(const struct library *library, void *table, struct error *err)
{
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    bool found = handle != NULL;

    for (size_t i = 0; found && library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);

        memcpy((char *)table + i * sizeof function, &function, sizeof function);
        found = function != NULL;
    }
    if (found)
        return true;
    (void)error_failed(err, "cannot load %s", dlerror());
    return error_hint(err, "install the package %s", library->package);
}
