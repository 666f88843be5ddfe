/* Runs the inputs in the folder given, each named TARGET/…: the fuzzers' seeds, and their finds. */
#include "base/os/file.h"
#include "support/sandbox.h"
#include "targets.h"

#include <glob.h>
#include <libgen.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct sandbox sandbox;
    struct weir_error error;
    char pattern[PATH_MAX];
    glob_t inputs = { 0 };
    size_t passed = 0;

    snprintf(pattern, sizeof pattern, "%s/*/*", argc > 1 ? argv[1] : "");
    glob(pattern, 0, NULL, &inputs);
    sandbox_enter(&sandbox);

    struct weir *weir = weir_open(&(struct weir_options){ .chunk_bytes = 200 }, &error);

    for (size_t i = 0; weir && i < inputs.gl_pathc; i++) {
        struct buf input = { 0 };

        fprintf(stderr, "%s\n", inputs.gl_pathv[i]);
        passed += file_read(inputs.gl_pathv[i], &input) &&
                  fuzz_one(weir, basename(dirname(inputs.gl_pathv[i])), buf_str(&input));
        buf_release(&input);
    }

    size_t failed = inputs.gl_pathc - passed;

    weir_close(weir);
    sandbox_leave(&sandbox);
    globfree(&inputs);
    printf("%zu passed, %zu failed\n", passed, failed);
    return failed || !passed;
}
