/* Suggestions offer the known word that is nearest to a mistyped one. */
#pragma once

#include "base/error.h"

struct suggestion {
    struct str typed;
    size_t distance;
    char best[128]; /* empty until something near enough is considered */
};

struct suggestion suggestion_for(struct str typed);
void suggestion_consider(struct suggestion *suggestion, struct str candidate);

/* Consider the entries of the folder that the typed path is in. */
void suggestion_consider_files(struct suggestion *suggestion);

/* The same for what is surely a path: also its name with an extension, or in this folder. */
void suggestion_consider_paths(struct suggestion *suggestion);

/* Put the best candidate, if there is one, in the error's hint. Returns false. */
bool suggestion_offer(const struct suggestion *suggestion, struct error *err);
