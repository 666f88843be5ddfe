/* The executor of a scan, which hands a connector's splits to the workers. */
#include "engine/drive.h"
#include "exec/executors.h"
#include "exec/sort.h"
#include "plan/connector.h"

#include <stdlib.h>

struct scanning {
    struct source source;
    struct step *step;
    char *readers;
};

static void *reader_of(const struct scanning *scanning, unsigned worker)
{
    const struct scan *scan = scanning->step->params;

    return scanning->readers + worker * scan->connector->reader_size;
}

static enum flow read_split(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct scanning *scanning = (struct scanning *)source;
    struct scan scan = *(const struct scan *)scanning->step->params;
    struct split split = { &scan, worker->chunk, scanning->step, reader_of(scanning, worker->id) };

    if (scan.connector->skips && !sort_narrow_scan(scanning->step->next, &scan, batch->arena))
        return flow_if_memory(worker, false);
    return scan.connector->read(&split, worker, batch);
}

static bool scan_finish(struct step *step, struct error *err)
{
    const struct scan *scan = step->params;
    const struct connector *connector = scan->connector;

    if (connector->drive)
        return connector->drive(scan, step, err);

    unsigned threads = step->context->threads;
    struct scanning scanning = { { .read = read_split, .external = true },
                                 step,
                                 calloc(threads, max_size(connector->reader_size, 1)) };

    if (!scanning.readers)
        return error_memory(err);

    bool ok = connector->plan(scan, step, &scanning.source.chunks, err) &&
              step_drive(step, &scanning.source, err);

    for (unsigned worker = 0; connector->close && worker < threads; worker++)
        connector->close(reader_of(&scanning, worker));
    free(scanning.readers);
    return ok;
}

const struct node_type scan_node = { .name = "scan", .finish = scan_finish };
