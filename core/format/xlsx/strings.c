/* The shared strings, to which a sheet's cells refer by number. */
#include "format/xlsx/xlsx.h"

enum { RUN_BYTES = 256 << 10, LEAST_BYTES = 1 << 20 /* of text, for the rows that are sniffed */ };

struct string_reader {
    struct xml_reader xml;
    struct strings *strings;
    struct spelling spelling;
    struct buf text;  /* of the item's runs so far */
    bool is_phonetic; /* within a guide to its pronunciation, which is no part of it */
};

static void add_string(struct string_reader *reader, struct str text)
{
    struct strings *strings = reader->strings;

    xlsx_add_text(&strings->text, text, reader->spelling);
    buf_add(&strings->ends, &(uint32_t){ (uint32_t)strings->text.len }, sizeof(uint32_t));
}

static void on_start(struct xml_reader *xml, const char *name, UNUSED const char **attributes)
{
    struct string_reader *reader = (struct string_reader *)xml;

    reader->is_phonetic |= !strcmp(name, "rPh");
    xml->text = !strcmp(name, "t") && !reader->is_phonetic ? &reader->text : NULL;
}

static void on_end(struct xml_reader *xml, const char *name)
{
    struct string_reader *reader = (struct string_reader *)xml;

    xml->text = NULL;
    reader->is_phonetic &= strcmp(name, "rPh") != 0;
    if (!strcmp(name, "si")) {
        add_string(reader, buf_str(&reader->text));
        reader->text.len = 0;
    }
}

static const char *take_plain_item(struct xml_reader *xml, const char *at, UNUSED const char *end)
{
    struct str text;

    if (!XML_TAKE(at, "<si>"))
        return NULL;
    at = xml_take_text(at, &text);
    if (!at || !XML_TAKE(at, "</si>"))
        return NULL;
    add_string((struct string_reader *)xml, text);
    return at;
}

bool xlsx_read_strings(struct strings *strings, struct input *input, const struct expat *expat,
                       struct spelling spelling, bool may_stop, struct error *err)
{
    struct xml_cutter cutter = { { expat }, input, "sst", "si" };
    struct string_reader reader = { { expat, on_start, on_end }, strings, spelling };
    struct arena arena = { 0 };
    struct str run;

    buf_add(&strings->ends, &(uint32_t){ 0 }, sizeof(uint32_t));

    bool ok = xml_cutter_start(&cutter, err);

    while (ok && !cutter.ended) {
        strings->is_partial =
            may_stop && strings->text.len > LEAST_BYTES && context_is_late(input->context);
        if (strings->is_partial)
            break;
        arena_reset(&arena);
        ok = xml_cutter_next(&cutter, &arena, RUN_BYTES, &run, err) &&
             xml_read_run(&reader.xml, run, take_plain_item, cutter.opening, input->name, err);
        if (strings->text.len > UINT32_MAX)
            ok = error_failed(err, "%s passes the limit of 4 GB", input->name);
    }
    if (ok && (reader.text.failed || strings->text.failed || strings->ends.failed))
        ok = error_memory(err);
    arena_release(&arena);
    buf_release(&reader.text);
    buf_release(&cutter.carry);
    return ok;
}

void strings_release(struct strings *strings)
{
    buf_release(&strings->text);
    buf_release(&strings->ends);
    *strings = (struct strings){ 0 };
}
