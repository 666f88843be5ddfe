/* The executor of a scan, which hands a connector's splits to the workers. */
#include "engine/drive.h"
#include "exec/executors.h"
#include "exec/sort.h"
#include "exec/top_cutoff.h"
#include "plan/connector.h"

#include <stdlib.h>

struct scanning {
    struct source source;
    struct step *step;
    const struct step *sort; /* that it feeds, or NULL */
    char *readers;
    struct split *splits; /* each worker's */
    uint64_t claimed;
    uint64_t *order;      /* the numbers of the splits as they are to be read; NULL if in order */
    uint64_t first_chunk; /* among those of all sources */
};

static void *reader_of(const struct scanning *scanning, unsigned worker)
{
    const struct scan *scan = scanning->step->params;

    return scanning->readers + worker * scan->connector->reader_size;
}

static enum flow claim_split(struct source *source, struct worker *worker,
                             UNUSED struct batch *batch)
{
    struct scanning *scanning = (struct scanning *)source;
    const struct scan *scan = scanning->step->params;
    struct split *split = &scanning->splits[worker->id];

    if (scanning->claimed == source->chunks)
        return FLOW_DONE;
    *split = (struct split){ scan, scanning->claimed++, scanning->step,
                             reader_of(scanning, worker->id) };
    if (scanning->order) { /* ties still go by the order of the input */
        split->number = scanning->order[split->number];
        worker->position = (scanning->first_chunk + split->number) << 32;
    } else if (scan->connector->coalesce) {
        split->more =
            min_size(scan->connector->coalesce(split, worker), source->chunks - scanning->claimed);
        scanning->claimed += split->more;
    }
    return FLOW_MORE;
}

static enum flow read_split(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct scanning *scanning = (struct scanning *)source;
    struct split split = scanning->splits[worker->id];
    struct scan scan = *split.scan;

    split.scan = &scan;
    if (scanning->sort && !sort_narrow_scan(scanning->sort, &scan, batch->arena))
        return flow_if_memory(worker, false);
    return scan.connector->read(&split, worker, batch);
}

/* Rows may be skipped for a sort's sake only if none could make a filter on the way fail. */
static const struct step *sort_after(const struct step *scan)
{
    for (const struct step *step = scan->next; step; step = step->next) {
        const struct node_type *type = step->node->type;
        const struct filter *filter = step->params;

        if (type == &sort_node)
            return step;
        if (type != &filter_node || !expr_cannot_fail(filter->condition, &filter->scope->schema))
            break;
    }
    return NULL;
}

/* A top-k is given the most promising splits first. */
static bool order_splits(struct scanning *scanning, struct error *err)
{
    const struct step *step = scanning->step, *sort = scanning->sort;
    const struct scan *scan = step->params;
    size_t count = scanning->source.chunks, column;

    if (count < 2 || !scan->connector->zone_maps || !sort ||
        !top_takes_any_order(sort->params, &column))
        return true;

    struct column_range *ranges = calloc(count, sizeof *ranges);
    bool ok = ranges;

    if (ok && scan->connector->zone_maps(scan, step, column, ranges)) {
        scanning->first_chunk = step->context->chunks;
        scanning->order = calloc(count, sizeof *scanning->order);
        ok = scanning->order && top_order_splits(sort->params, ranges, count, scanning->order);
    }
    free(ranges);
    return ok || error_memory(err);
}

static bool scan_finish(struct step *step, struct error *err)
{
    const struct scan *scan = step->params;
    const struct connector *connector = scan->connector;

    if (connector->drive)
        return connector->drive(scan, step, err);

    unsigned threads = step->context->threads;
    struct scanning scanning = { { claim_split, read_split, .external = true, .heavy = true },
                                 step,
                                 connector->skips ? sort_after(step) : NULL,
                                 calloc(threads, max_size(connector->reader_size, 1)),
                                 calloc(threads, sizeof(struct split)) };
    bool ok = ((scanning.readers && scanning.splits) || error_memory(err)) &&
              connector->plan(scan, step, &scanning.source.chunks, err) &&
              order_splits(&scanning, err) && step_drive(step, &scanning.source, err);

    for (unsigned worker = 0; connector->close && scanning.readers && worker < threads; worker++)
        connector->close(reader_of(&scanning, worker));
    free(scanning.readers);
    free(scanning.splits);
    free(scanning.order);
    return ok;
}

const struct node_type scan_node = { .name = "scan", .finish = scan_finish };
