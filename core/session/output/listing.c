/* Results that come from the session itself, rather than from a spell. */
#include "engine/drive.h"
#include "session/commands.h"

struct batches {
    const struct batch *items;
    size_t count;
};

static bool batches_finish(struct step *step, struct error *err)
{
    const struct batches *batches = step->params;

    for (size_t i = 0; i < batches->count; i++)
        if (!step_drive_batch(step, &batches->items[i], err))
            return false;
    return true;
}

bool show_batches(struct run *run, const struct schema *schema, const struct batch *batches,
                  size_t count, const char *title)
{
    static const struct node_type batches_node = { .name = "listing", .finish = batches_finish };
    struct binder binder = binder_start(&run->binding, run->error);
    struct batches *params = BINDER_NEW(&binder, struct batches);

    if (!params)
        return false;
    *params = (struct batches){ batches, count };
    return bind_source(&binder, (struct node){ &batches_node, params, .schema = *schema }) &&
           result_show(run, &binder, title);
}

static void add_value(struct listing *listing, struct value value)
{
    struct value *cells =
        arena_grow(&listing->run->arena, listing->cells, listing->count, sizeof *cells);

    listing->failed |= !cells;
    if (cells) {
        cells[listing->count++] = value;
        listing->cells = cells;
    }
}

void listing_add(struct listing *listing, struct str text)
{
    text = arena_str(&listing->run->arena, text);
    listing->failed |= !text.bytes;
    add_value(listing, value_cell(text));
}

void listing_add_count(struct listing *listing, uint64_t count)
{
    add_value(listing, value_int((int64_t)count));
}

void listing_add_printed(struct listing *listing, void (*print)(struct buf *, uint64_t), uint64_t n)
{
    struct buf text = { 0 };

    print(&text, n);
    listing->failed |= text.failed;
    listing_add(listing, buf_str(&text));
    buf_release(&text);
}

bool listing_show(struct listing *listing)
{
    struct run *run = listing->run;
    struct str header = arena_str(&run->arena, str_of(listing->header));
    size_t width = header.bytes ? run->context.simd->count(header, ' ') + 1 : 1;
    size_t rows = listing->count / width;
    struct str *names = ARENA_ARRAY(&run->arena, struct str, width);
    struct column *columns = ARENA_ARRAY(&run->arena, struct column, width);
    uint32_t *selection = ARENA_ARRAY(&run->arena, uint32_t, rows);
    struct batch *batch = ARENA_NEW(&run->arena, struct batch);

    if (listing->failed || !header.bytes || !names || !columns || !selection || !batch)
        return error_memory(run->error);
    for (size_t row = 0; row < rows; row++)
        selection[row] = (uint32_t)(row * width);
    for (size_t i = 0; i < width; i++) {
        names[i] = str_between(header.bytes, strchrnul(header.bytes, ' '));
        header.bytes += names[i].len + 1;
        columns[i] =
            (struct column){ .values = rows ? listing->cells + i : NULL, .selection = selection };
    }
    batch_set_columns(batch, columns, width, rows);
    return show_batches(run, &(struct schema){ SHAPE_TABLE, names, width }, batch, rows > 0, NULL);
}
