#include "format/json/json.h"
#include "format/json/member_table.h"

bool json_path_of_key(struct json_path *path, struct arena *arena, struct str key)
{
    struct json_step *step = ARENA_NEW(arena, struct json_step);

    if (!step)
        return false;
    *step = (struct json_step){ key, JSON_NO_INDEX };
    *path = (struct json_path){ step, 1 };
    return true;
}

static int64_t index_of_key(struct str key)
{
    struct number number = number_read(key);
    bool plain = number.kind == NUMBER_INT && is_digit(key.bytes[0]) && json_is_number(key);

    return plain ? number.integer : JSON_NO_INDEX;
}

bool json_path_of_pointer(struct json_path *path, struct arena *arena, struct str pointer)
{
    struct json_step *steps = ARENA_ARRAY(arena, struct json_step, pointer.len + 1);
    char *to = arena_alloc(arena, pointer.len + 1);
    size_t count = 0;

    if (!steps || !to)
        return false;
    for (const char *p = pointer.bytes, *end = p + pointer.len; p < end; count++) {
        char *key = to;

        for (p += *p == '/'; p < end && *p != '/'; p++) {
            bool escape = *p == '~' && p + 1 < end && (p[1] == '0' || p[1] == '1');

            *to++ = escape ? "~/"[*++p - '0'] : *p;
        }
        steps[count].key = str_between(key, to);
        steps[count].index = index_of_key(steps[count].key);
    }
    *path = (struct json_path){ steps, count };
    return true;
}

/* From one value, by walking its text */

static bool get_step(struct arena *arena, struct json_step step, struct value *value)
{
    struct json_walk walk = json_walk(arena, *value);
    int64_t index = step.index;

    if (!walk.map && index < 0 && index != JSON_NO_INDEX)
        index += (int64_t)json_length(*value);
    *value = value_missing();
    for (int64_t i = 0; json_next(&walk); i++) {
        if (walk.map ? step.key.bytes && str_equal(value_str(walk.key), step.key) : i == index)
            *value = walk.value;
        if (!walk.map && i >= index)
            break;
    }
    return !walk.failed;
}

bool json_get(struct arena *arena, struct value from, const struct json_path *path,
              struct value *found)
{
    if (path->spelled.bytes && from.kind == VALUE_MAP) {
        *found = from;
        if (!get_step(arena, (struct json_step){ path->spelled, JSON_NO_INDEX }, found))
            return false;
        if (found->kind != VALUE_MISSING)
            return true;
    }
    *found = from;
    for (size_t i = 0; i < path->count; i++) {
        if (found->kind != VALUE_MAP && found->kind != VALUE_LIST)
            *found = value_missing();
        else if (!get_step(arena, path->steps[i], found))
            return false;
    }
    return true;
}

/* From many rows, by their index */

/* A step, with the first bytes of its key ready to compare as one word. */
struct probe {
    struct json_step step;
    uint64_t head, mask;
    size_t quoted_len; /* 0 if it has no key */
};

struct path_reader {
    struct column_reader reader;
    const struct json_index *index;
    struct json_path path;
    struct probe spelled; /* with no key where no row can have it */
    struct probe probes[];
};

/* A value lies between two tokens. If it has none inside, `after` is `before + 1`. Zeroed, it is
 * missing. */
struct token_range {
    size_t before, after;
};

static struct probe probe_of(struct json_step step)
{
    struct probe probe = { step };
    size_t head = min_size(step.key.len, sizeof probe.head);

    if (step.key.bytes) {
        memcpy(&probe.head, step.key.bytes, head);
        memset(&probe.mask, 0xff, head);
        probe.quoted_len = step.key.len + 2;
    }
    return probe;
}

/* Backwards, as the last of equal keys counts. */
static ALWAYS_INLINE bool find_member(const struct json_index *index, size_t closer,
                                      const struct probe *probe, bool hashed,
                                      struct token_range *place)
{
    const uint32_t *tokens = index->tokens;
    const char *text = index->text.bytes;

    if (UNLIKELY(hashed) && closer - index->mates[closer] > WIDE_MAP_TOKENS && probe->quoted_len) {
        place->after = member_table_find(index, closer, probe->step.key);
        place->before = place->after ? member_colon(index, place->after) : 0;
        return place->after;
    }
    for (size_t after = closer, first = index->mates[closer] + 1; after > first;) {
        size_t colon = member_colon(index, after);
        const char *key = text + tokens[colon - 1] + 2;

        if (UNLIKELY((load_u64(key) & probe->mask) == probe->head) &&
            tokens[colon] - tokens[colon - 1] - 1 == probe->quoted_len &&
            (probe->step.key.len <= 8 ||
             !memcmp(key, probe->step.key.bytes, probe->step.key.len))) {
            *place = (struct token_range){ colon, after };
            return true;
        }
        after = colon - 1;
    }
    return false;
}

static bool find_element(const struct json_index *index, size_t closer, int64_t nth,
                         struct token_range *place)
{
    const uint32_t *tokens = index->tokens;
    size_t opener = index->mates[closer];
    bool forwards = nth >= 0;
    size_t at = forwards ? opener : closer, stop = forwards ? closer : opener;
    size_t stride = forwards ? 1 : SIZE_MAX;

    if (nth == JSON_NO_INDEX || tokens[closer] == tokens[opener] + 1)
        return false;
    for (int64_t left = forwards ? nth : -nth - 1; at != stop; left--) {
        size_t next = at + stride;

        if (next != stop && index->text.bytes[tokens[next]] != ',')
            next = index->mates[next] + stride;
        if (!left) {
            *place = (struct token_range){ min_size(at, next), max_size(at, next) };
            return true;
        }
        at = next;
    }
    return false;
}

/* Go from each place to its member or element. */
static ALWAYS_INLINE void take_step(const struct json_index *index, struct probe probe, bool hashed,
                                    struct token_range *restrict places, size_t count)
{
    for (struct token_range *place = places; place < places + count; place++) {
        size_t closer = place->after - 1;
        bool found = false;

        if (LIKELY(place->after > place->before + 1))
            found = LIKELY(index->text.bytes[index->tokens[closer]] == '}')
                        ? find_member(index, closer, &probe, hashed, place)
                        : find_element(index, closer, probe.step.index, place);
        if (UNLIKELY(!found))
            *place = (struct token_range){ 0 };
    }
}

static __attribute__((noinline)) void take_steps(const struct json_index *index,
                                                 const struct probe *probes, size_t steps,
                                                 bool hashed, const uint32_t *rows,
                                                 struct token_range *restrict places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        places[i] = (struct token_range){ 0, index->closers[rows[i]] + 1 };
    for (size_t i = 0; i < steps; i++)
        if (hashed)
            take_step(index, probes[i], true, places, count);
        else
            take_step(index, probes[i], false, places, count);
}

/* Few enough rows to stay in the nearest cache for all the steps of a path. */
enum { ROWS_AT_ONCE = 64 };

static bool read_rows(const struct path_reader *path, bool hashed, const uint32_t *rows,
                      size_t count, struct value *restrict out, struct arena *arena)
{
    const struct json_index index = *path->index;
    bool by_walking = index.lexed.escaped_keys || !path->path.count;
    struct token_range places[ROWS_AT_ONCE], spelled[ROWS_AT_ONCE];

    take_steps(path->index, path->probes, by_walking ? 0 : path->path.count, hashed, rows, places,
               count);
    if (path->spelled.quoted_len && !by_walking) {
        take_steps(path->index, &path->spelled, 1, hashed, rows, spelled, count);
        for (size_t i = 0; i < count; i++)
            places[i] = spelled[i].after ? spelled[i] : places[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(by_walking || index.rows[rows[i]].flags & VALUE_EDN_TWIN)) {
            if (!json_decode(arena, index.rows[rows[i]], &out[i]) ||
                !json_get(arena, out[i], &path->path, &out[i]))
                return false;
        } else if (places[i].after) {
            size_t from = index.tokens[places[i].before] + 1, to = index.tokens[places[i].after];

            if (!json_indexed_value(&index, (struct str){ index.text.bytes + from, to - from },
                                    arena, &out[i]))
                return false;
        } else {
            out[i] = value_missing();
        }
    }
    return true;
}

static bool read_path(const struct column_reader *reader, UNUSED uint32_t field,
                      const uint32_t *selection, size_t count, struct value *out,
                      struct arena *arena)
{
    const struct path_reader *path = (const struct path_reader *)reader;
    struct member_table *members = path->index->members;
    bool hashed = members && ++members->paths > SEARCHED_PATHS;
    uint32_t numbered[ROWS_AT_ONCE];

    for (size_t first = 0; first < count; first += ROWS_AT_ONCE) {
        for (uint32_t i = 0; i < ROWS_AT_ONCE; i++)
            numbered[i] = (uint32_t)first + i;
        if (!read_rows(path, hashed, selection ? selection + first : numbered,
                       min_size(count - first, ROWS_AT_ONCE), out + first, arena))
            return false;
    }
    return true;
}

bool json_index_rows(struct batch *batch, struct error *err)
{
    if (json_index_of(batch))
        return true;

    struct json_scan scan = { batch->arena, batch->simd, .lines = true };
    const struct value *rows = batch->rows.values || batch->rows.reader ? batch_rows(batch) : NULL;
    struct str text = batch_text(batch);

    if (!text.bytes || !json_scan(&scan, text))
        return error_memory(err);
    if (scan.problem || scan.index->count != batch->count) {
        error_set(err, ERROR_FAILED, NO_SPAN, 0, "a row is not JSON: %s",
                  scan.problem ? scan.problem : "it is empty");
        err->row = scan.problem ? scan.index->count + 1 : 0;
        return false;
    }
    if (rows && !scan.kept)
        scan.index->rows = rows; /* with their twins */
    if (batch->columns)
        batch_replace_rows(batch, scan.index->rows);
    batch->fields = (struct column){ .reader = &scan.index->reader };
    return true;
}

bool json_column(struct batch *batch, const struct json_path *path, struct column *column,
                 struct error *err)
{
    if (!json_index_rows(batch, err))
        return false;

    const struct json_index *index = json_index_of(batch);
    struct path_reader *reader =
        arena_alloc(batch->arena, sizeof *reader + path->count * sizeof(struct probe));
    struct str spelled = path->spelled;

    if (!reader)
        return error_memory(err);
    if (!index->lexed.dotted_keys && spelled.len && spelled.len <= JSON_DOTTED_KEY_MAX &&
        (memchr(spelled.bytes, '.', spelled.len) || memchr(spelled.bytes, '[', spelled.len)))
        spelled = (struct str){ 0 };
    *reader = (struct path_reader){
        { read_path }, index, *path, probe_of((struct json_step){ spelled, JSON_NO_INDEX })
    };
    for (size_t i = 0; i < path->count; i++)
        reader->probes[i] = probe_of(path->steps[i]);
    *column = (struct column){ .reader = &reader->reader, .selection = batch->fields.selection };
    return true;
}
