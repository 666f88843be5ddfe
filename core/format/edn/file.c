/* Files of EDN: each form at the top is a record. */
#include "format/bits.h"
#include "format/edn/edn.h"
#include "format/reader.h"

/* Zeroed, it is between forms. */
struct scan_state {
    size_t depth;
    bool in_string, in_comment, escaped;
    bool prefixed; /* a tag or a discard may be waiting for its form */
};

static void pass_mark(struct scan_state *at, char c)
{
    if (c == '"') {
        at->in_string = !at->in_string;
        at->prefixed &= at->in_string || at->depth;
    } else if (at->in_string) {
        return;
    } else if (c == '{' || c == '[' || c == '(') {
        at->depth++;
    } else if (c == '}' || c == ']' || c == ')') {
        at->depth -= at->depth > 0;
        at->prefixed = false;
    } else {
        at->in_comment = c == ';';
        at->prefixed |= c == '#';
    }
}

/* Pass bytes, and give how many lie before the end of the first or last line that ends a form. */
static size_t find_end(struct scan_state *at, const struct simd *simd, struct str bytes, bool first)
{
    struct byte_set marks = byte_set_of(STR("{}[]()\"\\;#\n"));
    uint64_t bits[STRIP_WORDS];
    size_t whole = 0, escaped = at->escaped ? 0 : SIZE_MAX;

    for (size_t word = 0; word < bitmap_words(bytes.len); word++) {
        if (word % STRIP_WORDS == 0)
            simd->match_set(strip_at(bytes, word), &marks, bits);
        for (uint64_t rest = bits[word % STRIP_WORDS]; rest; rest &= rest - 1) {
            size_t i = word * 64 + bits_first(rest);
            char c = bytes.bytes[i];

            if (i == escaped || (at->in_comment && c != '\n'))
                continue;
            if (c == '\\')
                escaped = i + 1;
            else
                pass_mark(at, c);
            if (c == '\n' && !at->in_string && !at->depth && !at->prefixed)
                whole = i + 1;
            if (whole && first)
                return whole;
        }
    }
    at->escaped = escaped == bytes.len;
    return whole;
}

static size_t frame_edn(UNUSED const struct layout *layout, void *state, const struct simd *simd,
                        struct str bytes, UNUSED bool *within)
{
    return find_end(state, simd, bytes, false);
}

static bool pass_bad(struct chunk *chunk, const struct edn_reader *reader, struct batch *batch)
{
    size_t len = find_end(&(struct scan_state){ 0 }, batch->simd, chunk->rest, true);
    struct str problem = arena_printf(batch->arena, "broken EDN: %s", reader->problem);

    /* One that never ends hides all the records after it. */
    chunk->fatal = !len && first_line(chunk->rest) < chunk->rest.len;
    chunk_pass_bad(chunk, batch->simd, len ? len : chunk->rest.len, problem.bytes);
    return problem.bytes;
}

static bool read_forms(struct chunk *chunk, struct batch *batch, struct edn_reader *reader)
{
    struct value *rows = NULL;
    uint32_t *offsets = NULL;
    uint64_t line = chunk->line;
    size_t count = 0;
    bool ok;

    while ((ok = edn_skip_space(reader))) {
        chunk_pass(chunk, batch->simd, chunk->rest.len - reader->rest.len);
        if (!reader->rest.len)
            break;
        rows = arena_grow(batch->arena, rows, count, sizeof *rows);
        offsets = arena_grow(batch->arena, offsets, count, sizeof *offsets);
        if (!rows || !offsets)
            return false;
        if (!(ok = edn_read(reader, &rows[count])))
            break;
        offsets[count++] = (uint32_t)(chunk->line - line);
        chunk_pass(chunk, batch->simd, chunk->rest.len - reader->rest.len);
    }
    batch_set_rows(batch, rows, count);
    batch->origin = (struct origin){ .line = line, .line_offsets = offsets };
    return ok || (reader->problem && pass_bad(chunk, reader, batch));
}

static bool read_edn(struct chunk *chunk, struct batch *batch)
{
    struct edn_reader reader = { batch->arena, chunk->rest };
    bool ok = read_forms(chunk, batch, &reader);

    edn_reader_release(&reader);
    return ok;
}

bool looks_like_edn(const struct head *head)
{
    struct edn_reader reader = { head->arena, head->text };
    bool spaced = edn_skip_space(&reader);
    struct str text = reader.rest;

    edn_reader_release(&reader);
    while (text.len && (is_space(text.bytes[0]) || strchr("[(", text.bytes[0])))
        text = str_after(text, 1);
    if (str_starts_with(text, STR("#:"))) /* a map's namespace */
        while (text.len && !strchr("{\n", text.bytes[0]))
            text = str_after(text, 1);
    return spaced && str_starts_with(text, STR("{")) &&
           str_starts_with(str_trim(str_after(text, 1)), STR(":"));
}

const struct format format_edn = { "edn", "edn", SHAPE_RECORDS, .frame = frame_edn,
                                   .read = read_edn };
