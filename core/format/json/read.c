/* JSON Lines, and JSON as any row of values, of which an array gives its elements. */
#include "format/json/scan.h"
#include "format/reader.h"

/* Framing */

struct scan_state {
    struct json_quoting quoting;
    size_t depth;
    bool array; /* the value at the top is one */
};

/* Records end at a newline or a bracket at the top, and before a comma in an array there. */
struct cut {
    size_t at;
    bool found, within;
};

static inline void cut_in_segment(const struct scan_state *place, size_t base, uint64_t newlines,
                                  uint64_t commas, bool first, struct cut *cut)
{
    bool within = place->depth == 1 && place->array;
    uint64_t ends = within ? commas : place->depth ? 0 : newlines;

    if (ends)
        *cut = (struct cut){ base + (first ? bits_first(ends) : bits_last(ends)) + !within, true,
                             within };
}

static void cut_in_word(struct scan_state *place, const char *text, size_t base, uint64_t brackets,
                        uint64_t newlines, uint64_t commas, bool first, struct cut *cut)
{
    for (; brackets && !(first && cut->found); brackets &= brackets - 1) {
        uint64_t before = (brackets & -brackets) - 1;
        size_t at = base + bits_first(brackets);

        cut_in_segment(place, base, newlines & before, commas & before, first, cut);
        if (first && cut->found)
            return;
        newlines &= ~before;
        commas &= ~before;
        if ((text[at] | 0x20) == '{') {
            place->array = place->depth++ ? place->array : text[at] == '[';
        } else if (!(place->depth -= place->depth > 0)) {
            *cut = (struct cut){ at + 1, true, false };
        }
    }
    if (!(first && cut->found))
        cut_in_segment(place, base, newlines, commas, first, cut);
}

/* The last end of a record in text, or the first. */
static struct cut find_cut(struct scan_state *place, const struct simd *simd, struct str text,
                           bool first)
{
    struct byte_set bracket_set = byte_set_of(STR("{}[]"));
    uint64_t quotes[STRIP_WORDS], backslashes[STRIP_WORDS], brackets[STRIP_WORDS];
    uint64_t newlines[STRIP_WORDS], commas[STRIP_WORDS];
    struct cut cut = { 0 };

    for (size_t word = 0; word < bitmap_words(text.len) && !(first && cut.found); word++) {
        size_t i = word % STRIP_WORDS;

        if (!i) {
            struct str strip = strip_at(text, word);

            simd->match(strip, '"', '"', quotes);
            simd->match(strip, '\\', '\\', backslashes);
            simd->match(strip, '\n', '\n', newlines);
            simd->match(strip, ',', ',', commas);
            simd->match_set(strip, &bracket_set, brackets);
        }

        uint64_t outside = ~json_strings(&place->quoting, &quotes[i], &backslashes[i]);

        if (word == text.len / 64) /* the next bytes go on from the middle of this word */
            place->quoting.escaped = backslashes[i] >> (text.len - 1) % 64;
        cut_in_word(place, text.bytes, word * 64, brackets[i] & outside, newlines[i] & outside,
                    commas[i] & outside, first, &cut);
    }
    return cut;
}

/* No value holds }, a newline and {, so what comes before the last of those need not be read. */
static size_t last_sure_start(struct str text)
{
    for (const char *p = text.bytes + text.len - 1; p > text.bytes + 2;) {
        if (!(p = memrchr(text.bytes + 2, '\n', (size_t)(p - text.bytes - 2))))
            break;
        if (p[1] == '{' && p[-1 - (p[-1] == '\r')] == '}')
            return (size_t)(p + 1 - text.bytes);
    }
    return 0;
}

static size_t frame_json(const struct layout *layout, void *state, const struct simd *simd,
                         struct str bytes, bool *within)
{
    struct scan_state *place = state;
    bool in_array = place->depth && place->array;
    /* To leave out a broken record is to find its end, which must not depend on the blocks. */
    size_t sure = in_array || layout->skips_bad ? 0 : last_sure_start(bytes);

    if (sure)
        *place = (struct scan_state){ 0 };

    struct cut cut = find_cut(place, simd, str_after(bytes, sure), false);

    *within = cut.within;
    return sure + cut.at;
}

/* Reading */

struct progress {
    bool in_array;
    size_t window; /* bytes to scan at once: few after a bad record, as the next may be near */
    bool nulled;   /* the chunk has been through null_for_nan */
};

static size_t nan_length(struct str text)
{
    static const char *const words[] = { "NaN", "Infinity", "-Infinity" };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (*text.bytes == *words[i] && str_starts_with(text, str_of(words[i])))
            return strlen(words[i]);
    return 0;
}

/* Copy text with null for Python's NaN and infinities. NULL bytes where memory runs out. */
static struct str null_for_nan(struct arena *arena, struct str text)
{
    char *copy = arena_alloc(arena, text.len + text.len / 3), *to = copy;
    bool quoted = false, escaped = false;

    while (copy && text.len) {
        char c = *text.bytes;
        size_t len = quoted ? 0 : nan_length(text);

        text = str_after(text, max_size(len, 1));
        if (len) {
            to = mempcpy(to, "null", strlen("null"));
            continue;
        }
        *to++ = c;
        quoted = c != '\n' && quoted != (c == '"' && !escaped);
        escaped = quoted && c == '\\' && !escaped;
    }
    return str_between(copy, to);
}

static struct scan_state place_between_records(bool in_array)
{
    return (struct scan_state){ .depth = in_array, .array = in_array };
}

static struct str next_window(const struct chunk *chunk, struct progress *progress,
                              const struct simd *simd)
{
    while (progress->window < chunk->rest.len) {
        struct str text = { chunk->rest.bytes, progress->window };
        struct scan_state place = place_between_records(progress->in_array);

        progress->window *= 4;
        if (chunk->layout->format == &format_jsonl)
            text.len = memchr(text.bytes, '\n', text.len) ? whole_lines(text) : 0;
        else
            text.len = find_cut(&place, simd, text, false).at;
        if (text.len)
            return text;
    }
    return chunk->rest;
}

static bool number_rows(struct json_scan *scan, struct str text, struct batch *batch)
{
    const struct json_index *index = scan->index;
    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, index->count), line = 0;
    size_t counted = 0;

    for (size_t row = 0; offsets && row < index->count; row++) {
        size_t at = json_source_offset(scan, (size_t)(index->rows[row].bytes - index->text.bytes));

        line +=
            (uint32_t)batch->simd->count((struct str){ text.bytes + counted, at - counted }, '\n');
        offsets[row] = line;
        counted = at;
    }
    batch->origin.line_offsets = offsets;
    return offsets;
}

/* The length of the broken record that the rest of the chunk starts with. */
static size_t bad_length(struct chunk *chunk, struct progress *progress,
                         const struct json_scan *scan)
{
    if (scan->lines)
        return first_line(chunk->rest);

    struct scan_state place = place_between_records(scan->in_array);
    struct cut cut = find_cut(&place, scan->simd, chunk->rest, true);
    struct str after = str_after(scan->index->text, scan->bad_at + 1);

    progress->in_array = cut.found && cut.within;
    if (cut.found)
        return cut.at;
    /* It runs to the end: either the file was cut off, or it hides the records after it. */
    chunk->fatal = !chunk->ends_within && memchr(after.bytes, '}', after.len);
    return chunk->rest.len;
}

static bool pass_bad(struct chunk *chunk, struct progress *progress, struct json_scan *scan,
                     size_t limit)
{
    /* What an array lacks is blamed on the end of its last element. */
    size_t back = scan->bad_start && !strcmp(scan->problem, JSON_OPEN_ARRAY);
    size_t start = min_size(json_source_offset(scan, scan->bad_start - back) + back, limit);
    size_t at = back ? start : min_size(json_source_offset(scan, scan->bad_at), limit - 1);
    struct str before = { chunk->rest.bytes + start, at - min_size(at, start) };
    size_t lines = scan->simd->count(before, '\n');

    chunk_pass(chunk, scan->simd, start);

    struct str problem = lines ? arena_printf(scan->arena, "broken JSON: %s on line %llu",
                                              scan->problem, 0ULL + chunk->line + lines)
                               : arena_printf(scan->arena, "broken JSON: %s", scan->problem);

    chunk_pass_bad(chunk, scan->simd, bad_length(chunk, progress, scan), problem.bytes);
    progress->window = 1024;
    return problem.bytes;
}

static bool read_json(struct chunk *chunk, struct batch *batch)
{
    struct progress *progress = chunk->state;
    bool lines = chunk->layout->format == &format_jsonl;

    if (!progress) {
        if (!(chunk->state = progress = ARENA_NEW(batch->arena, struct progress)))
            return false;
        *progress = (struct progress){ chunk->starts_within, SIZE_MAX };
    }

    struct str text = next_window(chunk, progress, batch->simd);
    struct json_scan scan = { batch->arena, batch->simd, lines, !lines, progress->in_array };

    if (!json_scan(&scan, text))
        return false;
    if (scan.problem && !progress->nulled) {
        progress->nulled = true;
        chunk->rest = null_for_nan(batch->arena, chunk->rest);
        return chunk->rest.bytes && read_json(chunk, batch);
    }
    json_set_rows(batch, &scan);
    batch->origin.line = chunk->line;
    if (!scan.verbatim && !number_rows(&scan, text, batch))
        return false;
    if (scan.problem)
        return pass_bad(chunk, progress, &scan, text.len);
    progress->in_array = scan.in_array;
    chunk->more = false;
    if (text.len < chunk->rest.len) {
        chunk_pass(chunk, batch->simd, text.len);
    } else if (scan.in_array && !chunk->ends_within) {
        struct str last = str_trim(text);

        chunk_pass(chunk, batch->simd, (size_t)(last.bytes + last.len - text.bytes));
        chunk_pass_bad(chunk, batch->simd, chunk->rest.len, "broken JSON: " JSON_OPEN_ARRAY);
    }
    return true;
}

/*
 * In a file of objects one to a line, a line is the surest end of a broken one. So where those are
 * to be left out, it is read as JSON Lines.
 */
static bool sniff_json(struct layout *layout, const struct head *head,
                       const struct read_options *options, UNUSED struct error *err)
{
    struct str text = str_trim(head->text);
    size_t objects = 0, others = 0;

    layout->skips_bad = options->skip_bad;
    if (!options->skip_bad || str_starts_with(text, STR("[")))
        return true;
    for (; text.len; text = str_after(text, first_line(text))) {
        struct str line = str_trim((struct str){ text.bytes, first_line(text) });

        if (text.bytes[0] == '{' && str_ends_with(line, STR("}")))
            objects++;
        else
            others += line.len && (is_space(text.bytes[0]) || line.len == 1);
    }
    if (objects > others)
        layout->format = &format_jsonl;
    return true;
}

/* A bracket alone on the first line starts no JSON Lines, whatever the file is called. */
static bool sniff_jsonl(struct layout *layout, const struct head *head,
                        const struct read_options *options, struct error *err)
{
    struct str text = str_trim(head->text);

    if (options->format ||
        !str_in_list(str_trim((struct str){ text.bytes, first_line(text) }), "[ {"))
        return true;
    layout->format = &format_json;
    return sniff_json(layout, head, options, err);
}

bool looks_like_json(const struct head *head)
{
    struct str text = str_trim(head->text);
    struct json_scan scan = { head->arena, head->simd, .unwrap = true };

    if (!text.len || (text.bytes[0] | 0x20) != '{')
        return false;
    if (text.bytes[0] == '{' && str_starts_with(str_trim(str_after(text, 1)), STR("\"")))
        return memchr(text.bytes, ':', text.len);
    text.len = min_size(text.len, 256);
    /* A log line may start as [12] or [2024-01-05]. Only the cut may be what is wrong. */
    return json_scan(&scan, text) &&
           (!scan.problem || (scan.index->text.len - scan.bad_at < 32 && text.len == 256) ||
            str_starts_with(scan.index->text, STR("[{\"")));
}

const struct format format_json = {
    "json", "json geojson", SHAPE_RECORDS, 16 << 10, sniff_json, frame_json, read_json,
};

const struct format format_jsonl = {
    "jsonl", "jsonl ndjson", SHAPE_RECORDS, 0, sniff_jsonl, .read = read_json,
};
