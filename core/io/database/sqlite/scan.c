/*
 * Reading SQLite. A large table is cut into ranges of rowids, which the workers read side by side,
 * each on a connection of its own. All else is one statement, from which they fetch in turn.
 */
#include "io/database/sqlite/scan.h"

#include "engine/drive.h"
#include "io/database/sql.h"
#include "io/database/sqlite/connection.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_BATCH_BYTES = 4 << 20 };

struct scanning {
    struct source source;
    struct step *step;
    const struct database_table *table;
    struct sqlite *connections; /* one for each worker; the first leads */
    int64_t first_id, last_id;
    uint64_t wanted; /* rows still to fetch from one statement */
};

/* Rows */

static inline bool read_value(const struct sqlite *sqlite, int field, struct arena *arena,
                              struct value *value)
{
    sqlite3_value *stored = sqlite->sqlite3_column_value(sqlite->statement, field);
    int type = sqlite->sqlite3_value_type(stored);

    if (type == SQLITE_INTEGER) {
        *value = value_int(sqlite->sqlite3_value_int64(stored));
    } else if (type == SQLITE_FLOAT) {
        *value = value_real(sqlite->sqlite3_value_double(stored));
    } else if (type == SQLITE_NULL) {
        *value = value_nil();
    } else {
        const void *bytes = type == SQLITE_TEXT ? sqlite->sqlite3_value_text(stored)
                                                : sqlite->sqlite3_value_blob(stored);
        size_t len = (size_t)sqlite->sqlite3_value_bytes(stored);

        if (!bytes && len)
            return false;
        *value =
            value_of_text(VALUE_STRING, arena_str(arena, (struct str){ len ? bytes : "", len }));
        return value->bytes;
    }
    return true;
}

/* A preview that runs out of time keeps the rows that it has. */
static bool check_end(struct sqlite *sqlite, int status, struct error *err)
{
    if (status == SQLITE_INTERRUPT && context_check(sqlite->context, err))
        sqlite->context->partial = true;
    else if (status != SQLITE_DONE)
        return sqlite_failed(sqlite, err);
    return true;
}

/* Fill a batch with up to `room` rows. Gives FLOW_DONE with the last ones. */
static enum flow fetch(const struct scanning *scanning, struct sqlite *sqlite, size_t room,
                       struct batch *batch, struct error *err)
{
    const struct schema *schema = &scanning->step->node->schema;
    bool has_all = !scanning->table->is_stored;
    struct fetched_rows rows;
    size_t count = 0, bytes = 0;
    int status = SQLITE_ROW;

    if (!fetched_rows_start(&rows, schema, room, batch->arena))
        return flow_of(error_memory(err));
    for (; count < room && bytes < MOST_BATCH_BYTES; count++) {
        status = sqlite->sqlite3_step(sqlite->statement);
        if (status != SQLITE_ROW)
            break;
        for (size_t i = 0, field = 0; i < rows.width; field += has_all || rows.columns[i], i++) {
            if (!rows.columns[i])
                continue;
            if (!read_value(sqlite, (int)field, batch->arena, &rows.columns[i][count]))
                return flow_of(error_memory(err));
            bytes += rows.columns[i][count].len;
        }
    }
    if (status != SQLITE_ROW && !check_end(sqlite, status, err))
        return FLOW_FAILED;
    if (!fetched_rows_finish(&rows, count, batch))
        return flow_of(error_memory(err));
    return status == SQLITE_ROW ? FLOW_MORE : FLOW_DONE;
}

static enum flow claim_rows(struct source *source, struct worker *worker, struct batch *batch)
{
    struct scanning *scanning = (struct scanning *)source;
    /* Batches start small, as the first rows of a slow query may be all that is wanted. */
    size_t room = min_size(rows_per_batch(scanning->step), 64 << min_size(worker->chunk, 8));

    if (!scanning->wanted)
        return FLOW_DONE;

    enum flow flow = fetch(scanning, scanning->connections, min_size(room, scanning->wanted), batch,
                           &worker->error);

    scanning->wanted = flow == FLOW_MORE ? scanning->wanted - batch->count : 0;
    return flow_of(flow != FLOW_FAILED);
}

static __int128 range_start(const struct scanning *scanning, uint64_t range)
{
    __int128 span = (__int128)scanning->last_id - scanning->first_id + 1;

    return scanning->first_id + span * range / scanning->source.chunks;
}

/* Rowids may be spread unevenly, so one range can take many batches. */
static enum flow read_range(struct source *source, struct worker *worker, struct batch *batch)
{
    struct scanning *scanning = (struct scanning *)source;
    struct sqlite *sqlite = &scanning->connections[worker->id];
    struct arena_mark mark = arena_mark(batch->arena);

    sqlite->sqlite3_reset(sqlite->statement);
    sqlite->sqlite3_bind_int64(sqlite->statement, 1, (int64_t)range_start(scanning, worker->chunk));
    sqlite->sqlite3_bind_int64(sqlite->statement, 2,
                               (int64_t)(range_start(scanning, worker->chunk + 1) - 1));
    for (;;) {
        enum flow flow =
            fetch(scanning, sqlite, rows_per_batch(scanning->step) + 1, batch, &worker->error);

        if (flow != FLOW_MORE)
            return flow_of(flow == FLOW_DONE);
        flow = step_emit(scanning->step, worker, batch);
        if (flow != FLOW_MORE)
            return flow;
        arena_rewind(batch->arena, mark);
        batch_clear(batch);
    }
}

/* Starting */

/* Start a read transaction, and give a number that changes with each commit by anyone else. */
static bool begin(struct sqlite *sqlite, int64_t *version, struct error *err)
{
    if (!sqlite_execute(sqlite, "BEGIN", err) ||
        !sqlite_ask(sqlite, "PRAGMA data_version", NULL, err))
        return false;
    *version = sqlite_integer(sqlite, 0);
    return true;
}

/* Find the least and greatest rowid, and how many ranges to cut them into. */
static bool measure(struct scanning *scanning, uint64_t *ranges, struct error *err)
{
    const struct database_table *table = scanning->table;
    struct sqlite *lead = scanning->connections;
    struct buf sql = { 0 };

    buf_printf(&sql,
               "SELECT (SELECT min(%s) FROM %s), (SELECT max(%s) FROM %s), page_count"
               " FROM pragma_page_count",
               table->row_id, table->from, table->row_id, table->from);

    bool ok = sqlite_ask(lead, buf_text(&sql), NULL, err);

    buf_release(&sql);
    if (!ok)
        return false;
    scanning->first_id = sqlite_integer(lead, 0);
    scanning->last_id = sqlite_integer(lead, 1);

    uint64_t span = (uint64_t)scanning->last_id - (uint64_t)scanning->first_id;

    *ranges =
        min_size(span / rows_per_batch(scanning->step), (uint64_t)sqlite_integer(lead, 2)) + 1;
    return true;
}

/*
 * Give each worker a transaction on the same snapshot. The lead starts one before the others and
 * again after them. If nothing was committed between its two, all agree; if not, it reads alone.
 */
static bool share_snapshot(struct scanning *scanning, struct error *err)
{
    struct context *context = scanning->step->context;
    struct sqlite *lead = scanning->connections;
    int64_t before, after, ignored;
    uint64_t ranges;

    if (!begin(lead, &before, err) || !measure(scanning, &ranges, err))
        return false;
    if (ranges == 1)
        return true;
    for (struct sqlite *other = lead + 1; other < lead + min_size(context->threads, ranges);
         other++)
        if (!sqlite_open(other, context, lead->path, false, err) || !begin(other, &ignored, err))
            return false;
    if (!sqlite_execute(lead, "COMMIT", err) || !begin(lead, &after, err))
        return false;
    if (before == after)
        scanning->source = (struct source){ NULL, read_range, ranges, .external = true };
    return true;
}

static void add_statement(struct buf *sql, const struct scanning *scanning, const struct scan *scan)
{
    const struct database_table *table = scan->table;

    if (table->query) {
        buf_add_text(sql, table->query);
        return;
    }
    sql_add_select(sql, table, &scanning->step->node->schema);
    if (!table->is_stored)
        return;
    if (!scan_is_lookup(scan))
        buf_add_text(sql, " NOT INDEXED");
    sql_add_where(sql, scan);
    if (scanning->source.chunks)
        buf_printf(sql, " AND %s BETWEEN ?1 AND ?2", table->row_id);
    /* The plus keeps SQLite from scanning the whole table to save itself a sort. */
    buf_printf(sql, " ORDER BY %s%s", scan_is_lookup(scan) ? "+" : "", table->row_id);
}

static bool start(struct scanning *scanning, const struct scan *scan, struct error *err)
{
    const struct database_table *table = scan->table;
    struct context *context = scanning->step->context;
    struct sqlite *lead = scanning->connections;
    bool splits = table->is_stored && !scan_is_lookup(scan) &&
                  scanning->wanted > rows_per_batch(scanning->step);
    struct buf sql = { 0 };
    bool ok = sqlite_open(lead, context, table->address, false, err) &&
              (!splits || share_snapshot(scanning, err));

    add_statement(&sql, scanning, scan);
    for (size_t i = 0; ok && i < context->threads && lead[i].db; i++)
        ok = sqlite_prepare(&lead[i], buf_text(&sql), NULL, err);
    buf_release(&sql);
    if (ok && table->query && lead->sqlite3_column_count(lead->statement) != (int)table->width)
        return error_failed(err, "%s changed while it was read", table->shown);
    return ok;
}

void sqlite_tell_files(struct context *context, const char *path)
{
    const struct listener *listener = &context->listener;
    char *real = listener->read_file ? realpath(path, NULL) : NULL;
    struct buf log = { 0 };
    struct stat info;

    if (!real)
        return;
    if (!stat(path, &info))
        listener->read_file(listener->self, path, &info);
    buf_printf(&log, "%s-wal", real);
    if (buf_text(&log) && stat(log.bytes, &info))
        info.st_size = 0; /* a log that is not there counts as empty */
    if (!log.failed)
        listener->read_file(listener->self, log.bytes, &info);
    buf_release(&log);
    free(real);
}

bool sqlite_drive(const struct scan *scan, struct step *step, struct error *err)
{
    unsigned threads = step->context->threads;
    struct scanning scanning = { { claim_rows, .external = true },
                                 step,
                                 scan->table,
                                 calloc(threads, sizeof(struct sqlite)),
                                 .wanted = scan_most_rows(scan) };

    if (!scanning.connections)
        return error_memory(err);

    bool ok = start(&scanning, scan, err) && step_drive(step, &scanning.source, err);

    for (unsigned i = 0; i < threads; i++)
        sqlite_close(&scanning.connections[i]);
    free(scanning.connections);
    sqlite_tell_files(step->context, scanning.table->address);
    return ok;
}
