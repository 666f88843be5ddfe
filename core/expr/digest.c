/* Hashes of a value's text, and the sizes of sketches. */
#include "expr/aggregate.h"
#include "expr/row.h"

#include <md5.h>
#include <xxhash.h>

static inline bool hash_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);

    *result = value_int((int64_t)(XXH3_64bits(text.bytes, text.len) >> 1));
    return true;
}

static inline bool md5_row(struct row *row, struct value *result)
{
    struct str text = row_str(row, 0);
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX context;

    if (!row_reserve(row, 2 * sizeof digest))
        return false;
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)text.bytes, text.len);
    MD5Final(digest, &context);

    char *to = row->next;

    for (size_t i = 0; i < sizeof digest; i++) {
        *to++ = "0123456789abcdef"[digest[i] >> 4];
        *to++ = "0123456789abcdef"[digest[i] & 15];
    }
    *result = row_written(row, to);
    return true;
}

ROW_FUNCTION(hash, ROW_TEXTS)
ROW_FUNCTION(md5, ROW_TEXTS)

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
        "A whole number made from the text. It is the high 63 bits of XXH3, so it is the same on "
        "any machine.",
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
