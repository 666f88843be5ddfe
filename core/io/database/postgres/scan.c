/* Reading PostgreSQL by a binary COPY. Workers take rows off it in turn, and decode side by side.
 */
#include "io/database/postgres/scan.h"

#include "engine/drive.h"
#include "io/database/postgres/connection.h"
#include "io/database/postgres/types.h"
#include "io/database/sql.h"

#include <endian.h>
#include <inttypes.h>

enum { HEADER_BYTES = 19, COUNT_BYTES = 2, LENGTH_BYTES = 4, MOST_BATCH_BYTES = 1 << 20 };

struct scanning {
    struct source source;
    struct step *step;
    const struct database_table *table;
    struct postgres postgres;
    struct buf rows;
    bool has_started, has_ended;
};

/* Each message is a row, but that the first starts with the header and the last is the trailer. */
static size_t keep_row(struct scanning *scanning, struct str message)
{
    size_t skipped = COUNT_BYTES + (scanning->has_started ? 0 : HEADER_BYTES);

    scanning->has_started = true;
    if (message.len <= skipped)
        return 0;
    buf_add_str(&scanning->rows, str_after(message, skipped));
    return 1;
}

/* The rows that have come pass on once the server has been slow for a while. */
static bool receive(struct scanning *scanning, size_t *count, struct error *err)
{
    struct postgres *postgres = &scanning->postgres;
    size_t room = rows_per_batch(scanning->step);
    uint64_t deadline = clock_now() + 100 * MILLISECOND;

    while (*count < room && scanning->rows.len < MOST_BATCH_BYTES) {
        char *message;
        int len = postgres->PQgetCopyData(postgres->link, &message, true);

        if (len > 0) {
            *count += keep_row(scanning, (struct str){ message, (size_t)len });
            postgres->PQfreemem(message);
        } else if (len < 0) {
            scanning->has_ended = true;
            return postgres_await(postgres, len == -1, err);
        } else if (clock_now() > deadline) {
            return true;
        } else if (!postgres_poll(postgres, err)) {
            return false;
        }
    }
    return true;
}

/* Leaves the rows in the batch as they were sent. */
static enum flow claim_rows(struct source *source, struct worker *worker, struct batch *batch)
{
    struct scanning *scanning = (struct scanning *)source;

    if (scanning->has_ended)
        return FLOW_DONE;
    scanning->rows.len = 0;
    if (!receive(scanning, &batch->count, &worker->error))
        return FLOW_FAILED;
    batch->text = arena_str(batch->arena, buf_str(&scanning->rows));
    return flow_if_memory(worker, batch->text.bytes && !scanning->rows.failed);
}

/* Take a field off the front of some rows. It has NULL bytes if it is NULL. */
static inline bool cut_field(struct str *rest, struct str *field)
{
    int32_t len = (int32_t)be32toh((uint32_t)load_u64(rest->bytes));

    *field = len < 0 ? (struct str){ 0 } : (struct str){ rest->bytes + LENGTH_BYTES, (size_t)len };
    if (rest->len < LENGTH_BYTES + field->len)
        return false;
    *rest = str_after(*rest, LENGTH_BYTES + field->len);
    return true;
}

static bool decode_row(const struct database_table *table, const struct fetched_rows *rows,
                       size_t row, struct str *rest, struct batch *batch)
{
    for (size_t i = 0; i < rows->width; i++) {
        const struct postgres_type *type = table->columns[i].type;
        struct str field;

        if (table->is_stored && !rows->columns[i])
            continue;
        if (!cut_field(rest, &field))
            return false;
        if (!rows->columns[i])
            continue;
        if (!field.bytes)
            rows->columns[i][row] = value_nil();
        else if (!type->decode(field, batch, &rows->columns[i][row]))
            return false;
    }
    return true;
}

static enum flow decode_rows(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct scanning *scanning = (struct scanning *)source;
    struct str rest = batch->text;
    size_t count = batch->count;
    struct fetched_rows rows;

    batch_clear(batch);
    if (!fetched_rows_start(&rows, &scanning->step->node->schema, count, batch->arena))
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < count; row++)
        if (!decode_row(scanning->table, &rows, row, &rest, batch))
            return flow_of(error_failed(&worker->error, "cannot decode a row from %s",
                                        scanning->table->shown));
    return flow_if_memory(worker, fetched_rows_finish(&rows, count, batch));
}

/*
 * A table's rows are to come as they are stored, whichever are asked for, so all plans but a plain
 * scan are ruled out unless the rows are sorted. The zone is for timestamps within JSON.
 */
static bool settle_order(struct postgres *postgres, bool is_lookup, struct error *err)
{
    static const char sql[] =
        "SELECT set_config('TimeZone', 'UTC', true), set_config('synchronize_seqscans', 'off', "
        "true),"
        " set_config('max_parallel_workers_per_gather', '0', true), set_config(name, $1, true)"
        " FROM unnest('{enable_indexscan, enable_indexonlyscan, enable_bitmapscan}'::text[]) AS "
        "name";

    return postgres_ask(postgres, sql, is_lookup ? "on" : "off", err);
}

static bool start_copy(struct scanning *scanning, const struct scan *scan, struct error *err)
{
    const struct database_table *table = scan->table;
    bool is_lookup = scan_is_lookup(scan);
    struct buf sql = { 0 };

    if (table->is_stored && !settle_order(&scanning->postgres, is_lookup, err))
        return false;
    buf_add_text(&sql, "COPY (");
    sql_add_select(&sql, table, &scanning->step->node->schema);
    sql_add_where(&sql, scan);
    if (is_lookup)
        buf_printf(&sql, " ORDER BY %s", table->row_id);
    if (table->is_stored && scan_most_rows(scan) < INT64_MAX)
        buf_printf(&sql, " LIMIT %" PRIu64, scan_most_rows(scan));
    buf_add_text(&sql, ") TO STDOUT (FORMAT binary)");

    bool ok = postgres_ask(&scanning->postgres, buf_text(&sql), NULL, err);

    buf_release(&sql);
    return ok;
}

bool postgres_drive(const struct scan *scan, struct step *step, struct error *err)
{
    const struct database_table *table = scan->table;
    struct scanning scanning = { { claim_rows, decode_rows, .external = true }, step, table };
    bool ok = postgres_open(&scanning.postgres, step->context, table->address, table->shown, false,
                            err) &&
              start_copy(&scanning, scan, err) && step_drive(step, &scanning.source, err);

    postgres_close(&scanning.postgres);
    buf_release(&scanning.rows);
    return ok;
}
