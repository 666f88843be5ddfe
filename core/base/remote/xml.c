#include "base/remote/xml.h"

#include "base/buf.h"
#include "base/codec/expat.h"

#include <stdio.h>

struct walk {
    xml_visitor *visit;
    void *arg;
    struct error *err;
    struct buf text;
    bool failed;
};

static void start_element(void *arg, UNUSED const char *element, UNUSED const char **attributes)
{
    ((struct walk *)arg)->text.len = 0;
}

static void add_text(void *arg, const char *text, int len)
{
    buf_add(&((struct walk *)arg)->text, text, (size_t)len);
}

static void end_element(void *arg, const char *element)
{
    struct walk *walk = arg;

    if (walk->failed)
        return;
    if (buf_text(&walk->text))
        walk->failed = !walk->visit(walk->arg, element, buf_str(&walk->text), walk->err);
    else
        walk->failed = !error_memory(walk->err);
    walk->text.len = 0;
}

bool xml_visit(struct str document, const char *name, xml_visitor *visit, void *arg,
               struct error *err)
{
    struct walk walk = { visit, arg, err };
    struct expat expat;

    if (!expat_load_into(&expat, err))
        return false;

    XML_Parser parser = expat.XML_ParserCreate(NULL);

    if (!parser)
        return error_memory(err);
    expat.XML_SetUserData(parser, &walk);
    expat.XML_SetElementHandler(parser, start_element, end_element);
    expat.XML_SetCharacterDataHandler(parser, add_text);
    document = str_trim(document); /* S3 sends spaces while a long request is under way */

    bool is_whole = expat.XML_Parse(parser, document.bytes, (int)document.len, true);

    expat.XML_ParserFree(parser);
    buf_release(&walk.text);
    return !walk.failed &&
           (is_whole || error_failed(err, "the server's answer for %s is not that of S3", name));
}

struct search {
    const char *element;
    char *into;
    size_t room;
};

static bool copy_if_wanted(void *arg, const char *element, struct str text,
                           UNUSED struct error *err)
{
    const struct search *search = arg;

    if (!strcmp(element, search->element))
        snprintf(search->into, search->room, "%s", text.bytes);
    return true;
}

bool xml_find(struct str document, const char *name, const char *element, char *into, size_t room,
              struct error *err)
{
    *into = '\0';
    return xml_visit(document, name, copy_if_wanted, &(struct search){ element, into, room }, err);
}
