#include "base/regex/regex.h"

#include "base/limits.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

enum { STACK_FIRST = 32 << 10, STACK_MOST = 64 << 20 };

struct regex {
    pcre2_code *code;
    bool native;
    uint32_t groups;
    struct regex_literals literals;
    size_t required_len;
    char required[LITERAL_LEN_MAX];
};

struct regex_matcher {
    pcre2_match_data *data;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    const char *subject;
    uint32_t capacity;
};

/*
 * A pattern can turn on UTF-8 itself, and JIT code assumes valid UTF-8 unless it is told otherwise.
 */
static pcre2_code *compile(struct str pattern, uint32_t options, int *failure)
{
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.len, options, failure, &offset, NULL);

    if (!code || pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &options) ||
        !(options & PCRE2_UTF) || options & PCRE2_MATCH_INVALID_UTF)
        return code;
    pcre2_code_free(code);
    return compile(pattern, PCRE2_MATCH_INVALID_UTF, failure);
}

/* pcre2_jit_compile also succeeds if the pattern forbids JIT, so the code's size is checked. */
static bool make_native(pcre2_code *code, uint32_t mode)
{
    size_t size = 0;

    return !pcre2_jit_compile(code, mode) && !pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size) &&
           size;
}

struct regex *regex_compile(struct str pattern, enum regex_text text, struct span at,
                            struct error *err)
{
    uint32_t options = text == REGEX_UTF8 ? PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF : 0;
    struct regex *regex = calloc(1, sizeof *regex);
    PCRE2_UCHAR reason[256];
    int failure = PCRE2_ERROR_HEAP_FAILED;

    if (regex)
        regex->code = compile(pattern, options, &failure);
    if (!regex || !regex->code) {
        free(regex);
        pcre2_get_error_message(failure, reason, sizeof reason);
        (void)(failure == PCRE2_ERROR_HEAP_FAILED
                   ? error_memory(err)
                   : error_spell(err, at, "bad regular expression: %s", (const char *)reason));
        return NULL;
    }
    regex->native = make_native(regex->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->groups);
    literals_of(&regex->literals, pattern, text == REGEX_UTF8);
    regex->required_len = literals_required(&regex->literals, regex->required);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (regex)
        pcre2_code_free(regex->code);
    free(regex);
}

size_t regex_groups(const struct regex *regex)
{
    return regex->groups;
}

/* An entry of PCRE2's table of names is a group's number, in two bytes, and then its name. */
static bool nth_name(const struct regex *regex, size_t nth, struct str *name, size_t *group)
{
    uint32_t count = 0, size = 0;
    PCRE2_SPTR table = NULL;

    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &table);
    if (nth >= count)
        return false;
    table += nth * size;
    *group = (size_t)table[0] << 8 | table[1];
    *name = str_of((const char *)table + 2);
    return true;
}

struct str regex_group_name(const struct regex *regex, size_t group)
{
    struct str name;

    for (size_t nth = 0, number; nth_name(regex, nth, &name, &number); nth++)
        if (number == group)
            return name;
    return STR("");
}

bool regex_find_group(const struct regex *regex, struct str name, size_t *group)
{
    struct str found;

    for (size_t nth = 0; nth_name(regex, nth, &found, group); nth++)
        if (str_equal(found, name))
            return true;
    return false;
}

struct str regex_required(const struct regex *regex)
{
    return (struct str){ regex->required, regex->required_len };
}

bool regex_is_literal(const struct regex *regex)
{
    return regex->literals.whole && regex->required_len &&
           regex->required_len == regex->literals.list[0].len;
}

const struct regex_literals *regex_literals(const struct regex *regex)
{
    return &regex->literals;
}

static struct regex_matcher *matcher_new(uint32_t capacity)
{
    struct regex_matcher *matcher = calloc(1, sizeof *matcher);

    if (!matcher)
        return NULL;
    matcher->capacity = capacity;
    matcher->data = pcre2_match_data_create(capacity, NULL);
    matcher->limits = pcre2_match_context_create(NULL);
    if (!matcher->data || !matcher->limits) {
        regex_matcher_free(matcher);
        return NULL;
    }
    /* Without a stack of its own, the code runs on a small one and reports if that is too small. */
    matcher->stack = pcre2_jit_stack_create(STACK_FIRST, STACK_MOST, NULL);
    pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
    pcre2_set_match_limit(matcher->limits, LIMIT_REGEX_STEPS);
    pcre2_set_heap_limit(matcher->limits, STACK_MOST >> 10); /* for the interpreter */
    return matcher;
}

static enum regex_result match_failed(int failure, struct error *err)
{
    PCRE2_UCHAR reason[256];

    pcre2_get_error_message(failure, reason, sizeof reason);
    if (failure == PCRE2_ERROR_MATCHLIMIT)
        (void)error_failed(err, "the regular expression passed the limit of %d steps for a match",
                           LIMIT_REGEX_STEPS);
    else
        (void)error_failed(err, "the regular expression failed: %s", (const char *)reason);
    return REGEX_FAILED;
}

static inline enum regex_result match(const struct regex *regex, struct regex_matcher **matcher,
                                      struct str subject, size_t from, uint32_t options,
                                      struct error *err)
{
    if (UNLIKELY(!*matcher || (*matcher)->capacity <= regex->groups)) {
        regex_matcher_free(*matcher);
        if (!(*matcher = matcher_new(regex->groups + 1))) {
            error_memory(err);
            return REGEX_FAILED;
        }
    }

    int result = (regex->native ? pcre2_jit_match
                                : pcre2_match)(regex->code, (PCRE2_SPTR)subject.bytes, subject.len,
                                               from, options, (*matcher)->data, (*matcher)->limits);

    (*matcher)->subject = subject.bytes;
    if (result == PCRE2_ERROR_NOMATCH)
        return REGEX_MISS;
    if (result == PCRE2_ERROR_PARTIAL)
        return REGEX_UNDECIDED;
    return result >= 0 ? REGEX_HIT : match_failed(result, err);
}

enum regex_result regex_match(const struct regex *regex, struct regex_matcher **matcher,
                              struct str subject, size_t from, struct error *err)
{
    return match(regex, matcher, subject, from, 0, err);
}

void regex_allow_more(struct regex *regex)
{
    regex->native = regex->native && make_native(regex->code, PCRE2_JIT_PARTIAL_HARD);
}

enum regex_result regex_match_so_far(const struct regex *regex, struct regex_matcher **matcher,
                                     struct str subject, size_t from, struct error *err)
{
    return match(regex, matcher, subject, from, PCRE2_PARTIAL_HARD, err);
}

struct str regex_group(const struct regex_matcher *matcher, size_t group)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(matcher->data) + 2 * group;

    if (ends[0] == PCRE2_UNSET)
        return (struct str){ 0 };
    return (struct str){ matcher->subject + ends[0], ends[1] - ends[0] };
}

void regex_matcher_free(struct regex_matcher *matcher)
{
    if (!matcher)
        return;
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->limits);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}
