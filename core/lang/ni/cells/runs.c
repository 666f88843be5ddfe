/* Cell operators that sum up the column after a key, for each run of rows. */
#include "algo/sort/sorter.h"
#include "base/limits.h"
#include "lang/ni/cells/cells.h"
#include "lang/ni/columns/walk.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>

enum { KEYS_AT_ONCE = 2048 };

static struct scalar number_of_row(const struct walk *walk)
{
    return scalar_read(value_cell(walk_field(walk, 0)));
}

static void add_number(struct walk *walk, struct scalar n, char end)
{
    struct number_text room;

    walk_add(walk, str_between(room.bytes, scalar_print(room.bytes, n)), end);
}

static bool sum_row(struct walk *walk)
{
    struct cell_memory *run = walk->state;

    if (walk->starts_run)
        *run = (struct cell_memory){ 0 };
    run->number = scalar_add(run->number, number_of_row(walk));
    run->count++;
    return true;
}

static bool sum_end(struct walk *walk)
{
    walk_add_key(walk);
    add_number(walk, ((struct cell_memory *)walk->state)->number, '\n');
    return true;
}

static bool average_end(struct walk *walk)
{
    const struct cell_memory *run = walk->state;

    walk_add_key(walk);
    add_number(walk, scalar_combine(run->number, '/', scalar_int((int64_t)run->count)), '\n');
    return true;
}

/* A run's numbers are held as keys that sort by their bytes. If there are too many, they spill. */
struct quantiles {
    struct buf keys; /* of uint64_t */
    struct sorter *sorter;
    uint64_t count;

    /* At the end of the run. */
    struct walk *walk;
    uint64_t seen, given;
    double last;
};

/* NaN comes last. */
static uint64_t key_of_real(double real)
{
    uint64_t bits = isnan(real) ? INT64_MAX : load_u64(&real);

    return htobe64(bits >> 63 ? ~bits : bits | 1ULL << 63);
}

static double real_of_key(const char *key)
{
    uint64_t bits = be64toh(load_u64(key));
    double real;

    bits = bits >> 63 ? bits & INT64_MAX : ~bits;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

static bool sort_keys_so_far(struct quantiles *run, struct walk *walk)
{
    struct value keys[KEYS_AT_ONCE];
    struct keyed_rows rows = { .rows = keys, .count = run->keys.len / sizeof(uint64_t) };

    if (!run->sorter)
        run->sorter =
            sorter_open(walk->context, (struct sorter_options){ .ties_by_row = true }, walk->error);
    if (!run->sorter)
        return false;
    for (size_t i = 0; i < rows.count; i++)
        keys[i] =
            value_cell((struct str){ run->keys.bytes + i * sizeof(uint64_t), sizeof(uint64_t) });
    run->keys.len = 0;
    return sorter_add(run->sorter, 0, &rows, walk->error);
}

static bool quantiles_row(struct walk *walk)
{
    struct quantiles *run = walk->state;

    buf_add(&run->keys, &(uint64_t){ key_of_real(scalar_real(number_of_row(walk))) },
            sizeof(uint64_t));
    run->count++;
    if (run->keys.failed)
        return error_memory(walk->error);
    return run->keys.len < KEYS_AT_ONCE * sizeof(uint64_t) || sort_keys_so_far(run, walk);
}

/* Take the next number in order, and give the quantiles that lie between the last and this. */
static void see_number(struct quantiles *run, double number)
{
    uint64_t parts = ((const struct cell_params *)run->walk->params)->count;

    for (; run->given <= parts; run->given++) {
        double place = (double)run->given / (double)parts * (double)(run->count - 1);

        if (place > (double)run->seen)
            break;

        double share = place - floor(place);
        double quantile = share ? run->last * (1 - share) + number * share : number;

        add_number(run->walk, (struct scalar){ .real = quantile, .kind = SCALAR_REAL }, '\t');
    }
    run->last = number;
    run->seen++;
}

static bool see_sorted(void *run, const struct keyed_rows *rows, UNUSED struct arena *arena,
                       UNUSED struct error *err)
{
    for (size_t i = 0; i < rows->count; i++)
        see_number(run, real_of_key(rows->rows[i].bytes));
    return true;
}

static bool quantiles_end(struct walk *walk)
{
    struct quantiles *run = walk->state;

    run->walk = walk;
    walk_add_key(walk);
    if (run->sorter &&
        !(sort_keys_so_far(run, walk) && sorter_visit(run->sorter, see_sorted, run, walk->error)))
        return false;
    qsort(run->keys.bytes, run->keys.len / sizeof(uint64_t), sizeof(uint64_t), by_bytes);
    for (size_t at = 0; at < run->keys.len; at += sizeof(uint64_t))
        see_number(run, real_of_key(run->keys.bytes + at));
    walk_end_line(walk);
    sorter_close(run->sorter);
    run->keys.len = 0;
    *run = (struct quantiles){ run->keys };
    return true;
}

static void quantiles_release(void *state)
{
    struct quantiles *run = state;

    buf_release(&run->keys);
    sorter_close(run->sorter);
}

static bool key_parse(struct parser *parser, struct cell_params *params)
{
    return params->columns.count == 1 ||
           error_spell(parser->error, parser->word.at, "name just the last column of the key");
}

static bool quantiles_parse(struct parser *parser, struct cell_params *params)
{
    return key_parse(parser, params) && parse_positive_count(parser, &params->count) &&
           (params->count < LIMIT_COLUMNS ||
            error_spell(parser->error, parser->word.at, "past the limit of %d columns",
                        LIMIT_COLUMNS));
}

/* A table keeps the names of its key's columns, and of the column that is summarised. */
static bool bind_summary(struct binder *binder, const struct cell_params *params,
                         const struct walker *walker)
{
    struct schema output = *binder_schema(binder);
    size_t key_width = params->columns.highest + 1;

    if (!output.names || output.width <= key_width)
        output = SCHEMA_LINES;
    output.width = key_width + 1;
    return bind_walk(binder, walker, key_width, params, output);
}

static bool sums_bind(struct binder *binder, const struct cell_params *params)
{
    static const struct walker sums = { "sums", sizeof(struct cell_memory), sum_row, sum_end };

    return bind_summary(binder, params, &sums);
}

static bool averages_bind(struct binder *binder, const struct cell_params *params)
{
    static const struct walker averages = { "averages", sizeof(struct cell_memory), sum_row,
                                            average_end };

    return bind_summary(binder, params, &averages);
}

static bool quantiles_bind(struct binder *binder, const struct cell_params *params)
{
    static const struct walker quantiles = { "quantiles", sizeof(struct quantiles), quantiles_row,
                                             quantiles_end, quantiles_release };

    return bind_walk(binder, &quantiles, params->columns.highest + 1, params, SCHEMA_LINES);
}

const struct op ops_cell_runs[] = {
    {
        .name = ",sg",
        .synopsis = ",sgCOLUMN",
        .help = "Sum a column for each run of rows. The rows of a run are equal up to COLUMN, and "
                "the next column is summed.",
        .examples = { { "i[a 1] i[a 2] i[b 5] ,sgA", "a\t3\nb\t5\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = key_parse, .bind = sums_bind),
    },
    {
        .name = ",ag",
        .synopsis = ",agCOLUMN",
        .help = "Average a column for each run of rows. The rows of a run are equal up to COLUMN, "
                "and the next column is averaged.",
        .examples = { { "i[a 1] i[a 2] i[b 5] ,agA", "a\t1.5\nb\t5\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = key_parse, .bind = averages_bind),
    },
    {
        .name = ",qg",
        .synopsis = ",qgCOLUMN N",
        .help = "The quantiles of a column for each run of rows. The rows of a run are equal up to "
                "COLUMN. The output is the N + 1 numbers that divide the next column into N parts.",
        .examples = { { "i[a 1] i[a 9] ,qgA4", "a\t1\t3\t5\t7\t9\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = quantiles_parse, .bind = quantiles_bind),
    },
    { 0 },
};
