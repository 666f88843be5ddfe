/*
 * Indexing CSV with SIMD bitmaps, as simdjson does for JSON, and reading its fields.
 *
 * Separators, newlines and quotes are each matched into a bitmap, 64 bytes to a word. The prefix
 * XOR of the quotes gives the bytes inside quotes, which are masked out to leave the ends of
 * fields. That is right only if every quote opens or closes a field, so a word with a quote in the
 * middle of an unquoted field is redone one quote at a time.
 *
 * Framing needs only the end of a chunk's last row. It searches backwards for a point that must be
 * outside quotes, and scans from there, so it seldom reads the whole chunk.
 */
#include "format/csv/csv.h"

#include "format/bits.h"

/* The state that is carried from one word to the next. Zeroed, it is the start of a row. */
struct quoting {
    uint64_t inside; /* all ones or none */
    bool mid_field;  /* so that a quote is text */
    uint64_t separator;
    uint64_t escape; /* 1 after a backslash that is not itself escaped */
};

/* Mark the bytes of a strip that follow an escaping backslash. */
static void match_escaped(struct quoting *state, const struct simd *simd, struct str strip,
                          uint64_t *escaped)
{
    simd->match(strip, '\\', '\\', escaped);
    for (size_t i = 0; i < bitmap_words(strip.len); i++) {
        uint64_t escapes = 0;

        for (uint64_t rest = escaped[i] & ~state->escape; rest;) {
            uint64_t first = rest & -rest;

            escapes |= first;
            rest &= ~(first | first << 1);
        }
        escaped[i] = escapes << 1 | state->escape;
        state->escape = escapes >> (min_size(strip.len - i * 64, 64) - 1) & 1;
    }
}

/* Take escaped bytes out of a strip's quotes, or where the layout has none, out of its newlines. */
static void drop_escaped(const struct layout *layout, struct quoting *state,
                         const struct simd *simd, struct str strip, uint64_t *quotes,
                         uint64_t *newlines)
{
    uint64_t escaped[STRIP_WORDS];

    match_escaped(state, simd, strip, escaped);
    for (size_t i = 0; i < bitmap_words(strip.len); i++) {
        quotes[i] &= layout->quoted ? ~escaped[i] : 0;
        newlines[i] &= layout->quoted ? ~0ULL : ~escaped[i];
    }
}

/* The slow path: find which of a word's quotes open or close a field, and which are plain text. */
static uint64_t real_quotes(uint64_t quotes, uint64_t starts, bool inside)
{
    uint64_t real = 0;

    for (; quotes; quotes &= quotes - 1) {
        uint64_t quote = quotes & -quotes;

        if (!inside && !(quote & starts))
            continue;
        starts |= quote << 1;
        real |= quote;
        inside = !inside;
    }
    return real;
}

/*
 * Give the mask of quoted bytes, which includes each opening quote but not its closing one, and
 * leave only the closing quotes in *quotes. A field may start after any of `leads`. `top` is the
 * word's last valid bit.
 */
static inline uint64_t quoted_bytes(struct quoting *state, uint64_t *quotes, uint64_t leads,
                                    unsigned top)
{
    uint64_t starts = leads << 1 | !state->mid_field;
    uint64_t inside = bits_prefix_xor(*quotes) ^ state->inside;

    if (UNLIKELY(*quotes & inside & ~(starts | *quotes << 1))) {
        *quotes = real_quotes(*quotes, starts, state->inside);
        inside = bits_prefix_xor(*quotes) ^ state->inside;
    }
    *quotes &= ~inside;
    state->inside = -(inside >> 63);
    state->mid_field = !((leads | *quotes) >> top & 1);
    return inside;
}

/* Where a space follows each separator, a quote opens after that space too. */
static void add_padding(struct quoting *state, const struct simd *simd, struct str strip,
                        const uint64_t *ends, uint64_t *leads)
{
    size_t words = bitmap_words(strip.len);

    simd->match(strip, ' ', ' ', leads);
    for (size_t i = 0; i < words; i++)
        leads[i] = ends[i] | (leads[i] & bits_after(ends[i], &state->separator));
    state->separator = ends[words - 1] >> (strip.len - 1) % 64 & 1;
}

/* Framing */

/* The length of text up to the end of the last row that ends in it. */
static size_t scan_rows(const struct layout *layout, struct quoting *state, const struct simd *simd,
                        struct str text)
{
    uint64_t quotes[STRIP_WORDS], ends[STRIP_WORDS], newlines[STRIP_WORDS], leads[STRIP_WORDS];
    size_t whole = 0;

    for (size_t word = 0; word < bitmap_words(text.len); word++) {
        size_t i = word % STRIP_WORDS;

        if (!i) {
            struct str strip = strip_at(text, word);

            simd->match(strip, '"', '"', quotes);
            simd->match(strip, layout->separator, '\n', ends);
            simd->match(strip, '\n', '\n', newlines);
            if (layout->backslashes)
                drop_escaped(layout, state, simd, strip, quotes, newlines);
            if (layout->padded)
                add_padding(state, simd, strip, ends, leads);
        }

        unsigned top = (unsigned)min_size(text.len - word * 64, 64) - 1;
        uint64_t row_ends =
            newlines[i] & ~quoted_bytes(state, &quotes[i], (layout->padded ? leads : ends)[i], top);

        whole = row_ends ? word * 64 + bits_last(row_ends) + 1 : whole;
    }
    return whole;
}

/*
 * A quote between two other bytes, of which the first is plain text, either closes a field or is
 * text itself. Either way what follows is outside quotes, whatever came before. Gives the offset
 * past the last such quote, or 0; sets *any if there are quotes at all.
 */
static size_t last_sync_point(const struct layout *layout, struct str text, bool *any)
{
    for (const char *p = text.bytes + text.len;
         (p = memrchr(text.bytes, '"', (size_t)(p - text.bytes)));) {
        *any = true;
        if (p > text.bytes && p[1] != '"' && p[-1] != '"' && p[-1] != layout->separator &&
            p[-1] != '\n' && p[-1] != ' ')
            return (size_t)(p + 1 - text.bytes);
    }
    return 0;
}

size_t csv_frame(const struct layout *layout, void *state, const struct simd *simd,
                 struct str bytes, UNUSED bool *within)
{
    const struct quoting start = *(struct quoting *)state;
    struct quoting spare;

    if (layout->backslashes)
        return scan_rows(layout, state, simd, bytes);
    if (!layout->quoted)
        return memchr(bytes.bytes, '\n', bytes.len) ? whole_lines(bytes) : 0;
    for (struct quoting *after = state;; after = &spare) {
        const char *newline = memrchr(bytes.bytes, '\n', bytes.len);
        size_t last = newline ? (size_t)(newline - bytes.bytes) : 0;
        bool any = false;
        size_t sync = last_sync_point(layout, (struct str){ bytes.bytes, last }, &any);

        *after = sync ? (struct quoting){ .mid_field = true } : start;
        if (!any)
            sync = last;

        size_t whole = scan_rows(layout, after, simd, str_after(bytes, sync));

        if (whole || !sync || !any)
            return whole ? sync + whole : 0;
        bytes.len = sync - 1;
    }
}

/* Reading fields */

/* What a backslash and a byte stand for; -1 if they stand for themselves. */
static int escaped_byte(char c, bool quoted)
{
    static const char names[] = "\\\t\n\rtnr0", bytes[] = "\\\t\n\r\t\n\r\0";
    const char *name = c ? strchr(names, c) : NULL;

    if (quoted)
        return c == '"' || c == '\\' ? c : -1;
    return name ? bytes[name - names] : -1;
}

static bool unescape(struct value *value, bool quoted, struct arena *arena)
{
    if (!memchr(value->bytes, '\\', value->len))
        return true;

    char *text = arena_alloc(arena, value->len), *to = text;

    if (!text)
        return false;
    for (const char *p = value->bytes, *end = p + value->len; p < end; p++) {
        int byte = *p == '\\' && p + 1 < end ? escaped_byte(p[1], quoted) : -1;

        *to++ = (char)(byte < 0 ? *p : byte);
        p += byte >= 0;
    }
    value->bytes = text;
    value->len = (uint32_t)(to - text);
    return true;
}

/* A field with more text after its closing quote, such as "Big" Joe, is kept as it is. */
static bool unquote_carefully(struct value *value, struct arena *arena)
{
    const char *p = value->bytes + 1, *end = value->bytes + value->len;
    char *text = arena_alloc(arena, value->len), *to = text;

    if (!text)
        return false;
    for (;; p += 2) {
        size_t plain = copy_until(to, str_between(p, end), is_quote);

        to += plain;
        p += plain;
        if (p + 1 >= end || p[1] != '"')
            break;
        *to++ = '"';
    }
    if (p < end && !str_trim(str_between(p + 1, end)).len) {
        value->bytes = text;
        value->len = (uint32_t)(to - text);
    } else if (p[-1] == '\\' && end[-1] == '"' &&
               p < end - 1) { /* the first \" lies past the head */
        value->bytes++;
        value->len -= 2;
        return unescape(value, true, arena);
    }
    return true;
}

static bool unquote(const struct csv_index *index, struct value *values, size_t count,
                    struct arena *arena)
{
    const uint64_t *odd = index->odd_quotes;
    const char *text = index->text.bytes;
    size_t first = 0;

    while (first < count && values[first].bytes[0] != '"') /* Many a column has no quotes. */
        first++;
    for (size_t i = first; i < count; i++) {
        struct value *value = &values[i];
        uint32_t quoted = value->bytes[0] == '"'; /* an empty field starts with its end */
        size_t at = (size_t)(value->bytes - text);

        if (odd && quoted && bitmap_has_any(odd, at, at + value->len)) {
            if (!unquote_carefully(value, arena))
                return false;
        } else {
            value->bytes += quoted;
            value->len -= 2 * quoted;
        }
    }
    return true;
}

static void tidy(const struct layout *layout, uint32_t field, struct value *values, size_t count)
{
    for (struct value *value = values; value < values + count; value++) {
        if (value->kind == VALUE_MISSING)
            *value = value_nil();
        if (value->bytes[value->len] == '\n')
            while (value->len && value->bytes[value->len - 1] == '\r')
                value->len--;
        if (layout->padded && field && value->len && value->bytes[0] == ' ') {
            value->bytes++;
            value->len--;
        }
    }
}

/* Make nil, with its spelling, of each cell that is in a list with commas between. */
static void mark_nils(struct str list, struct value *cells, size_t count)
{
    while (list.len) {
        const char *comma = memchr(list.bytes, ',', list.len);
        size_t len = comma ? (size_t)(comma - list.bytes) : list.len;
        struct str marker = str_trim((struct str){ list.bytes, len });

        for (struct value *cell = cells; marker.len && cell < cells + count; cell++)
            if (str_equal(str_trim(value_str(*cell)), marker)) {
                cell->kind = VALUE_NIL;
                cell->flags = VALUE_MARKERS;
            }
        list = str_after(list, len + (comma != NULL));
    }
}

/* The index, with the flags of one column. */
static struct field_index fields_for(const struct csv_index *index, uint32_t field)
{
    const struct layout *layout = index->layout;
    struct field_index fields = index->fields;

    fields.flags = field < layout->width && layout->types ? layout->types[field].flags : 0;
    return fields;
}

static bool read_fields(const struct column_reader *reader, uint32_t field,
                        const uint32_t *selection, size_t count, struct value *out,
                        struct arena *arena)
{
    const struct csv_index *index = (const struct csv_index *)reader;
    const struct layout *layout = index->layout;
    struct field_index fields = fields_for(index, field);

    field_index_read(&fields.reader, field, selection, count, out, arena);
    if (field >= fields.width || (index->has_returns && field + 1 == fields.width) ||
        layout->padded)
        tidy(layout, field, out, count);
    if (index->has_quotes && !unquote(index, out, count, arena))
        return false;
    for (size_t i = 0; index->has_escapes && i < count; i++)
        if (!unescape(&out[i], layout->quoted, arena))
            return false;
    if (layout->nils)
        mark_nils(str_of(layout->nils), out, count);
    return true;
}

/* A quote, an escape, padding or a return is no part of a plain number, so none need be undone. */
static bool read_numbers(const struct column_reader *reader, uint32_t field,
                         const uint32_t *selection, size_t count, unsigned types,
                         struct vector *out, struct arena *arena)
{
    const struct csv_index *index = (const struct csv_index *)reader;
    struct field_index fields = fields_for(index, field);

    return !index->layout->nils &&
           field_index_read_vector(&fields.reader, field, selection, count, types, out, arena);
}

/* Whether a cell's meaning, or its spelling in output, takes more than its column's flags. */
static bool needs_attention(const struct layout *layout)
{
    for (size_t i = 0; layout->types && i < layout->width; i++)
        if (layout->types[i].flags & VALUE_DECIMAL_COMMA)
            return true;
    return layout->nils;
}

/* Indexing */

static size_t whole_steps(size_t words)
{
    return (words + BITMAP_STEP - 1) / BITMAP_STEP * BITMAP_STEP;
}

/* Leave only those of a strip's quotes that open or close a field. */
static void drop_plain_quotes(struct csv_quotes *strip, const uint64_t *leads, size_t words)
{
    struct quoting state = { strip->inside, strip->mid_field };

    for (size_t i = 0; i < words; i++) {
        uint64_t before = state.inside & 1;
        uint64_t inside = quoted_bytes(&state, &strip->quotes[i], leads[i], 63);

        strip->quotes[i] = inside ^ (inside << 1 | before);
    }
}

/* Remove the separators and newlines that are inside quotes. Gives whether a quote stays open. */
static bool hide_quoted(struct csv_index *index, struct csv_bitmaps *maps, const struct simd *simd)
{
    struct csv_quotes found = { 0 };
    struct quoting state = { 0 };
    uint64_t padded[STRIP_WORDS] = { 0 };

    for (size_t first = 0; first < bitmap_words(index->text.len); first += STRIP_WORDS) {
        struct str strip = strip_at(index->text, first);
        size_t used = bitmap_words(strip.len), words = whole_steps(used);
        const uint64_t *leads = index->layout->padded ? padded : maps->ends + first;

        simd->match(strip, '"', '"', found.quotes);
        memset(found.quotes + used, 0, (words - used) * sizeof *found.quotes);
        if (index->has_returns)
            simd->match(strip, '\r', '\r', found.returns);
        if (index->has_escapes)
            drop_escaped(index->layout, &state, simd, strip, found.quotes, maps->newlines + first);
        if (index->layout->padded)
            add_padding(&state, simd, strip, maps->ends + first, padded);
        while (!simd->hide_quoted(&found, leads, first, words, maps))
            drop_plain_quotes(&found, leads, words);
    }
    index->has_junk = found.has_junk;
    index->odd_quotes = found.has_odd ? maps->odd : NULL;
    return found.inside;
}

/* Remove the separators and newlines that are escaped from a strip's field ends. */
static void hide_escaped(struct str text, struct csv_bitmaps *maps, struct quoting *state,
                         const struct simd *simd, size_t first)
{
    struct str strip = strip_at(text, first);
    uint64_t *ends = maps->ends + first, *newlines = maps->newlines + first, escaped[STRIP_WORDS];

    match_escaped(state, simd, strip, escaped);
    for (size_t i = 0; i < bitmap_words(strip.len); i++) {
        if (first + i == (text.len - 1) / 64) /* the last newline ends its row all the same */
            escaped[i] &= ~(1ULL << (text.len - 1) % 64);
        maps->fields -= (size_t)__builtin_popcountll(ends[i] & escaped[i]);
        ends[i] &= ~escaped[i];
        newlines[i] &= escaped[i];
        maps->rows -= (size_t)__builtin_popcountll(newlines[i]);
    }
}

/* Forget the separators of a last row that never ends. */
static void drop_open_row(struct csv_index *index, struct csv_bitmaps *maps)
{
    index->end = 0;
    for (size_t word = bitmap_words(index->text.len); word--;) {
        for (uint64_t *ends = &maps->ends[word]; *ends; maps->fields--) {
            size_t at = word * 64 + bits_last(*ends);

            if (index->text.bytes[at] == '\n') {
                index->end = at + 1;
                return;
            }
            *ends ^= 1ULL << at % 64;
        }
    }
}

struct csv_index *csv_index(struct arena *arena, const struct simd *simd, struct str text,
                            const struct layout *layout)
{
    size_t used = bitmap_words(text.len), words = whole_steps(used);
    struct csv_index *index = ARENA_NEW(arena, struct csv_index);
    uint64_t *bits = ARENA_ARRAY(arena, uint64_t, 3 * words + 1);

    if (!index || !bits)
        return NULL;

    struct csv_bitmaps maps = { bits, bits + words, bits + 2 * words };
    struct quoting escaping = { 0 };
    bool has_either = text.len && simd->lex_csv(text, layout->separator, &maps);
    size_t lines = maps.rows;

    for (size_t i = used; i < words; i++)
        maps.ends[i] = maps.newlines[i] = 0;
    *index = (struct csv_index){ .layout = layout, .text = text, .end = text.len };
    index->has_quotes = has_either && layout->quoted && memchr(text.bytes, '"', text.len);
    index->has_returns = has_either && memchr(text.bytes, '\r', text.len);
    index->has_escapes = layout->backslashes && memchr(text.bytes, '\\', text.len);
    if (index->has_quotes && hide_quoted(index, &maps, simd))
        drop_open_row(index, &maps);
    for (size_t i = 0; index->has_escapes && !layout->quoted && i < used; i += STRIP_WORDS)
        hide_escaped(text, &maps, &escaping, simd, i);
    index->inner_count = lines - maps.rows;
    index->inner_lines = index->inner_count ? maps.newlines : NULL;
    if (!field_index_init(&index->fields, arena, simd, text, maps.ends, maps.fields, maps.rows,
                          '\n'))
        return NULL;
    index->fields.reader =
        (struct column_reader){ read_fields, read_numbers,
                                .verbatim = !index->has_escapes && !index->has_quotes &&
                                            !index->has_returns && !layout->padded &&
                                            !needs_attention(layout) };
    return index;
}

bool csv_row_is_misquoted(const struct csv_index *index, size_t row)
{
    for (size_t i = index->fields.starts[row]; i < index->fields.starts[row + 1]; i++) {
        struct str field = str_trim(field_index_span(&index->fields, i, i));
        const char *p = field.bytes + 1, *end = field.bytes + field.len;

        if (!field.len || !memchr(field.bytes, '\n', field.len))
            continue;
        p = memchr(p, '"', (size_t)(end - p));
        while (p && p + 1 < end && p[1] == '"')
            p = memchr(p + 2, '"', (size_t)(end - p - 2));
        if (p && p + 1 < end)
            return true;
    }
    return false;
}
