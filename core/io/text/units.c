#include "io/text/units.h"

#include "format/layout_codec.h"
#include "io/text/read.h"

#include <xxhash.h>

/* Add all that the rows of an input depend on, other than its bytes and the scan's schema. */
static void describe_reading(const struct read_params *params, const struct read_input *input,
                             struct buf *out)
{
    struct layout layout = input->layout;
    struct number_text room;

    layout.body.head_lines = 0; /* a line stays within the head as its file grows */
    layout_encode(&layout, out);
    if (input->fields)
        buf_add(out, input->fields, params->schema.width * sizeof *input->fields);
    for (size_t key = 0; key < params->keys.width; key++)
        buf_printf(out, "%.*s=%u:%.*s/", STR_ARG(params->keys.names[key]),
                   value_tag(input->partition[key]),
                   STR_ARG(value_text(input->partition[key], &room)));
}

/* A JSON array, for one, cannot be framed from its middle. */
static bool is_divisible(const struct rel *scan, const struct layout *layout)
{
    return scan->input && scan->input->type == &files_node && !layout->cr_lines &&
           (!layout->format->frame || layout->separator);
}

bool list_inputs(struct binder *binder, const struct rel *scan, struct source_units *units)
{
    const struct read_params *params = scan->scan.table;
    struct buf reading = { 0 };

    if (params->inputs->bytes || params->inputs->member)
        return true;
    units->items = BINDER_ARRAY(binder, struct source_unit, params->count);
    if (!units->items)
        return false;
    for (const struct read_input *in = params->inputs; in < params->inputs + params->count; in++) {
        reading.len = 0;
        describe_reading(params, in, &reading);
        units->items[units->count++] =
            (struct source_unit){ in->layout.path, in->size,
                                  XXH3_64bits(reading.bytes, reading.len),
                                  is_divisible(scan, &in->layout) };
    }

    bool ok = !reading.failed || error_memory(binder->error);

    buf_release(&reading);
    return ok;
}

bool narrow_inputs(struct binder *binder, struct rel *scan, const struct split_range *range)
{
    struct read_params *params = BINDER_NEW(binder, struct read_params);

    if (!params)
        return false;
    *params = *(const struct read_params *)scan->scan.table;
    params->inputs += range->first;
    params->count = range->count;
    scan->scan.table = params;
    return !scan->input || narrow_files_below(binder, scan, range);
}
