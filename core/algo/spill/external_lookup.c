#include "algo/spill/external_lookup.h"

#include <stdlib.h>

enum { DIRECT_ROUTE = PARTITION_COUNT, ROUTES, RESULTS_MIN = 64 };

struct external_lookup {
    struct context *context;
    struct partition_options options;
    struct partitions *partitions;
    struct spill_stream routes; /* a varstr for each round */
    struct spill_stream results[ROUTES];
    size_t rounds;

    /* Collecting. */
    struct spill_stream_reader route_reader, readers[ROUTES];
    size_t round;
    struct str round_routes; /* NULL bytes between rounds */
    size_t row;
    bool matched; /* whether that row has had a result yet */
};

static struct external_lookup *open_with(struct context *context, struct partition_options options,
                                         struct error *err)
{
    struct external_lookup *lookup = malloc(sizeof *lookup);
    struct partitions *partitions = lookup ? partitions_open(context, options, err) : NULL;

    if (!partitions) {
        free(lookup);
        error_memory(err);
        return NULL;
    }
    *lookup =
        (struct external_lookup){ context, options, partitions, partitions_spill_stream(partitions),
                                  .route_reader.stream = &lookup->routes };
    for (size_t r = 0; r < ROUTES; r++) {
        lookup->results[r] = partitions_spill_stream(partitions);
        lookup->readers[r].stream = &lookup->results[r];
    }
    return lookup;
}

struct external_lookup *lookup_open(struct context *context, bool has_rows, struct error *err)
{
    return open_with(context, (struct partition_options){ 1, .has_rows = has_rows }, err);
}

void lookup_close(struct external_lookup *lookup)
{
    if (!lookup)
        return;
    for (size_t r = 0; r < ROUTES; r++) {
        spill_stream_reader_release(&lookup->readers[r]);
        spill_stream_release(&lookup->results[r]);
    }
    spill_stream_reader_release(&lookup->route_reader);
    spill_stream_release(&lookup->routes);
    partitions_close(lookup->partitions);
    free(lookup);
}

/* Adding probes */

bool probes_for_absent(struct probes *probes, const struct key_table *table, const struct key *keys,
                       size_t count, struct arena *arena)
{
    uint32_t *ids = ARENA_ARRAY(arena, uint32_t, count),
             *probed = ARENA_ARRAY(arena, uint32_t, count);
    size_t absent = 0;

    if (!ids || !probed)
        return false;
    key_table_find(table, keys, count, ids);
    for (uint32_t row = 0; row < count; row++) {
        probed[absent] = row;
        absent += ids[row] == KEY_ABSENT;
    }
    *probes = (struct probes){
        count, { keys_pick(arena, keys, probed, absent), .count = absent }, probed, ids
    };
    return probes->items.keys;
}

bool lookup_add(struct external_lookup *lookup, const struct probes *probes, struct error *err)
{
    const struct partition_rows items = probes->items;
    const uint32_t *probed = probes->probed;
    size_t count = probes->round_rows;
    unsigned depth = lookup->options.depth;

    if (!spill_stream_reserve(&lookup->routes, VARSTR_OVERHEAD + count, err))
        return false;

    char *routes = varstr_put_length(lookup->routes.next, count);

    memset(routes, DIRECT_ROUTE, count);
    for (size_t i = 0; i < items.count; i++)
        routes[probed ? probed[i] : i] = (char)partition_of(items.keys[i], depth);
    lookup->routes.next = routes + count;
    lookup->rounds++;
    return partitions_add(lookup->partitions, 0, &items, err);
}

struct spill_stream *lookup_direct_results(struct external_lookup *lookup)
{
    return &lookup->results[DIRECT_ROUTE];
}

bool lookup_seal(struct external_lookup *lookup, struct error *err)
{
    return partitions_seal(lookup->partitions, err) && spill_stream_seal(&lookup->routes, err) &&
           spill_stream_seal(&lookup->results[DIRECT_ROUTE], err);
}

/* Resolving partitions */

struct resolver {
    struct external_lookup *lookup;
    lookup_partition_visitor *resolve;
    void *arg;
    struct key_table *tables; /* for each worker */
};

struct lookup_partition lookup_partition_at(struct external_lookup *lookup, size_t partition,
                                            struct error *err)
{
    bool may_split = lookup->options.depth < PARTITION_DEPTH_MAX;

    return (struct lookup_partition){
        .lookup = lookup,
        .number = partition,
        .blocks = partition_blocks(lookup->partitions, partition),
        .error = err,
        .results = &lookup->results[partition],
        .share = may_split ? partition_share(lookup->context) : SIZE_MAX,
    };
}

static bool read_block(struct lookup_partition *partition, size_t block)
{
    arena_reset(&partition->arena);
    if (!context_check(partition->lookup->context, partition->error) ||
        !partition_read(partition->lookup->partitions, partition->number, block, &partition->arena,
                        &partition->block, partition->error))
        return false;
    partition->ids = ARENA_ARRAY(&partition->arena, uint32_t, partition->block.count);
    return partition->ids || error_memory(partition->error);
}

bool lookup_partition_scan(struct lookup_partition *partition, lookup_partition_visitor *visit,
                           void *arg)
{
    bool ok = true;

    for (size_t block = 0; ok && block < partition->blocks && !partition->too_large; block++)
        ok = read_block(partition, block) && visit(arg, partition);
    arena_release(&partition->arena);
    return ok;
}

bool results_copy(struct spill_stream_reader *from, struct spill_stream *to, struct error *err)
{
    while (spill_stream_advance(from, err)) {
        struct value result = varstr_take(&from->next);

        if (result.kind == VALUE_NIL)
            return true;
        if (to && !results_add(to, value_str(result), err))
            return false;
    }
    return false;
}

static bool start_round(struct external_lookup *lookup, struct error *err)
{
    if (!spill_stream_advance(&lookup->route_reader, err))
        return false;
    lookup->round_routes = value_str(varstr_take(&lookup->route_reader.next));
    lookup->row = 0;
    return true;
}

static bool add_to_finer(void *finer, struct lookup_partition *partition)
{
    return lookup_add(finer, &(struct probes){ partition->block.count, partition->block },
                      partition->error);
}

static bool copy_all_results(struct external_lookup *finer, struct spill_stream *to,
                             struct error *err)
{
    for (size_t round = 0; round < finer->rounds; round++) {
        if (!context_check(finer->context, err) || !start_round(finer, err))
            return false;

        const unsigned char *routes = (const unsigned char *)finer->round_routes.bytes;

        for (size_t row = 0; row < finer->round_routes.len; row++)
            if (!results_copy(&finer->readers[routes[row]], to, err) || !results_end(to, err))
                return false;
    }
    return true;
}

static bool resolve_partition(void *arg, size_t partition, unsigned worker, struct error *err);

/*
 * Recursive partitioning: the partition's probes become a lookup of their own, on the next bits of
 * their hashes, and its results are collected back into the partition's stream.
 */
static bool repartition(struct resolver resolver, struct lookup_partition *partition,
                        unsigned worker)
{
    struct partition_options options = resolver.lookup->options;
    struct error *err = partition->error;

    options.depth++;
    partition->too_large = false;
    key_table_release(partition->table);
    spill_stream_release(partition->results);
    resolver.lookup = open_with(resolver.lookup->context, options, err);

    bool ok = resolver.lookup && lookup_partition_scan(partition, add_to_finer, resolver.lookup) &&
              lookup_seal(resolver.lookup, err);

    for (size_t p = 0; ok && p < PARTITION_COUNT; p++)
        ok = resolve_partition(&resolver, p, worker, err);
    ok = ok && copy_all_results(resolver.lookup, partition->results, err);
    lookup_close(resolver.lookup);
    return ok;
}

static bool resolve_partition(void *arg, size_t number, unsigned worker, struct error *err)
{
    const struct resolver *resolver = arg;
    struct lookup_partition partition = lookup_partition_at(resolver->lookup, number, err);

    partition.table = &resolver->tables[worker];
    key_table_clear(partition.table);
    if (partition.blocks && !resolver->resolve(resolver->arg, &partition))
        return false;
    if (partition.too_large && !repartition(*resolver, &partition, worker))
        return false;
    return spill_stream_seal(partition.results, err);
}

bool lookup_resolve(struct external_lookup *lookup, lookup_partition_visitor *resolve, void *arg,
                    struct error *err)
{
    struct context *context = lookup->context;
    struct resolver resolver = { lookup, resolve, arg,
                                 calloc(context->threads, sizeof *resolver.tables) };

    if (!resolver.tables)
        return error_memory(err);

    bool ok = lookup_seal(lookup, err) &&
              partitions_finish_each(context, resolve_partition, &resolver, err);

    for (unsigned worker = 0; worker < context->threads; worker++)
        key_table_release(&resolver.tables[worker]);
    free(resolver.tables);
    return ok;
}

/* Collecting */

size_t lookup_rounds_collected(const struct external_lookup *lookup)
{
    return lookup->round;
}

/* The output of lookup_collect. Results are copied, as the next call reuses the read buffers. */
struct collector {
    uint32_t *rows;
    struct value *results;
    size_t count, most;
    char *text, *end;
};

/* Continue the round until it ends, the collector is full, or the next result does not fit. */
static bool collect_round(struct external_lookup *lookup, unsigned wanted, struct collector *shared,
                          struct error *err)
{
    const unsigned char *routes = (const unsigned char *)lookup->round_routes.bytes;
    size_t row = lookup->row, rows = lookup->round_routes.len;
    bool matched = lookup->matched;
    struct collector collector = *shared;

    while (row < rows && collector.count < collector.most) {
        struct spill_stream_reader *reader = &lookup->readers[routes[row]];

        if (!spill_stream_advance(reader, err))
            return false;

        const char *next = reader->next;

        collector.rows[collector.count] = (uint32_t)row;
        if (varstr_is_nil(next)) {
            collector.results[collector.count] = value_missing();
            collector.count += !matched && wanted & COLLECT_UNMATCHED;
            matched = false;
            row++;
            reader->next = next + 1;
            __builtin_prefetch(next + PADDING);
            continue;
        }

        struct value result = varstr_take(&next);

        if (UNLIKELY(result.len > (size_t)(collector.end - collector.text)))
            break;
        collector.results[collector.count] = value_cell((struct str){ collector.text, result.len });
        collector.text = copy_padded(collector.text, result.bytes, result.len);
        collector.count += wanted & COLLECT_MATCHED;
        matched = true;
        reader->next = next;
    }
    lookup->row = row;
    lookup->matched = matched;
    *shared = collector;
    return true;
}

/* Find the length of the next result, which is 0 at the end of a row's results. */
static bool peek_length(struct external_lookup *lookup, size_t *len, struct error *err)
{
    struct spill_stream_reader *reader =
        &lookup->readers[(unsigned char)lookup->round_routes.bytes[lookup->row]];

    if (!spill_stream_advance(reader, err))
        return false;
    *len = varstr_take(&(const char *){ reader->next }).len;
    return true;
}

bool lookup_collect(struct external_lookup *lookup, unsigned wanted, struct arena *arena,
                    struct result_batch *collected, struct error *err)
{
    bool starts = !lookup->round_routes.bytes;
    size_t room;

    if ((starts && !start_round(lookup, err)) || !peek_length(lookup, &room, err))
        return false;

    size_t rows = lookup->round_routes.len, most = 2 * rows + RESULTS_MIN;

    room = wanted & COLLECT_ROUNDS ? room * rows : room + 4 * lookup->context->chunk_bytes;

    struct collector collector = { ARENA_ARRAY(arena, uint32_t, most),
                                   ARENA_ARRAY(arena, struct value, most), .most = most,
                                   .text = arena_alloc(arena, room) };

    if (!collector.rows || !collector.results || !collector.text)
        return error_memory(err);
    collector.end = collector.text + room;
    if (!collect_round(lookup, wanted, &collector, err))
        return false;
    arena_trim(arena, collector.text);
    *collected = (struct result_batch){ collector.rows, collector.results, collector.count };
    if (lookup->row == rows) {
        lookup->round++;
        lookup->round_routes.bytes = NULL;
    }
    return true;
}
