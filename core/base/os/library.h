/*
 * A library that few spells need is loaded on first use, so that start-up does not pay for it.
 * Its user lists the functions once, and calls them through a table that has their own types:
 *
 *   #define FUNCTIONS(X) X(sqlite3_open_v2) X(sqlite3_close)
 *   struct sqlite { FUNCTIONS(LIBRARY_POINTER) };
 *   static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
 */
#pragma once

#include "base/error.h"

#define LIBRARY_POINTER(function) __typeof__(function) *(function);
#define LIBRARY_NAME(function) #function,

struct library {
    const char *file;         /* with the version of its interface: "libsqlite3.so.0" */
    const char *package;      /* Debian's, for the hint */
    const char *const *names; /* in the order of the table, and ending in NULL */
};

/* Fill a table of functions. The library stays loaded, so a second call is cheap. */
bool library_load(const struct library *library, void *table, struct error *err);
