/* Cell operators that sum up the column after a key, for each run of rows. */
#include "base/limits.h"
#include "ops/cells.h"
#include "ops/walk.h"

#include <math.h>
#include <stdlib.h>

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

static bool quantiles_row(struct walk *walk)
{
    struct buf *numbers = walk->state;

    buf_add(numbers, &(double){ scalar_real(number_of_row(walk)) }, sizeof(double));
    return !numbers->failed || error_memory(walk->error);
}

static int by_size(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return isunordered(x, y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
}

static bool quantiles_end(struct walk *walk)
{
    struct buf *kept = walk->state;
    double *numbers = (double *)kept->bytes;
    size_t count = kept->len / sizeof *numbers;
    uint64_t parts = ((const struct cell_params *)walk->params)->count;

    qsort(numbers, count, sizeof *numbers, by_size);
    walk_add_key(walk);
    for (uint64_t i = 0; i <= parts; i++) {
        double place = (double)i / (double)parts * (double)(count - 1);
        double share = place - floor(place);
        const double *below = &numbers[(size_t)place];
        double quantile = share ? below[0] * (1 - share) + below[1] * share : below[0];

        add_number(walk, (struct scalar){ .real = quantile, .kind = SCALAR_REAL }, '\t');
    }
    walk_end_line(walk);
    kept->len = 0;
    return true;
}

static void quantiles_release(void *state)
{
    buf_release(state);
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

/* A table keeps the names of its key, and that of the column summed up. */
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
    static const struct walker quantiles = { "quantiles", sizeof(struct buf), quantiles_row,
                                             quantiles_end, quantiles_release };

    return bind_walk(binder, &quantiles, params->columns.highest + 1, params, SCHEMA_LINES);
}

const struct op ops_cell_runs[] = {
    {
        .name = ",sg",
        .synopsis = ",sgCOLUMN",
        .help = "Sum a column for each run of rows. A run agrees up to COLUMN, and the next column "
                "is summed.",
        .examples = { { "i[a 1] i[a 2] i[b 5] ,sgA", "a\t3\nb\t5\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = key_parse, .bind = sums_bind),
    },
    {
        .name = ",ag",
        .synopsis = ",agCOLUMN",
        .help = "Average a column for each run of rows. A run agrees up to COLUMN, and the next "
                "column is averaged.",
        .examples = { { "i[a 1] i[a 2] i[b 5] ,agA", "a\t1.5\nb\t5\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = key_parse, .bind = averages_bind),
    },
    {
        .name = ",qg",
        .synopsis = ",qgCOLUMN N",
        .help = "The quantiles of a column for each run of rows. A run agrees up to COLUMN, and N "
                "+ 1 numbers cut the next column into N parts.",
        .examples = { { "i[a 1] i[a 9] ,qgA4", "a\t1\t3\t5\t7\t9\n" } },
        CELL_OPERATOR(.needs_column = true, .parse = quantiles_parse, .bind = quantiles_bind),
    },
    { 0 },
};
