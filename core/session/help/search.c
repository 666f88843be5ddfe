/* Searching the help for words that name no entry. */
#include "expr/foreign.h"
#include "session/help/entries.h"

#include <strings.h>

/* What a word is worth, by where it is found. */
enum { IN_DETAILS = 1, IN_SUMMARY = 2, IN_HINT = 6, IN_NAME = 8 };

enum { SHORTEST_STEM = 4 };

bool help_next_word(struct str *query, struct str *word)
{
    *query = str_trim(*query);

    const char *space = query->len ? memchr(query->bytes, ' ', query->len) : NULL;

    *word = space ? str_between(query->bytes, space) : *query;
    *query = str_after(*query, word->len);
    return word->len;
}

/* In any letter case. A long word also meets those that start with it, and its singular. */
static bool has_word(struct str text, struct str word)
{
    bool stem = word.len >= SHORTEST_STEM;

    word.len -= word.len > SHORTEST_STEM && str_ends_with(word, STR("s"));
    for (size_t at = 0; at + word.len <= text.len; at++) {
        size_t end = at + word.len;

        if (!(at && is_letter(text.bytes[at - 1])) &&
            (stem || end == text.len || !is_letter(text.bytes[end])) &&
            !strncasecmp(text.bytes + at, word.bytes, word.len))
            return true;
    }
    return false;
}

/* Whether a hint calls this function, or has this verb as a word. */
static bool hint_uses(const char *hint, const struct entry *entry)
{
    size_t len = strlen(entry->name);

    for (const char *at = hint; (at = strstr(at, entry->name)); at++)
        if ((at == hint || strchr(" (", at[-1])) && entry->kind <= ENTRY_WINDOW &&
            (entry->kind == ENTRY_VERB ? !at[len] || strchr(" ,", at[len]) : at[len] == '('))
            return true;
    return false;
}

static bool options_have(const struct op *op, struct str word)
{
    for (size_t i = 0; op && i < VERB_OPTIONS_MAX && op->options[i].name; i++)
        if (has_word(str_of(op->options[i].name), word) ||
            (op->options[i].help && has_word(str_of(op->options[i].help), word)))
            return true;
    return false;
}

static unsigned word_score(const struct entry *entry, struct str word)
{
    const char *hint = foreign_hint(FOREIGN_TOPIC, word);

    if (entry->kind != ENTRY_OPERATOR && entry->kind != ENTRY_SIGN &&
        has_word(str_of(entry->name), word))
        return IN_NAME;
    if (hint && hint_uses(hint, entry))
        return IN_HINT;
    if (has_word(help_summary(entry->help), word))
        return IN_SUMMARY;
    return has_word(str_of(entry->help), word) || options_have(entry->op, word) ? IN_DETAILS : 0;
}

static unsigned score(const struct entry *entry, struct str query)
{
    unsigned total = 0, found = 0;

    for (struct str word; help_next_word(&query, &word);) {
        unsigned worth = str_in_list(word, "a an the of to in how") ? 0 : word_score(entry, word);

        total += worth;
        found += worth > 0;
    }
    return total * found;
}

static void consider(struct findings *findings, const struct entry *entry, struct str query)
{
    struct finding finding = { *entry, score(entry, query) };
    size_t at = findings->count;

    while (at && findings->items[at - 1].score < finding.score)
        at--;
    if (!finding.score || at == FINDINGS_MAX)
        return;
    findings->count = min_size(findings->count + 1, FINDINGS_MAX);
    memmove(&findings->items[at + 1], &findings->items[at],
            (findings->count - 1 - at) * sizeof finding);
    findings->items[at] = finding;
}

struct findings help_search(struct str query)
{
    struct findings findings = { 0 };

    for (struct entry_walk walk = { 0 }; entry_next(&walk);)
        consider(&findings, &walk.entry, query);

    /* Beside a good match, a passing mention is noise. */
    while (findings.count && 4 * findings.items[findings.count - 1].score < findings.items[0].score)
        findings.count--;
    return findings;
}
