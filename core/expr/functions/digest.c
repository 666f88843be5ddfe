/* Hashes of a value's text, and the sizes of sketches. */
#include "algo/hash/md5.h"
#include "expr/aggregates/aggregate.h"
#include "expr/row.h"

#include <xxhash.h>

static inline bool hash_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);

    *result = value_int((int64_t)(XXH3_64bits(text.bytes, text.len) >> 1));
    return true;
}

ROW_FUNCTION(hash, ROW_TEXTS)

static const struct value *md5_values(struct eval *eval, const struct expr *expr)
{
    struct row row = { .eval = eval, .expr = expr };
    struct batch *batch = eval->batch;

    if (!row_start(&row, ROW_TEXTS))
        return NULL;

    struct value *digests = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!digests || !md5_each_as_hex(batch->arena, row.columns[0], batch->count, digests)) {
        error_memory(eval->error);
        return NULL;
    }
    for (size_t i = 0; i < batch->count; i++)
        digests[i] = value_is_nil(row.columns[0][i])
                         ? value_nil()
                         : value_of_text(VALUE_STRING, value_str(digests[i]));
    return digests;
}

static const struct value *hll_count_values(struct eval *eval, const struct expr *expr)
{
    struct row row = { .eval = eval, .expr = expr };

    return row_start(&row, 0)
               ? sketches_count(row.columns, expr->arg_count, eval->batch, eval->error)
               : NULL;
}

const struct function digest_functions[] = {
    { { "hash",
        "hash(x)",
        "An integer hash of the text. It is the high 63 bits of XXH3, and is the same on every "
        "machine.",
        { { "n1000 | where hash(A) % 10 == 0 | count", "101\n" } },
        1,
        1 },
      .values = hash_values },
    { { "md5",
        "md5(x)",
        "The MD5 digest of the text, in hex.",
        { { "i[abc] | select md5(A)", "900150983cd24fb0d6963f7d28e17f72\n" } },
        1,
        1 },
      .values = md5_values,
      .gives_text = true },
    { { "hll_count",
        "hll_count(sketch, …)",
        "The estimated size of the union of sketches.",
        { { "n9 | reduce a = hll(A), b = hll(A + 1) | select n = hll_count(a, b)", "n\n10\n" } },
        1,
        ARGUMENTS_ANY },
      .values = hll_count_values },
    { .signature.name = NULL },
};
