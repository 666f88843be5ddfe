#include "algo/spill/external_lookup.h"

#include <stdlib.h>

enum { OWN_ROUTE = PARTITION_COUNT, ROUTES, REPLIES_MIN = 64 };

struct external_lookup {
    struct context *context;
    struct partition_options options;
    struct partitions *questions;
    struct spill_stream routes; /* a frame for each round */
    struct spill_stream answers[ROUTES];
    size_t rounds;

    /* Collecting. */
    struct spill_stream_reader route_reader, readers[ROUTES];
    size_t round;
    struct str round_routes; /* NULL bytes between rounds */
    size_t row;
    bool answered; /* whether that row has been, in part */
};

static struct external_lookup *open_with(struct context *context, struct partition_options options,
                                         struct error *err)
{
    struct external_lookup *lookup = malloc(sizeof *lookup);
    struct partitions *questions = lookup ? partitions_open(context, options, err) : NULL;

    if (!questions) {
        free(lookup);
        error_memory(err);
        return NULL;
    }
    *lookup =
        (struct external_lookup){ context, options, questions, partitions_spill_stream(questions),
                                  .route_reader.stream = &lookup->routes };
    for (size_t r = 0; r < ROUTES; r++) {
        lookup->answers[r] = partitions_spill_stream(questions);
        lookup->readers[r].stream = &lookup->answers[r];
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
        spill_stream_release(&lookup->answers[r]);
    }
    spill_stream_reader_release(&lookup->route_reader);
    spill_stream_release(&lookup->routes);
    partitions_close(lookup->questions);
    free(lookup);
}

/* Asking */

bool questions_for_absent(struct questions *questions, const struct key_table *table,
                          const struct key *keys, size_t count, struct arena *arena)
{
    uint32_t *ids = ARENA_ARRAY(arena, uint32_t, count),
             *asked = ARENA_ARRAY(arena, uint32_t, count);
    size_t absent = 0;

    if (!ids || !asked)
        return false;
    key_table_find(table, keys, count, ids);
    for (uint32_t row = 0; row < count; row++) {
        asked[absent] = row;
        absent += ids[row] == KEY_ABSENT;
    }
    *questions = (struct questions){
        count, { keys_pick(arena, keys, asked, absent), .count = absent }, asked, ids
    };
    return questions->items.keys;
}

bool lookup_ask(struct external_lookup *lookup, const struct questions *questions,
                struct error *err)
{
    const struct partition_rows items = questions->items;
    const uint32_t *asked = questions->asked;
    size_t count = questions->round_rows;
    unsigned depth = lookup->options.depth;

    if (!spill_stream_reserve(&lookup->routes, FRAME_OVERHEAD + count, err))
        return false;

    char *routes = frame_put_length(lookup->routes.next, count);

    memset(routes, OWN_ROUTE, count);
    for (size_t i = 0; i < items.count; i++)
        routes[asked ? asked[i] : i] = (char)partition_of(items.keys[i], depth);
    lookup->routes.next = routes + count;
    lookup->rounds++;
    return partitions_add(lookup->questions, 0, &items, err);
}

struct spill_stream *lookup_own_answers(struct external_lookup *lookup)
{
    return &lookup->answers[OWN_ROUTE];
}

bool lookup_seal(struct external_lookup *lookup, struct error *err)
{
    return partitions_seal(lookup->questions, err) && spill_stream_seal(&lookup->routes, err) &&
           spill_stream_seal(&lookup->answers[OWN_ROUTE], err);
}

/* Solving */

struct solving {
    struct external_lookup *lookup;
    lookup_partition_visitor *solve;
    void *arg;
    struct key_table *tables; /* for each worker */
};

struct lookup_partition lookup_lookup_partition(struct external_lookup *lookup, size_t partition,
                                                struct error *err)
{
    bool may_split = lookup->options.depth < PARTITION_DEPTH_MAX;

    return (struct lookup_partition){
        .lookup = lookup,
        .partition = partition,
        .blocks = partition_blocks(lookup->questions, partition),
        .error = err,
        .answers = &lookup->answers[partition],
        .share = may_split ? partition_share(lookup->context) : SIZE_MAX,
    };
}

static bool read_block(struct lookup_partition *partition, size_t block)
{
    arena_reset(&partition->arena);
    if (!context_check(partition->lookup->context, partition->error) ||
        !partition_read(partition->lookup->questions, partition->partition, block,
                        &partition->arena, &partition->block, partition->error))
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

bool answers_copy(struct spill_stream_reader *from, struct spill_stream *to, struct error *err)
{
    while (spill_stream_advance(from, err)) {
        struct value answer = frame_take(&from->next);

        if (answer.kind == VALUE_NIL)
            return true;
        if (to && !answers_add(to, value_str(answer), err))
            return false;
    }
    return false;
}

static bool start_round(struct external_lookup *lookup, struct error *err)
{
    if (!spill_stream_advance(&lookup->route_reader, err))
        return false;
    lookup->round_routes = value_str(frame_take(&lookup->route_reader.next));
    lookup->row = 0;
    return true;
}

static bool ask_again(void *finer, struct lookup_partition *partition)
{
    return lookup_ask(finer, &(struct questions){ partition->block.count, partition->block },
                      partition->error);
}

static bool copy_all_answers(struct external_lookup *finer, struct spill_stream *to,
                             struct error *err)
{
    for (size_t round = 0; round < finer->rounds; round++) {
        if (!context_check(finer->context, err) || !start_round(finer, err))
            return false;

        const unsigned char *routes = (const unsigned char *)finer->round_routes.bytes;

        for (size_t row = 0; row < finer->round_routes.len; row++)
            if (!answers_copy(&finer->readers[routes[row]], to, err) || !answers_end(to, err))
                return false;
    }
    return true;
}

static bool solve_partition(void *arg, size_t partition, unsigned worker, struct error *err);

/* The docket's questions become an inquiry of their own, by further bits of their hashes. */
static bool solve_in_parts(struct solving solving, struct lookup_partition *partition,
                           unsigned worker)
{
    struct partition_options options = solving.lookup->options;
    struct error *err = partition->error;

    options.depth++;
    partition->too_large = false;
    key_table_release(partition->table);
    spill_stream_release(partition->answers);
    solving.lookup = open_with(solving.lookup->context, options, err);

    bool ok = solving.lookup && lookup_partition_scan(partition, ask_again, solving.lookup) &&
              lookup_seal(solving.lookup, err);

    for (size_t p = 0; ok && p < PARTITION_COUNT; p++)
        ok = solve_partition(&solving, p, worker, err);
    ok = ok && copy_all_answers(solving.lookup, partition->answers, err);
    lookup_close(solving.lookup);
    return ok;
}

static bool solve_partition(void *arg, size_t number, unsigned worker, struct error *err)
{
    const struct solving *solving = arg;
    struct lookup_partition partition = lookup_lookup_partition(solving->lookup, number, err);

    partition.table = &solving->tables[worker];
    key_table_clear(partition.table);
    return (!partition.blocks || solving->solve(solving->arg, &partition)) &&
           (!partition.too_large || solve_in_parts(*solving, &partition, worker)) &&
           spill_stream_seal(partition.answers, err);
}

bool lookup_solve(struct external_lookup *lookup, lookup_partition_visitor *solve, void *arg,
                  struct error *err)
{
    struct context *context = lookup->context;
    struct solving solving = { lookup, solve, arg,
                               calloc(context->threads, sizeof *solving.tables) };

    if (!solving.tables)
        return error_memory(err);

    bool ok =
        lookup_seal(lookup, err) && partitions_finish_each(context, solve_partition, &solving, err);

    for (unsigned worker = 0; worker < context->threads; worker++)
        key_table_release(&solving.tables[worker]);
    free(solving.tables);
    return ok;
}

/* Collecting */

size_t lookup_rounds_collected(const struct external_lookup *lookup)
{
    return lookup->round;
}

/* Where replies go. Answers are copied, as the next call reads other blocks over them. */
struct tray {
    uint32_t *rows;
    struct value *answers;
    size_t count, most;
    char *text, *end;
};

/* Go on with the round until it ends, the tray is full, or an answer is too long for it. */
static bool fill_tray(struct external_lookup *lookup, unsigned wanted, struct tray *shared,
                      struct error *err)
{
    const unsigned char *routes = (const unsigned char *)lookup->round_routes.bytes;
    size_t row = lookup->row, rows = lookup->round_routes.len;
    bool answered = lookup->answered;
    struct tray tray = *shared;

    while (row < rows && tray.count < tray.most) {
        struct spill_stream_reader *reader = &lookup->readers[routes[row]];

        if (!spill_stream_advance(reader, err))
            return false;

        const char *next = reader->next;

        tray.rows[tray.count] = (uint32_t)row;
        if (frame_is_nil(next)) {
            tray.answers[tray.count] = value_missing();
            tray.count += !answered && wanted & COLLECT_UNANSWERED;
            answered = false;
            row++;
            reader->next = next + 1;
            __builtin_prefetch(next + PADDING);
            continue;
        }

        struct value answer = frame_take(&next);

        if (UNLIKELY(answer.len > (size_t)(tray.end - tray.text)))
            break;
        tray.answers[tray.count] = value_cell((struct str){ tray.text, answer.len });
        tray.text = copy_padded(tray.text, answer.bytes, answer.len);
        tray.count += wanted & COLLECT_ANSWERED;
        answered = true;
        reader->next = next;
    }
    lookup->row = row;
    lookup->answered = answered;
    *shared = tray;
    return true;
}

/* The length of the answer that comes next, or 0. */
static bool peek_length(struct external_lookup *lookup, size_t *len, struct error *err)
{
    struct spill_stream_reader *reader =
        &lookup->readers[(unsigned char)lookup->round_routes.bytes[lookup->row]];

    if (!spill_stream_advance(reader, err))
        return false;
    *len = frame_take(&(const char *){ reader->next }).len;
    return true;
}

bool lookup_collect(struct external_lookup *lookup, unsigned wanted, struct arena *arena,
                    struct result_batch *replies, struct error *err)
{
    bool starts = !lookup->round_routes.bytes;
    size_t room;

    if ((starts && !start_round(lookup, err)) || !peek_length(lookup, &room, err))
        return false;

    size_t rows = lookup->round_routes.len, most = 2 * rows + REPLIES_MIN;

    room = wanted & COLLECT_ROUNDS ? room * rows : room + 4 * lookup->context->chunk_bytes;

    struct tray tray = { ARENA_ARRAY(arena, uint32_t, most), ARENA_ARRAY(arena, struct value, most),
                         .most = most, .text = arena_alloc(arena, room) };

    if (!tray.rows || !tray.answers || !tray.text)
        return error_memory(err);
    tray.end = tray.text + room;
    if (!fill_tray(lookup, wanted, &tray, err))
        return false;
    arena_trim(arena, tray.text);
    *replies = (struct result_batch){ tray.rows, tray.answers, tray.count };
    if (lookup->row == rows) {
        lookup->round++;
        lookup->round_routes.bytes = NULL;
    }
    return true;
}
