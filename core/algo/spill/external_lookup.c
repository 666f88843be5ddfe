#include "algo/spill/external_lookup.h"

#include <stdlib.h>

enum { OWN_ROUTE = PARTITION_COUNT, ROUTES, REPLIES_MIN = 64 };

struct inquiry {
    struct context *context;
    struct partition_options options;
    struct partitions *questions;
    struct tape routes; /* a frame for each round */
    struct tape answers[ROUTES];
    size_t rounds;

    /* Collecting. */
    struct tape_reader route_reader, readers[ROUTES];
    size_t round;
    struct str round_routes; /* NULL bytes between rounds */
    size_t row;
    bool answered; /* whether that row has been, in part */
};

static struct inquiry *open_with(struct context *context, struct partition_options options,
                                 struct error *err)
{
    struct inquiry *inquiry = malloc(sizeof *inquiry);
    struct partitions *questions = inquiry ? partitions_open(context, options, err) : NULL;

    if (!questions) {
        free(inquiry);
        error_memory(err);
        return NULL;
    }
    *inquiry = (struct inquiry){ context, options, questions, partitions_tape(questions),
                                 .route_reader.tape = &inquiry->routes };
    for (size_t r = 0; r < ROUTES; r++) {
        inquiry->answers[r] = partitions_tape(questions);
        inquiry->readers[r].tape = &inquiry->answers[r];
    }
    return inquiry;
}

struct inquiry *inquiry_open(struct context *context, bool has_rows, struct error *err)
{
    return open_with(context, (struct partition_options){ 1, .has_rows = has_rows }, err);
}

void inquiry_close(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    for (size_t r = 0; r < ROUTES; r++) {
        tape_reader_release(&inquiry->readers[r]);
        tape_release(&inquiry->answers[r]);
    }
    tape_reader_release(&inquiry->route_reader);
    tape_release(&inquiry->routes);
    partitions_close(inquiry->questions);
    free(inquiry);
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

bool inquiry_ask(struct inquiry *inquiry, const struct questions *questions, struct error *err)
{
    const struct partition_rows items = questions->items;
    const uint32_t *asked = questions->asked;
    size_t count = questions->round_rows;
    unsigned depth = inquiry->options.depth;

    if (!tape_reserve(&inquiry->routes, FRAME_OVERHEAD + count, err))
        return false;

    char *routes = frame_put_length(inquiry->routes.next, count);

    memset(routes, OWN_ROUTE, count);
    for (size_t i = 0; i < items.count; i++)
        routes[asked ? asked[i] : i] = (char)partition_of(items.keys[i], depth);
    inquiry->routes.next = routes + count;
    inquiry->rounds++;
    return partitions_add(inquiry->questions, 0, &items, err);
}

struct tape *inquiry_own_answers(struct inquiry *inquiry)
{
    return &inquiry->answers[OWN_ROUTE];
}

bool inquiry_seal(struct inquiry *inquiry, struct error *err)
{
    return partitions_seal(inquiry->questions, err) && tape_seal(&inquiry->routes, err) &&
           tape_seal(&inquiry->answers[OWN_ROUTE], err);
}

/* Solving */

struct solving {
    struct inquiry *inquiry;
    docket_visitor *solve;
    void *arg;
    struct key_table *tables; /* for each worker */
};

struct docket inquiry_docket(struct inquiry *inquiry, size_t partition, struct error *err)
{
    bool may_split = inquiry->options.depth < PARTITION_DEPTH_MAX;

    return (struct docket){
        .inquiry = inquiry,
        .partition = partition,
        .blocks = partition_blocks(inquiry->questions, partition),
        .error = err,
        .answers = &inquiry->answers[partition],
        .share = may_split ? partition_share(inquiry->context) : SIZE_MAX,
    };
}

static bool read_block(struct docket *docket, size_t block)
{
    arena_reset(&docket->arena);
    if (!context_check(docket->inquiry->context, docket->error) ||
        !partition_read(docket->inquiry->questions, docket->partition, block, &docket->arena,
                        &docket->block, docket->error))
        return false;
    docket->ids = ARENA_ARRAY(&docket->arena, uint32_t, docket->block.count);
    return docket->ids || error_memory(docket->error);
}

bool docket_scan(struct docket *docket, docket_visitor *visit, void *arg)
{
    bool ok = true;

    for (size_t block = 0; ok && block < docket->blocks && !docket->too_large; block++)
        ok = read_block(docket, block) && visit(arg, docket);
    arena_release(&docket->arena);
    return ok;
}

bool answers_copy(struct tape_reader *from, struct tape *to, struct error *err)
{
    while (tape_advance(from, err)) {
        struct value answer = frame_take(&from->next);

        if (answer.kind == VALUE_NIL)
            return true;
        if (to && !answers_add(to, value_str(answer), err))
            return false;
    }
    return false;
}

static bool start_round(struct inquiry *inquiry, struct error *err)
{
    if (!tape_advance(&inquiry->route_reader, err))
        return false;
    inquiry->round_routes = value_str(frame_take(&inquiry->route_reader.next));
    inquiry->row = 0;
    return true;
}

static bool ask_again(void *finer, struct docket *docket)
{
    return inquiry_ask(finer, &(struct questions){ docket->block.count, docket->block },
                       docket->error);
}

static bool copy_all_answers(struct inquiry *finer, struct tape *to, struct error *err)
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
static bool solve_in_parts(struct solving solving, struct docket *docket, unsigned worker)
{
    struct partition_options options = solving.inquiry->options;
    struct error *err = docket->error;

    options.depth++;
    docket->too_large = false;
    key_table_release(docket->table);
    tape_release(docket->answers);
    solving.inquiry = open_with(solving.inquiry->context, options, err);

    bool ok = solving.inquiry && docket_scan(docket, ask_again, solving.inquiry) &&
              inquiry_seal(solving.inquiry, err);

    for (size_t p = 0; ok && p < PARTITION_COUNT; p++)
        ok = solve_partition(&solving, p, worker, err);
    ok = ok && copy_all_answers(solving.inquiry, docket->answers, err);
    inquiry_close(solving.inquiry);
    return ok;
}

static bool solve_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    const struct solving *solving = arg;
    struct docket docket = inquiry_docket(solving->inquiry, partition, err);

    docket.table = &solving->tables[worker];
    key_table_clear(docket.table);
    return (!docket.blocks || solving->solve(solving->arg, &docket)) &&
           (!docket.too_large || solve_in_parts(*solving, &docket, worker)) &&
           tape_seal(docket.answers, err);
}

bool inquiry_solve(struct inquiry *inquiry, docket_visitor *solve, void *arg, struct error *err)
{
    struct context *context = inquiry->context;
    struct solving solving = { inquiry, solve, arg,
                               calloc(context->threads, sizeof *solving.tables) };

    if (!solving.tables)
        return error_memory(err);

    bool ok = inquiry_seal(inquiry, err) &&
              partitions_finish_each(context, solve_partition, &solving, err);

    for (unsigned worker = 0; worker < context->threads; worker++)
        key_table_release(&solving.tables[worker]);
    free(solving.tables);
    return ok;
}

/* Collecting */

size_t inquiry_rounds_collected(const struct inquiry *inquiry)
{
    return inquiry->round;
}

/* Where replies go. Answers are copied, as the next call reads other blocks over them. */
struct tray {
    uint32_t *rows;
    struct value *answers;
    size_t count, most;
    char *text, *end;
};

/* Go on with the round until it ends, the tray is full, or an answer is too long for it. */
static bool fill_tray(struct inquiry *inquiry, unsigned wanted, struct tray *shared,
                      struct error *err)
{
    const unsigned char *routes = (const unsigned char *)inquiry->round_routes.bytes;
    size_t row = inquiry->row, rows = inquiry->round_routes.len;
    bool answered = inquiry->answered;
    struct tray tray = *shared;

    while (row < rows && tray.count < tray.most) {
        struct tape_reader *reader = &inquiry->readers[routes[row]];

        if (!tape_advance(reader, err))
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
    inquiry->row = row;
    inquiry->answered = answered;
    *shared = tray;
    return true;
}

/* The length of the answer that comes next, or 0. */
static bool peek_length(struct inquiry *inquiry, size_t *len, struct error *err)
{
    struct tape_reader *reader =
        &inquiry->readers[(unsigned char)inquiry->round_routes.bytes[inquiry->row]];

    if (!tape_advance(reader, err))
        return false;
    *len = frame_take(&(const char *){ reader->next }).len;
    return true;
}

bool inquiry_collect(struct inquiry *inquiry, unsigned wanted, struct arena *arena,
                     struct replies *replies, struct error *err)
{
    bool starts = !inquiry->round_routes.bytes;
    size_t room;

    if ((starts && !start_round(inquiry, err)) || !peek_length(inquiry, &room, err))
        return false;

    size_t rows = inquiry->round_routes.len, most = 2 * rows + REPLIES_MIN;

    room = wanted & COLLECT_ROUNDS ? room * rows : room + 4 * inquiry->context->chunk_bytes;

    struct tray tray = { ARENA_ARRAY(arena, uint32_t, most), ARENA_ARRAY(arena, struct value, most),
                         .most = most, .text = arena_alloc(arena, room) };

    if (!tray.rows || !tray.answers || !tray.text)
        return error_memory(err);
    tray.end = tray.text + room;
    if (!fill_tray(inquiry, wanted, &tray, err))
        return false;
    arena_trim(arena, tray.text);
    *replies = (struct replies){ tray.rows, tray.answers, tray.count };
    if (inquiry->row == rows) {
        inquiry->round++;
        inquiry->round_routes.bytes = NULL;
    }
    return true;
}
