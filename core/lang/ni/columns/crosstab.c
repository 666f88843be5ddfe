/*
 * ni's XP, a cross-tabulation: sums by a row key and a column key, each in order of first
 * appearance.
 *
 * Once the table of rows is full, each cell of a row that it lacks becomes a probe (see
 * deferred_rows.h). The result of a row's first probe is that whole row, so those rows follow the
 * table's in their order.
 */
#include "algo/hash/key_table.h"
#include "algo/pool.h"
#include "base/limits.h"
#include "batch/coerce.h"
#include "engine/deferred_rows.h"
#include "lang/ni/cells/scalar.h"
#include "lang/ops.h"

struct total {
    struct scalar sum;
    bool seen;
};

/* A term is what one line adds to its row. It is also the payload of a probe. */
struct term {
    struct scalar number;
    uint32_t column;
};

struct sums {
    struct key_table rows; /* whose payload is a blob of struct total */
    struct pool pool;
};

struct crosstab {
    struct key_table columns;
    struct sums sums;
    struct deferred_rows deferred;
};

/* A batch, from prepare. */
struct crosstab_lines {
    const struct key *rows, *columns;
    const struct scalar *numbers;
};

static struct blob *totals_of(const struct sums *sums, size_t row)
{
    return key_table_payload(&sums->rows, row);
}

static size_t sums_bytes(const struct sums *sums)
{
    return key_table_bytes(&sums->rows) + pool_bytes(&sums->pool);
}

static void sums_release(struct sums *sums)
{
    key_table_release(&sums->rows);
    pool_release(&sums->pool);
}

/* False where memory runs out. */
static bool add_term(struct sums *sums, uint32_t row, struct term term)
{
    struct blob *totals = totals_of(sums, row);
    size_t lacking = max_size((term.column + 1) * sizeof(struct total), totals->len) - totals->len;

    if (lacking) {
        void *fresh = blob_extend(totals, lacking, &sums->pool);

        if (!fresh)
            return false;
        memset(fresh, 0, lacking);
    }

    struct total *total = (struct total *)totals->bytes + term.column;

    *total = (struct total){ scalar_add(total->sum, term.number), true };
    return true;
}

static void print_row(const struct sums *sums, size_t row, struct buf *out)
{
    const struct blob *totals = totals_of(sums, row);
    const struct total *total = (const struct total *)totals->bytes;
    struct number_text room;

    buf_add_str(out, key_text(key_table_key(&sums->rows, row)));
    for (size_t left = totals->len / sizeof *total; left--; total++) {
        buf_add_byte(out, '\t');
        if (total->seen)
            buf_add_str(out, str_between(room.bytes, scalar_print(room.bytes, total->sum)));
    }
}

/* Pushing */

static bool crosstab_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct crosstab_lines *lines = step_local(step, worker->id);
    struct batch text = *batch; /* as values are taken as they print */
    const struct value *fields[3];

    batch_replace_text(&text, batch_text(batch));
    for (size_t f = 0; f < COUNT_OF(fields); f++) {
        fields[f] = text.text.bytes ? batch_column(&text, f) : NULL;
        if (!fields[f])
            return error_memory(&worker->error);
    }
    *lines =
        (struct crosstab_lines){ keys_of(batch->arena, &fields[0], 1, batch->count, KEYS_BY_BYTES),
                                 keys_of(batch->arena, &fields[1], 1, batch->count, KEYS_BY_BYTES),
                                 scalars_read(batch->arena, fields[2], batch->count) };
    return (lines->rows && lines->columns && lines->numbers) || error_memory(&worker->error);
}

static const struct term *find_terms(struct crosstab *state, const struct crosstab_lines *lines,
                                     const struct batch *batch, uint32_t *ids, struct error *err)
{
    struct term *terms = ARENA_ZEROS(batch->arena, struct term, batch->count);

    if (!terms || !ids || !key_table_add(&state->columns, lines->columns, batch->count, ids)) {
        error_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (ids[i] >= LIMIT_COLUMNS) {
            (void)error_failed(err, "past the limit of %d columns", LIMIT_COLUMNS);
            (void)error_blame_row(err, batch, i);
            return NULL;
        }
        terms[i].number = lines->numbers[i];
        terms[i].column = ids[i];
    }
    return terms;
}

/* Add the terms whose rows the table has. */
static bool add_terms(struct sums *sums, const uint32_t *ids, const struct term *terms,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] != KEY_ABSENT && !add_term(sums, ids[i], terms[i]))
            return false;
    return true;
}

static bool defer_rows(struct crosstab *state, struct worker *worker, struct batch *batch,
                       const struct key *keys, const struct term *terms)
{
    struct value *carried = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct probes absent;

    if (!carried ||
        !probes_for_absent(&absent, &state->sums.rows, keys, batch->count, batch->arena) ||
        !add_terms(&state->sums, absent.ids, terms, batch->count))
        return error_memory(&worker->error);
    for (size_t i = 0; i < absent.items.count; i++)
        carried[i] =
            value_cell((struct str){ (const char *)&terms[absent.probed[i]], sizeof *terms });
    absent.items.rows = carried;
    return !absent.items.count ||
           deferred_add(&state->deferred, worker, batch,
                        &(struct probes){ absent.items.count, absent.items });
}

static enum flow crosstab_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct crosstab *state = step->state;
    const struct crosstab_lines *lines = step_local(step, worker->id);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    const struct term *terms = find_terms(state, lines, batch, ids, &worker->error);

    if (!terms)
        return FLOW_FAILED;
    if (state->deferred.active) {
        if (!defer_rows(state, worker, batch, lines->rows, terms))
            return FLOW_FAILED;
    } else if (!key_table_add(&state->sums.rows, lines->rows, batch->count, ids) ||
               !add_terms(&state->sums, ids, terms, batch->count)) {
        return flow_if_memory(worker, false);
    }
    return flow_of(deferred_table_fits(&state->deferred, step->context, sums_bytes(&state->sums)) ||
                   state->deferred.active ||
                   deferred_open(&state->deferred, step, DEFERRED_PAYLOADS | DEFERRED_RESULTS_ONLY,
                                 &worker->error));
}

/* Finishing */

struct partition_sums {
    struct sums sums;
    size_t given; /* how many of their rows have been written as results */
    struct buf line;
};

static bool sum_block(void *arg, struct lookup_partition *partition)
{
    struct sums *sums = &((struct partition_sums *)arg)->sums;
    struct term term;

    if (!lookup_partition_add_keys(partition, &sums->rows))
        return false;
    for (size_t i = 0; i < partition->block.count; i++) {
        memcpy(&term, partition->block.rows[i].bytes, sizeof term);
        if (!add_term(sums, partition->ids[i], term))
            return error_memory(partition->error);
    }
    lookup_partition_check_size(partition, sums->rows.count, sums_bytes(sums));
    return true;
}

static bool resolve_block(void *arg, struct lookup_partition *partition)
{
    struct partition_sums *own = arg;
    bool ok = true;

    key_table_find(&own->sums.rows, partition->block.keys, partition->block.count, partition->ids);
    for (size_t i = 0; ok && i < partition->block.count; i++) {
        if (partition->ids[i] == own->given) {
            own->line.len = 0;
            print_row(&own->sums, own->given++, &own->line);
            ok = own->line.failed
                     ? error_memory(partition->error)
                     : results_add(partition->results, buf_str(&own->line), partition->error);
        }
        ok = ok && results_end(partition->results, partition->error);
    }
    return ok;
}

static bool resolve_partition(UNUSED void *step, struct lookup_partition *partition)
{
    struct partition_sums own = { .sums.rows.payload = sizeof(struct blob) };
    bool ok = lookup_partition_scan(partition, sum_block, &own) &&
              lookup_partition_scan(partition, resolve_block, &own);

    sums_release(&own.sums);
    buf_release(&own.line);
    return ok;
}

struct crosstab_source {
    struct source source;
    const struct step *step;
    struct buf text; /* that is to go out next */
    size_t row;      /* of the table, likewise */
};

static enum flow claim_table(struct source *source, struct worker *worker, struct batch *batch)
{
    struct crosstab_source *from = (struct crosstab_source *)source;
    const struct sums *sums = &((const struct crosstab *)from->step->state)->sums;

    if (from->row == sums->rows.count)
        return FLOW_DONE;
    do {
        print_row(sums, from->row++, &from->text);
        buf_add_byte(&from->text, '\n');
    } while (from->row < sums->rows.count && from->text.len < from->step->context->chunk_bytes &&
             !from->text.failed);

    struct str text = arena_str(batch->arena, buf_str(&from->text));

    from->text.len = 0;
    if (!text.bytes || from->text.failed)
        return flow_if_memory(worker, false);
    batch_set_text(batch, text);
    return FLOW_MORE;
}

static bool crosstab_finish(struct step *step, struct error *err)
{
    struct crosstab *state = step->state;
    struct crosstab_source from = { { claim_table }, step };

    for (size_t column = 0; column < state->columns.count; column++) {
        buf_add_byte(&from.text, '\t');
        buf_add_str(&from.text, key_text(key_table_key(&state->columns, column)));
    }
    buf_add_byte(&from.text, '\n');

    bool ok = step_drive(step, &from.source, err);

    buf_release(&from.text);
    sums_release(&state->sums);
    return ok && step_resolve_deferred(step, &state->deferred, resolve_partition, err) &&
           step_drive_deferred(step, &state->deferred, COLLECT_MATCHED, NULL, err);
}

static bool crosstab_open(struct step *step, UNUSED struct error *err)
{
    ((struct crosstab *)step->state)->sums.rows.payload = sizeof(struct blob);
    return true;
}

static void crosstab_close(struct step *step)
{
    struct crosstab *state = step->state;

    sums_release(&state->sums);
    key_table_release(&state->columns);
    deferred_close(&state->deferred, step->context);
}

static const struct node_type crosstab_node = {
    .name = "sum by row and column",
    .state_size = sizeof(struct crosstab),
    .local_size = sizeof(struct crosstab_lines),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .open = crosstab_open,
    .prepare = crosstab_prepare,
    .push = crosstab_push,
    .finish = crosstab_finish,
    .close = crosstab_close,
};

static bool crosstab_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_node(binder, (struct node){ &crosstab_node, .schema = SCHEMA_LINES });
}

const struct op ops_crosstab[] = {
    {
        .name = "XP",
        .synopsis = "XP",
        .help = "Cross-tabulate: sum column C by columns A and B. The output has a row for each A "
                "and a column for each B, in order of first appearance.",
        .examples = { { "i[a x 1] i[a y 2] i[a x 3] XP", "\tx\ty\na\t4\t2\n" } },
        .bind = crosstab_bind,
    },
    { 0 },
};
