/* The inside of expressions: their nodes, and the entries that say how each is evaluated. */
#pragma once

#include "expr/expr.h"
#include "format/json/json.h"

/* A condition holds where the low bit is set, which takes nil as false. */
enum truth { TRUTH_FALSE, TRUTH_TRUE, TRUTH_NIL };

struct function {
    struct signature signature;

    /* One of these gives the results, in the form that suits it. The others are made from it. */
    const struct value *(*values)(struct eval *eval, const struct expr *expr);
    struct vector (*numbers)(struct eval *eval, const struct expr *expr); /* no data on failure */
    const uint8_t *(*truths)(struct eval *eval, const struct expr *expr);
    bool (*column)(struct eval *eval, const struct expr *expr, struct column *column);

    /* A shorter way to one element of each list that it would give. May be NULL. */
    const struct value *(*element)(struct eval *eval, const struct expr *expr, int64_t index);

    /* Check or compile the arguments, as the call is parsed. May be NULL. */
    bool (*prepare)(struct expr_scope *scope, struct expr *expr, struct error *err);
    int variant;     /* for entries that share their functions */
    bool gives_text; /* which is compared as text, whatever it looks like */
};

struct expr {
    const struct function *function;
    const struct expr *const *args;
    size_t arg_count;
    struct str text, name; /* see expr_text and expr_name */
    struct str expanded; /* the text, where a word in it stands for something else; or NULL bytes */
    bool enclosed;       /* that text is one operand as it is */
    struct span at;
    unsigned depth;
    struct number number; /* of a literal that is one */
    union {
        size_t index; /* of a column, a lifted call or an earlier item */
        struct value constant;
        struct json_path path;
        const struct schema *schema; /* of the whole row */
        const void *prepared;
    };
};

/* The nodes that no name calls. */
extern const struct function constant_function, column_function, key_function, row_function,
    lifted_function, earlier_function, member_function, index_function, list_function, map_function,
    negate_function;

/* The named entries, a family to a file. Each array ends with an entry that has no name. */
extern const struct function arithmetic_operators[], comparison_operators[], membership_operators[],
    logic_operators[], pattern_operators[];
#define FUNCTIONS(name) extern const struct function name##_functions[];
#include "expr/functions/families.def"
#undef FUNCTIONS

const struct function *operator_find(struct str name);
const struct function *function_find(struct str name);

/* Let the records lack the key that a reference starts with. */
void scope_excuse_key(struct expr_scope *scope, const struct expr *reference);

/* Where a test has a literal beyond ASCII, make it refuse other text that is not UTF-8. */
bool expr_check_encoding(struct arena *arena, struct expr *call);

/* The text of a string literal; false for anything else. */
bool expr_is_string(const struct expr *expr, struct str *text);

/* For evaluation. Whatever gives NULL or false has set the error. */

const uint8_t *expr_truths(struct eval *eval, const struct expr *expr);
const uint8_t *truths_of_values(struct eval *eval, const struct expr *expr,
                                const struct value *values);
const struct value *expr_texts(struct eval *eval, const struct expr *expr); /* numbers printed */

/* Evaluation once for each entry of a dictionary: see by_codes.c. False or NULL is no failure. */
const uint8_t *truths_by_codes(const struct eval *eval, const struct expr *expr);
bool column_by_codes(const struct eval *eval, const struct expr *expr, struct column *column);

/* Room for an item of that size for each row. */
void *eval_column(struct eval *eval, size_t size);
#define EVAL_COLUMN(eval, type) ((type *)eval_column(eval, sizeof(type)))

/* Pass on a result that is NULL only where memory has run out. */
const void *eval_checked(struct eval *eval, const void *result);

/* Fail with `EXPR is VALUE, FAULT`. */
bool eval_reject(struct eval *eval, const struct expr *expr, size_t row, struct value value,
                 const char *fault);
bool eval_not_number(struct eval *eval, const struct expr *expr, size_t row, struct value value);

/* The evaluation of only some rows, so that the others cannot make it fail. */
struct branch {
    struct eval eval;
    struct batch batch;
    const uint32_t *rows;
};

bool branch_start(struct branch *branch, const struct eval *from, const uint32_t *rows,
                  size_t count);
/* After the branch has failed: make the error blame the row by its number in `from`. */
void branch_failed(const struct branch *branch);
