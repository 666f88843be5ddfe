/* A sheet's merged ranges, which it lists after all its rows. */
#include "format/xlsx/xlsx.h"

#include <stdlib.h>

struct merge_reader {
    struct xml_reader xml;
    struct arena *arena;
    struct merges *found;
    bool failed;
};

static bool take_corners(const char **at, struct cell_range *range)
{
    uint32_t *corners[2][2] = { { &range->left, &range->top }, { &range->right, &range->bottom } };

    for (size_t i = 0; i < 2; i++) {
        if (i && *(*at)++ != ':')
            return false;
        *at += **at == '$';
        *corners[i][0] = xlsx_take_column(at);
        *at += **at == '$';
        *corners[i][1] = xlsx_take_digits(at);
    }
    return range->left && range->left <= range->right && range->right <= SHEET_COLUMNS;
}

bool xlsx_take_range(const char **at, struct cell_range *range)
{
    return take_corners(at, range) && range->top && range->top <= range->bottom;
}

bool xlsx_read_range(const char *text, struct cell_range *range)
{
    return take_corners(&text, range) && !*text && (!range->bottom || range->top <= range->bottom);
}

static void add_merge(struct xml_reader *xml, const char *name, const char **attributes)
{
    struct merge_reader *reader = (struct merge_reader *)xml;
    struct merges *found = reader->found;
    const char *reference = xml_attribute(attributes, "ref");
    struct cell_range range;

    if (strcmp(name, "mergeCell") || !xlsx_take_range(&reference, &range))
        return;
    found->items = arena_grow(reader->arena, found->items, found->count, sizeof range);
    xml->stop = reader->failed = !found->items;
    if (found->items)
        found->items[found->count++] = range;
    if (range.bottom > range.top)
        found->tall_columns = (uint32_t)max_size(found->tall_columns, range.left);
}

static void end_element(struct xml_reader *xml, const char *name)
{
    xml->stop = !strcmp(name, "mergeCells");
}

static int compare_corners(const void *left, const void *right)
{
    const struct cell_range *a = left, *b = right;

    if (a->top != b->top)
        return a->top < b->top ? -1 : 1;
    return (a->left > b->left) - (a->left < b->left);
}

bool xlsx_read_merges(struct part tail, struct merges *found, struct error *err)
{
    struct merge_reader reader = { { tail.expat, add_merge, end_element }, tail.arena, found };
    const char *name = memmem(tail.xml.bytes, tail.xml.len, "mergeCells", strlen("mergeCells"));
    const char *tag = name ? memrchr(tail.xml.bytes, '<', (size_t)(name - tail.xml.bytes)) : NULL;

    if (!tag)
        return true;
    tail.xml = str_after(tail.xml, (size_t)(tag - tail.xml.bytes));
    if (!xml_read(&reader.xml, tail.xml, XML_HEAD, tail.path, err))
        return false;
    if (reader.failed)
        return error_memory(err);
    if (found->count)
        qsort(found->items, found->count, sizeof *found->items, compare_corners);
    return true;
}

const struct cell_range *merge_at(const struct merges *merges, uint32_t row, uint32_t column)
{
    struct cell_range corner = { .top = row, .left = column };

    return merges->count
               ? bsearch(&corner, merges->items, merges->count, sizeof corner, compare_corners)
               : NULL;
}
