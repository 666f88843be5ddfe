/*
 * Expressions. They are parsed against a schema, are immutable from then on, and are evaluated a
 * column at a time. Verbs parse theirs through lang/verbs/exprs.h.
 */
#pragma once

#include "base/context.h"
#include "batch/coerce.h"
#include "batch/schema.h"

struct expr;

enum { SIGNATURE_EXAMPLES_MAX = 3, ARGUMENTS_ANY = 255 };

/* What the parser, help and completion know of a function, an operator or an aggregate. */
struct signature {
    const char *name;
    const char *synopsis; /* "substr(s, start, n)" */
    const char *help;     /* the first sentence stands alone as a hint */
    struct {
        const char *spell; /* a cell */
        const char *output;
    } examples[SIGNATURE_EXAMPLES_MAX];
    uint8_t least, most; /* arguments */
};

/* Each of these gives the nth of its kind, or NULL past the last. */

const struct signature *operator_signature(size_t nth);
const struct signature *function_signature(size_t nth);
const struct signature *window_signature(size_t nth); /* such as lag, rank and running */
const struct signature *aggregate_signature(size_t nth);

/* A key that some record must have, where there are records at all. */
struct expr_key {
    const struct expr *expr;   /* gives VALUE_MISSING where a record lacks it */
    const struct expr *user;   /* the whole reference that it is the start of */
    const struct expr *excuse; /* another key that will do, or NULL */
    bool optional;
    bool forbidden; /* instead no record may have it: see expr_reject_forbidden */
};

/* For notes that are given once, by whichever worker first has cause. */
struct scope_notes {
    struct context *context;
    atomic_bool told_of_times;
};

/* What the expressions over one stream share. Start with a schema, an arena and the rest zero. */
struct expr_scope {
    struct arena *arena;
    struct schema schema;
    struct expr_key *keys; /* each that they look up in records */
    size_t key_count;
    bool reads_fields;   /* of lines */
    struct schema found; /* the names that rows with none turned out to have, if a set has asked */
    int64_t now;         /* what now() gives, in microseconds since 1970 */
    bool reads_clock;
    unsigned dates; /* the order of day and month in the strings of records, if one was given */
    struct scope_notes *notes; /* may be NULL */
    struct regex **regexes;
    size_t regex_count;
};

void expr_scope_release(struct expr_scope *scope);

/* What a word stands for in the session: a let, a function if it is called, or neither. */
struct referent {
    bool is_value;
    struct value value;
    struct str function; /* see macro.h; padded, and ended by NUL */
};

/* What a parser cannot know by itself. */
struct expr_host {
    void *self;
    const struct simd *simd;
    bool (*look_up)(void *self, struct str word, bool called, struct referent *referent,
                    struct error *err);
    /* Read the rows for the keys of the maps that an expression gives; for NULL, for their own. */
    bool (*find_names)(void *self, const struct expr_scope *scope, const struct expr *map,
                       struct schema *names);
};

enum expr_syntax {
    EXPR_NAMES = 1,       /* name = expr */
    EXPR_ORDER = 2,       /* expr:desc and expr:asc */
    EXPR_LEFT_KEYS = 4,   /* l=r stands for l */
    EXPR_RIGHT_KEYS = 8,  /* l=r stands for r */
    EXPR_SINGLE = 16,     /* one expression, not a list */
    EXPR_AGGREGATES = 32, /* calls of aggregates are lifted out */
    EXPR_WINDOWS = 64,    /* and so are those of window functions */
    EXPR_COLUMNS = 128,   /* each must be a column or a key, and nothing computed */
    EXPR_SEQUENCE = 256,  /* each sees those before it by name: see eval.earlier and list.rest */
    EXPR_KEYS = 512,      /* each tells rows apart, so none may be a constant */
};

struct expr_item {
    const struct expr *expr;
    struct str name; /* as given, or else the default; padded */
    struct span at;
    bool named, descending;
    const struct column_set *set; /* that it comes from, or NULL */
};

/* A call that was lifted out of an expression. Its caller supplies its values: see eval.lifted. */
struct expr_call {
    const struct signature *signature; /* as aggregate_signature or window_signature gave it */
    const struct expr *const *args;
    size_t arg_count;
    struct span at;
    bool running;                    /* an aggregate inside running(…) or moving(…) */
    const struct expr *width, *time; /* the n and the t of moving; else NULL */
};

struct expr_list {
    /* Set before parsing. Lists over the same rows may share a scope, and so one eval. */
    struct expr_scope *scope;
    /*
     * If set, what stands outside the lifted calls is not about the scope's rows, but about a table
     * with these columns (the keys of `group`; none for `reduce`), and is evaluated over that.
     */
    const struct schema *outer;
    const struct expr_host *host; /* may be NULL */
    const struct expr_list *left; /* with EXPR_RIGHT_KEYS: the keys whose sets are to be matched */

    struct expr_item *items;
    size_t count;
    struct expr_call *calls;
    size_t call_count;
    /* Where a sequence stopped, at an item that must wait for the rows so far; 0 if it did not. */
    size_t rest;
};

/* Padded text that ends in NUL, and the offset in the spell of each of its bytes and of its end. */
struct expr_source {
    struct str text;
    const uint32_t *offsets;
};

bool expr_parse(struct expr_list *list, struct expr_source source, unsigned syntax,
                struct error *err);

/* Make each item of a list with no calls the argument of one. False where memory runs out. */
bool expr_list_lift(struct expr_list *list, const struct signature *signature);

/* Whether the text has a JSON pointer in it, such as /user/name. */
bool expr_has_pointer(struct str text);

/* Whether it is just: a column of a table, of lines or of records that have names; */
bool expr_is_column(const struct expr *expr, size_t *column);
/* a key at the top of records that have none; */
bool expr_is_key(const struct expr *expr, struct str *key);
/* a literal; */
bool expr_is_constant(const struct expr *expr, struct value *value);
/* or the lifted call of that number. */
bool expr_is_call(const struct expr *expr, size_t *call);

/* Whether it is compared as text, whatever its values look like. */
bool expr_gives_text(const struct expr *expr);

/* Whether it is `p and q`; those are then the parts. */
bool expr_is_conjunction(const struct expr *expr, const struct expr *parts[2]);

/* Set read[c] for each column c that it reads. False if it also reads rows whole. */
bool expr_mark_columns(const struct expr *expr, bool *read);

struct str expr_name(const struct expr *expr); /* of a column or a key; else NULL bytes */
struct str expr_text(const struct expr *expr); /* as typed, but with lets, functions and `it`
                                                  expanded; of a column, its name */
struct span expr_span(const struct expr *expr);

/* `_`: each row as one value, which for a table or a record is a map. NULL if memory runs out. */
const struct expr *expr_whole_row(struct expr_scope *scope);

/* One worker's evaluation over one batch. Set the first fields; it needs no release. */
struct eval {
    const struct expr_scope *scope; /* NULL over the `outer` table */
    struct batch *batch;
    struct error *error;
    const struct value *const *lifted; /* a column for each of the list's calls */
    const struct column *earlier;      /* a column for each item so far, in a sequence */

    const uint32_t *selection; /* within a branch: the rows of those columns that it is taken for */
};

/*
 * These give batch->count entries in the batch's arena; or NULL, with the error set. Where a row
 * is to blame the error says which, but an earlier row may yet fail: see node_type.is_stateless.
 */

const struct value *expr_values(struct eval *eval, const struct expr *expr);
const struct number *expr_numbers(struct eval *eval, const struct expr *expr); /* nil is NONE */
/* The same numbers as a vector: a column's own if its reader has one, and else mixed ones. */
bool expr_number_vector(struct eval *eval, const struct expr *expr, struct vector *vector);

/*
 * As expr_handle, and also a vector of one of those types: as batch_key_vector gives, or of the
 * numbers that the expression computes. Otherwise its type is 0, and the handle has values.
 */
bool expr_key_handle(struct eval *eval, const struct expr *expr, unsigned types,
                     struct column *handle, struct vector *vector);

/* A vector of one of those types, if it has one. Otherwise that has no type, and there are values.
 */
bool expr_read(struct eval *eval, const struct expr *expr, unsigned types, struct vector *vector,
               const struct value **values);

/* As batch_vector, where the expression is a plain column. False is no failure. */
bool expr_vector(struct eval *eval, const struct expr *expr, unsigned types, struct vector *vector);

/* The rows for which a condition is true, in order. */
const uint32_t *expr_filter(struct eval *eval, const struct expr *expr, size_t *count);

/* As expr_values, but the column stays unread where it can. */
bool expr_handle(struct eval *eval, const struct expr *expr, struct column *handle);

/*
 * Where a cell spells a JSON list or map, as one does after a trip through CSV, make it one.
 * NULL where memory runs out.
 */
const struct value *values_parse_nested(const struct batch *batch, const struct value *values);

/* Fail at a string or a let that turns out to spell the name of a key. */
bool expr_reject_forbidden(const struct expr_key *key, struct error *err);

/* Whether a word is taken: by a keyword or, if it is to be called, by a function. */
bool expr_is_reserved(struct str word, bool called);
