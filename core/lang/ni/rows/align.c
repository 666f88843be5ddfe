/* ni's ways to lay rows out for reading. A table's header is their first row. */
#include "lang/ni/columns/walk.h"
#include "lang/ops.h"

enum { ALIGNED_ROWS = 1024, USUAL_GAP = 2, WIDEST_GAP = 1000 };

struct alignment {
    struct buf text;   /* of each row, with nothing between */
    struct buf sizes;  /* of uint32_t: for each row, its number of cells, then their lengths */
    struct buf widths; /* of uint32_t */
    size_t rows;
};

static bool align_end(struct walk *walk)
{
    struct alignment *held = walk->state;
    const uint32_t *size = (uint32_t *)held->sizes.bytes, *widths = (uint32_t *)held->widths.bytes;
    size_t columns = held->widths.len / sizeof *widths, gap = *(const uint64_t *)walk->params,
           most = 1;
    const char *text = held->text.bytes;

    for (size_t i = 0; i < columns; i++)
        most += widths[i] + gap;
    for (; held->rows; held->rows--) {
        char *room = buf_reserve(&walk->out, most), *to = room, *next = room;
        size_t count = *size++;

        if (!room)
            return error_memory(walk->error);
        for (size_t i = 0; i < columns; next += widths[i++] + gap) {
            size_t len = i < count ? *size++ : 0;

            memset(to, ' ', (size_t)(next - to));
            to = copy_padded(next, text, len);
            text += len + (i < count);
        }
        *to++ = '\n';
        walk->out.len += (size_t)(to - room);
        if (!walk_relieve(walk))
            return false;
    }
    held->text.len = held->sizes.len = held->widths.len = 0;
    return true;
}

static bool align_row(struct walk *walk)
{
    struct alignment *held = walk->state;
    size_t count = walk_filled(walk), size = count * sizeof(uint32_t);
    uint32_t *sizes = (uint32_t *)buf_reserve(&held->sizes, size + sizeof *sizes);

    if (held->widths.len < size)
        buf_repeat(&held->widths, 0, size - held->widths.len);
    if (count) {
        struct str cells = field_index_span(&walk->index, walk->first, walk->first + count - 1);

        buf_add(&held->text, cells.bytes, cells.len + 1);
    }
    if (!sizes || held->widths.failed || held->text.failed)
        return error_memory(walk->error);
    held->sizes.len += size + sizeof *sizes;
    *sizes++ = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        uint32_t *width = (uint32_t *)held->widths.bytes + i;

        sizes[i] = (uint32_t)walk_field(walk, i).len;
        *width = (uint32_t)max_size(*width, sizes[i]);
    }
    return ++held->rows < ALIGNED_ROWS || align_end(walk);
}

static void align_release(void *state)
{
    struct alignment *held = state;

    buf_release(&held->text);
    buf_release(&held->sizes);
    buf_release(&held->widths);
}

static const struct walker align_walker = { "align", sizeof(struct alignment), align_row, align_end,
                                            align_release };

static bool markdown_row(struct walk *walk)
{
    size_t count = walk->count;

    buf_add_byte(&walk->out, '|');
    for (size_t i = 0; i < count; i++)
        walk_add(walk, walk_field(walk, i), '|');
    buf_add_byte(&walk->out, '\n');
    for (size_t i = 0; walk->starts_run && i <= count; i++)
        buf_add_text(&walk->out, i < count ? "|:----:" : "|\n");
    return true;
}

static const struct walker markdown_walker = { "Markdown", .row = markdown_row };

static bool gap_parse(struct parser *parser, struct stage *stage)
{
    uint64_t *gap = &stage->arguments[0].count;
    struct span at = parser_here(parser);

    *gap = USUAL_GAP;
    if (is_digit(parser_rest(parser).bytes[0]) && !parse_count(parser, gap))
        return false;
    return *gap <= WIDEST_GAP ||
           error_spell(parser->error, at, "past the limit of %d spaces", WIDEST_GAP);
}

static bool layout_bind(struct binder *binder, const struct stage *stage)
{
    return bind_as_text(binder) &&
           bind_walk(binder, stage->op->traits, 0, &stage->arguments[0].count, SCHEMA_LINES);
}

const struct op ops_align[] = {
    {
        .name = "_",
        .synopsis = "_ or _N",
        .help = "Align the columns. Rows are laid out 1024 at a time, with N spaces (default 2) "
                "between cells.",
        .examples = { { "i[a 1] i[long 2] _", "a     1\nlong  2\n" } },
        .traits = &align_walker,
        .parse = gap_parse,
        .bind = layout_bind,
    },
    {
        .name = "mdtable",
        .synopsis = "mdtable",
        .help = "Print a Markdown table, with the first row as its header. Cells are not escaped; "
                "`to markdown` escapes them.",
        .examples = { { "i[a b] i[1 2] mdtable", "|a|b|\n|:----:|:----:|\n|1|2|\n" } },
        .traits = &markdown_walker,
        .bind = layout_bind,
    },
    { 0 },
};
