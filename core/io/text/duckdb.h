/*
 * The duckdb program, which reads its SQL from standard input. That names the file as a descriptor
 * and each column by its number, so no path and no name is ever part of a statement.
 */
#pragma once

#include "base/os/process.h"

#define DUCKDB_SETTINGS "SET autoinstall_known_extensions = false; SET temp_directory = ''; "
#define DUCKDB_INPUT "'/dev/fd/3'"
#define DUCKDB_OUTPUT "TO '/dev/stdout' (USE_TMP_FILE false, FORMAT "

/* fd is what DUCKDB_INPUT names. */
struct command duckdb_command(int fd);
