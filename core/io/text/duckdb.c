#include "io/text/duckdb.h"

/* The first line of its report says what is wrong. The rest is about SQL that no user wrote. */
static bool is_detail(UNUSED void *arg, struct str line)
{
    return !memmem(line.bytes, line.len, "Error: ", strlen("Error: "));
}

struct command duckdb_command(int fd)
{
    static const char *const argv[] = { "duckdb", "-init", "/dev/null", "-batch", "-bail", NULL };

    return (struct command){ argv, .package = "duckdb (from duckdb.org or conda-forge)",
                             .extra_fd = fd, .heard = is_detail };
}
