/* How archivers are run. Each finds its file open, so no path is taken for an option or a host. */
#pragma once

#define ARCHIVE "/dev/fd/3"
#define UNZIP_LIST "unzip", "-Z1", ARCHIVE
#define UNZIP_EXTRACT                                                                              \
    "unzip", "-p", "-P", "", ARCHIVE /* so it never asks the terminal for a password */

/* Names are spelled alike in every locale, and the user's usual options do not apply. */
extern const char *const archiver_environment[];
