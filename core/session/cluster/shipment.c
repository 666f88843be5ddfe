/* The driver's half of a shipment. task.c reads the brief that this writes. */
#include "session/cluster/shipment.h"

#include "base/os/platform.h"
#include "base/redact.h"
#include "base/remote/aws.h"
#include "cluster/spark/gather.h"
#include "cluster/spark/stages.h"
#include "io/text/layout_memo.h"
#include "session/names/names.h"
#include "session/names/secrets.h"
#include "session/names/use.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    NAME_BYTES_SHIPPED = 512 << 20, /* Every worker gets all the rows of a name. */
    REPEATED_BYTES = 16 << 20,      /* that each task may read again in order to bind */
};

/* The application */

struct spark *session_spark(void *self, struct error *err)
{
    struct run *run = self;
    struct weir *weir = run->weir;
    const char *master = run->context.master;

    if (weir->spark && strcmp(spark_master(weir->spark), master)) {
        spark_free(weir->spark);
        weir->spark = NULL;
    }
    if (!weir->spark)
        weir->spark = spark_new(master, weir->settings.share);
    if (!weir->spark)
        error_memory(err);
    return weir->spark;
}

bool command_cluster(struct run *run, const struct word *master)
{
    struct weir *weir = run->weir;

    if (master->text.bytes && str_is(master->text, "off")) {
        spark_free(weir->spark);
        weir->spark = NULL;
        weir->settings.master = NULL;
    } else if (master->text.bytes) {
        const char *copy = arena_str(&weir->arena, master->text).bytes;

        if (!copy)
            return error_memory(run->error);
        weir->settings.master = copy;
    }
    if (weir->settings.master)
        result_remark(run, "spells run on Spark at %s", weir->settings.master);
    else
        result_remark(run, "spells run on this machine");
    return true;
}

/* The brief */

static bool is_shipped(const struct name *name)
{
    return name_rows(name)->bytes <= NAME_BYTES_SHIPPED;
}

/* However the store keeps them, they travel as one checkpoint. */
static bool add_rows(struct binder *binder, json_t *graph, const char *archive)
{
    struct recording *recording = BINDER_NEW(binder, struct recording);
    const int *fd = binder_scratch(binder);
    const struct node *plan;

    if (!recording || !fd)
        return false;
    *recording = (struct recording){ *fd, .drains = true };
    if (!bind_recording(binder, recording) || !plan_lower(binder, binder->head, &plan) ||
        !plan_visit(binder->context, plan, false, NULL, NULL, binder->error))
        return false;
    return graph_add_file(graph, archive, "rows", fd_path_for_children(*fd).text) ||
           error_memory(binder->error);
}

/* Rows never change, so their id names an archive that is sent only once. */
static bool ship_rows(struct run *run, const struct name *name, struct buf *out, json_t *graph,
                      struct error *err)
{
    struct binder binder = binder_start(&run->binding, err);
    atomic_bool *damaged = BINDER_NEW(&binder, atomic_bool);
    const struct checkpoint *rows =
        damaged ? use_rows(run, &binder, name_rows(name), name->text, damaged) : NULL;
    char archive[32];

    if (!rows || !bind_checkpoint(&binder, rows))
        return false;
    snprintf(archive, sizeof archive, "name-%016" PRIx64, name_rows(name)->id);
    put_text(out, str_of(archive));
    put_number(out, binder.head->scan.bytes);
    return spark_has_archive(run->weir->spark, archive) || add_rows(&binder, graph, archive);
}

/* Tasks use a password only to fetch a remote object. */
static bool needs_secrets(const struct run *run, const struct name *def)
{
    return run->context.remote && dict_get(&run->lineage.sources->defs, def->text);
}

/* Tasks parse the whole spell, but get no password from a stage that they do not bind. */
static void put_cell(const struct run *run, struct buf *out)
{
    struct str cell = run->parser.source;
    size_t end = run->shipment.prefixes[run->shipment.stages - 1].end;

    put_text(out, cell);
    if (out->failed)
        return;

    char *copy = out->bytes + out->len - cell.len - 1;

    redact_with_stars(copy, run->spell_start);
    redact_with_stars(copy + end, cell.len - end);
}

static bool put_name(struct run *run, const struct name *name, struct buf *out, json_t *graph,
                     struct error *err)
{
    struct error *outer = run->error, lost_password;

    put_text(out, str_of(name->text));
    put_number(out, name->entry->scalar);
    put_number(out, name_is_def(name));
    if (name_is_def(name)) {
        run->error = &lost_password; /* which has failed the statement, if it uses the def */

        struct str stages = needs_secrets(run, name)
                                ? spell_recall(run, name->text, name->entry->stages)
                                : str_of(name->entry->stages);

        run->error = outer;
        put_text(out, stages.bytes ? stages : STR(""));
        return true;
    }
    if (dict_get(&run->lineage.sources->names, name->text) && is_shipped(name))
        return ship_rows(run, name, out, graph, err);
    put_text(out, STR(""));
    return true;
}

static bool set_variable(json_t *graph, const char *name, const char *value)
{
    return !value ||
           !json_object_set_new(json_object_get(graph, "environment"), name, json_string(value));
}

/* Where the driver has no keys for S3, the workers use any of their own. */
static bool add_environment(struct run *run, json_t *graph, struct error *err)
{
    struct aws_settings aws = { 0 };

    if (run->context.remote && !aws_settings_read(&aws, &run->arena, err))
        return false;

    const char *const variables[][2] = {
        { "HOME", getenv("HOME") },
        { "TZ", getenv("TZ") },
        { "AWS_ACCESS_KEY_ID", aws.key_id },
        { "AWS_SECRET_ACCESS_KEY", aws.secret },
        { "AWS_SESSION_TOKEN", aws.key_id && !aws.token ? "" : aws.token },
        { "AWS_REGION", aws.region },
        { "AWS_ENDPOINT_URL_S3", aws.endpoint },
        { "AWS_CA_BUNDLE", aws.certificates },
    };

    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (!set_variable(graph, variables[i][0], variables[i][1]))
            return error_failed(err, "cannot give %s to Spark's tasks", variables[i][0]);
    return true;
}

static bool write_brief(void *arg, struct buf *out, json_t *graph, struct error *err)
{
    struct run *run = arg;
    const struct buf *layouts = &run->binding.layouts->bytes;

    put_text(out, str_of(run->lineage.folder));
    put_cell(run, out);
    put_number(out, run->spell_start);
    put_number(out, run->parser.cell);
    put_number(out, run->shipment.stages);
    put_number(out, (uint64_t)run->binding.now);
    put_number(out, run->context.rules_off);
    put_number(out, run->context.chunk_bytes);
    put_text(out, layouts->failed ? STR("") : buf_str(layouts));
    DICT_EACH (item, &run->root->names.by_text) {
        const struct name *name = item->value;

        if (name->entry && !put_name(run, name, out, graph, err))
            return false;
    }
    put_text(out, STR(""));
    return add_environment(run, graph, err);
}

/* Plans */

/* The prefix itself, where the workers would have nothing to do. NULL, with the error set. */
static const struct rel *dispatch_prefix(struct run *run, const struct binder *binder,
                                         size_t stages)
{
    struct shipment *shipment = &run->shipment;
    struct binder branch = *binder;
    struct dispatch dispatch = { session_spark(run, binder->error), .explains = shipment->explains,
                                 .brief = write_brief, .arg = run };

    if (shipment->stages == stages)
        return shipment->on_spark;
    shipment->stages = stages;
    branch.head = shipment->prefixes[stages - 1].plan;
    if (!dispatch.spark || !bind_stages(&branch, dispatch))
        return NULL;
    shipment->on_spark = branch.head;
    shipment->is_used |= branch.head != shipment->prefixes[stages - 1].plan;
    return branch.head;
}

/*
 * The stage cache keeps the result of a job under the hash of its prefix. Gives a scan of that, or
 * else the prefix; or NULL, with the error set.
 */
static const struct rel *kept_result(const struct shipment *shipment, struct binder *binder,
                                     const struct rel *prefix)
{
    static const struct node_type job_node = { .name = "job", .costly = true };
    const struct rel *job = rel_standing_for(binder, prefix, &job_node, NULL);
    const struct rel *kept = job ? shipment->stage_cache->substitute(binder, job) : NULL;

    return kept && kept == job ? prefix : kept;
}

static size_t stages_of(const struct shipment *shipment, const struct rel *rel)
{
    size_t stages = shipment->count;

    while (stages && shipment->prefixes[stages - 1].plan != rel)
        stages--;
    return stages;
}

static const struct rel *with_kept_result(const struct shipment *shipment, struct binder *binder,
                                          const struct rel *rel)
{
    const struct rel *kept = stages_of(shipment, rel) ? kept_result(shipment, binder, rel) : rel;

    if (kept != rel || !rel_may_change_input(rel))
        return kept;
    return rel_with_input(binder, rel, with_kept_result(shipment, binder, rel->input));
}

static const struct rel *with_longest_prefix(struct run *run, struct binder *binder,
                                             const struct rel *rel)
{
    size_t stages = stages_of(&run->shipment, rel);

    if (stages)
        return dispatch_prefix(run, binder, stages);
    if (!rel_may_change_input(rel))
        return rel;
    return rel_with_input(binder, rel, with_longest_prefix(run, binder, rel->input));
}

/* A plan that runs while binding would run again in every task that binds so far. */
static const struct rel *substitute(struct binder *binder, const struct rel *plan)
{
    struct run *run = binder->binding->host->self;
    struct shipment *shipment = &run->shipment;
    uint64_t bytes = 0;

    if (!plan_input_bytes(binder, plan, &bytes))
        return NULL;
    if (bytes > REPEATED_BYTES || plan->effects & ~EFFECT_OUTSIDE & ~binder->binding->effects ||
        !plan_reads_what_is_shared(binder->context, plan))
        shipment->is_open = false;
    if (shipment->stage_cache)
        plan = with_kept_result(shipment, binder, plan);
    if (plan && shipment->stage_cache)
        plan = shipment->stage_cache->substitute(binder, plan);
    /* An explanation starts no job, so what it must run in order to bind runs here. */
    if (plan && !(shipment->explains && binder->stage))
        plan = with_longest_prefix(run, binder, plan);
    shipment->is_open &= !shipment->is_used;
    return plan;
}

static const struct rel *record(struct binder *binder, const struct rel *plan)
{
    const struct run *run = binder->binding->host->self;

    return run->shipment.stage_cache ? run->shipment.stage_cache->record(binder, plan) : plan;
}

bool share_layouts(struct binder *binder, struct str known)
{
    struct layout_memo *memo = BINDER_NEW(binder, struct layout_memo);

    if (!memo || !binder_defer(binder, layout_memo_close, memo))
        return false;
    if (!layout_memo_open(memo, 0, known))
        return error_memory(binder->error);
    memo->is_for_tasks = true;
    binder->binding->layouts = memo;
    return true;
}

bool shipment_open(struct run *run, struct binder *binder)
{
    static const struct plan_cache with_cluster = { substitute, record };
    struct shipment *shipment = &run->shipment;

    if (!run->context.master || (run->passive && !shipment->explains) || run->base ||
        strcmp(run->lineage.folder, run->weir->store.owner))
        return true;
    shipment->is_open = true;
    shipment->stage_cache = binder->binding->cache;
    binder->binding->cache = &with_cluster;
    return share_layouts(binder, STR(""));
}

static bool are_names_shipped(struct run *run)
{
    DICT_EACH (item, &run->lineage.sources->names) {
        const struct name *name = names_find(run, item->key);

        if (!name || !is_shipped(name))
            return false;
    }
    return true;
}

bool shipment_note_stage(struct run *run, struct binder *binder, const struct stage *stage)
{
    struct shipment *shipment = &run->shipment;
    unsigned effects = binder->head ? binder->head->effects : 0;

    shipment->is_open = shipment->is_open && !(effects & (EFFECT_WRITES | EFFECT_COMMAND)) &&
                        plan_reads_what_is_shared(binder->context, binder->head) && !run->base &&
                        are_names_shipped(run);
    if (!shipment->is_open)
        return true;
    shipment->prefixes =
        arena_grow(binder->arena, shipment->prefixes, shipment->count, sizeof *shipment->prefixes);
    if (!shipment->prefixes)
        return error_memory(binder->error);
    shipment->prefixes[shipment->count++] = (struct prefix){ binder->head, stage->at.end };
    return true;
}
