/* A workbook's small parts: its relationships, its tabs and its styles. */
#include "format/xlsx/xlsx.h"

#include "base/dict.h"

struct part_reader {
    struct xml_reader xml;
    struct arena *arena;
    void *found;
    struct dict formats; /* the code of each of the workbook's own number formats, by its id */
    const char *within;  /* the last list of the styles that has started */
};

/* The reader stops only where memory runs out. */
static const char *keep(struct part_reader *reader, const char *text)
{
    const char *copy = arena_str(reader->arena, str_of(text)).bytes;

    reader->xml.stop |= !copy;
    return copy;
}

static void *grow(struct part_reader *reader, void *items, size_t count, size_t size)
{
    items = arena_grow(reader->arena, items, count, size);
    reader->xml.stop |= !items;
    return items;
}

static bool read_part(struct part part,
                      void (*start)(struct xml_reader *, const char *, const char **), void *found,
                      struct error *err)
{
    struct part_reader reader = { { part.expat, start }, part.arena, found, .within = "" };
    bool ok = xml_read(&reader.xml, part.xml, XML_DOCUMENT, part.path, err);

    dict_release(&reader.formats, NULL);
    return ok && (!reader.xml.stop || error_memory(err));
}

static void add_relationship(struct xml_reader *xml, const char *name, const char **attributes)
{
    struct part_reader *reader = (struct part_reader *)xml;
    struct relationships *found = reader->found;
    const char *type = strrchr(xml_attribute(attributes, "Type"), '/');

    if (strcmp(name, "Relationship") || !type)
        return;
    found->items = grow(reader, found->items, found->count, sizeof *found->items);
    if (found->items)
        found->items[found->count++] =
            (struct relationship){ keep(reader, xml_attribute(attributes, "Id")),
                                   keep(reader, xml_attribute(attributes, "Target")),
                                   keep(reader, type + 1) };
}

bool xlsx_read_relationships(struct part part, struct relationships *found, struct error *err)
{
    return read_part(part, add_relationship, found, err);
}

static bool is_set(const char **attributes, const char *name)
{
    return str_in_list(str_of(xml_attribute(attributes, name)), "1 true");
}

static void add_tab(struct xml_reader *xml, const char *name, const char **attributes)
{
    struct part_reader *reader = (struct part_reader *)xml;
    struct tabs *found = reader->found;

    found->from_1904 |= !strcmp(name, "workbookPr") && is_set(attributes, "date1904");
    found->uncalculated |= !strcmp(name, "calcPr") && is_set(attributes, "fullCalcOnLoad");
    if (strcmp(name, "sheet"))
        return;
    found->items = grow(reader, found->items, found->count, sizeof *found->items);
    if (found->items)
        found->items[found->count++] = (struct tab){
            keep(reader, xml_attribute(attributes, "name")),
            keep(reader, xml_attribute(attributes, "id")),
            str_in_list(str_of(xml_attribute(attributes, "state")), "hidden veryHidden"),
        };
}

bool xlsx_read_tabs(struct part part, struct tabs *found, struct error *err)
{
    return read_part(part, add_tab, found, err);
}

/* Number formats */

/* The formats that have no code in the file. Those from 27 on are Chinese, Japanese or Thai. */
static enum shown shown_by_built_in(const char *id)
{
    static const struct {
        const char *ids;
        enum shown shown;
    } kinds[] = {
        { "14 15 16 17 27 28 29 30 31 34 35 36 50 51 52 53 54 55 56 57 58 71 72 73 74 81",
          SHOWS_DATE },
        { "18 19 20 21 32 33 45 47 75 76 78 80", SHOWS_CLOCK },
        { "22 77", SHOWS_DATE | SHOWS_CLOCK },
        { "46 79", SHOWS_DURATION },
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_in_list(str_of(id), kinds[i].ids))
            return kinds[i].shown;
    return 0;
}

/*
 * Only the first section counts, which is for positive numbers. A letter is literal in quotes and
 * after \, _ or *. Brackets hold a colour, a locale or a condition; or else, as [h], a duration.
 */
static enum shown shown_by_code(const char *code)
{
    unsigned shown = 0;
    bool has_m = false, has_digits = false;

    if (!strncmp(code, "00", 2) && !strchr(code, '.'))
        return SHOWS_ZEROS;
    for (const char *at = code; *at && *at != ';'; at++) {
        if (*at == '[' && at[1] != ']' && at[1 + strspn(at + 1, "hHmMsS")] == ']')
            return SHOWS_DURATION;
        if (*at == '"' || *at == '[')
            at = strchrnul(at + 1, *at == '"' ? '"' : ']');
        else if (strchr("\\_*", *at))
            at++;
        else if (*at == '#' || (*at == '0' && !(shown & SHOWS_CLOCK)))
            has_digits = true;
        else if (strchr("dDyY", *at))
            shown |= SHOWS_DATE;
        else if (strchr("hHsS", *at))
            shown |= SHOWS_CLOCK;
        else
            has_m |= *at == 'm' || *at == 'M';
        if (!*at)
            break;
    }
    /* Some writers leave a unit unquoted, as in #,##0 USD. */
    return has_digits ? 0 : shown ? shown : has_m ? SHOWS_DATE : 0;
}

static void add_style(struct xml_reader *xml, const char *name, const char **attributes)
{
    struct part_reader *reader = (struct part_reader *)xml;
    struct styles *found = reader->found;
    const char *id = xml_attribute(attributes, "numFmtId");

    if (str_in_list(str_of(name), "numFmts cellXfs cellStyleXfs dxfs extLst")) {
        reader->within = keep(reader, name);
    } else if (!strcmp(name, "numFmt") && !strcmp(reader->within, "numFmts")) {
        char *code = (char *)keep(reader, xml_attribute(attributes, "formatCode"));

        xml->stop |= !dict_put(&reader->formats, id, code);
    } else if (!strcmp(name, "xf") && !strcmp(reader->within, "cellXfs")) {
        const char *code = dict_get(&reader->formats, id);

        found->shown = grow(reader, found->shown, found->count, sizeof *found->shown);
        if (found->shown)
            found->shown[found->count++] = code ? shown_by_code(code) : shown_by_built_in(id);
    }
}

bool xlsx_read_styles(struct part part, struct styles *found, struct error *err)
{
    return read_part(part, add_style, found, err);
}
