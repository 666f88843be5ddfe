/* Regular expressions: PCRE2, compiled to machine code. */
#pragma once

#include "base/error.h"
#include "base/regex/literals.h"

struct regex;         /* immutable, and shared by workers */
struct regex_matcher; /* one worker's */

enum regex_text { REGEX_BYTES, REGEX_UTF8 }; /* in UTF-8, invalid bytes match nothing */
enum regex_result { REGEX_FAILED = -1, REGEX_MISS, REGEX_HIT, REGEX_UNDECIDED };

struct regex *regex_compile(struct str pattern, enum regex_text text, struct span at,
                            struct error *err);
void regex_free(struct regex *regex);
size_t regex_groups(const struct regex *regex);
struct str regex_group_name(const struct regex *regex, size_t group); /* empty if it has none */
bool regex_find_group(const struct regex *regex, struct str name, size_t *group);
const struct regex_literals *regex_literals(const struct regex *regex);

/* Text that every match contains; empty if none is known. */
struct str regex_required(const struct regex *regex);

/* Whether containing that text is all that the pattern asks. */
bool regex_is_literal(const struct regex *regex);

/* Search subject from an offset. *matcher starts as NULL, and is made on first use. */
enum regex_result regex_match(const struct regex *regex, struct regex_matcher **matcher,
                              struct str subject, size_t from, struct error *err);

/*
 * The same, in bytes that more will follow. Where those could change the answer it is undecided,
 * and group 0 starts where the search must resume. Call regex_allow_more before sharing the regex.
 */
void regex_allow_more(struct regex *regex);
enum regex_result regex_match_so_far(const struct regex *regex, struct regex_matcher **matcher,
                                     struct str subject, size_t from, struct error *err);

/* Part of the last hit; group 0 is all of it. NULL bytes where the group took no part. */
struct str regex_group(const struct regex_matcher *matcher, size_t group);
void regex_matcher_free(struct regex_matcher *matcher);
