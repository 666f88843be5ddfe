/* XML, as events from expat. The names of elements and attributes lose their prefixes. */
#pragma once

#include "base/codec/expat.h"
#include "base/codec/input.h"

/* Embed it first in a struct of your own. */
struct xml_reader {
    const struct expat *expat;
    void (*start)(struct xml_reader *reader, const char *name, const char **attributes);
    void (*end)(struct xml_reader *reader, const char *name); /* may be NULL */
    struct buf *text;    /* to which character data is added, unless it is NULL */
    bool stop;           /* which a function sets, to hear no more */
    struct str last_tag; /* of the element whose start set it */
};

enum xml_extent {
    XML_DOCUMENT,
    XML_HEAD,     /* the start of a document */
    XML_ELEMENTS, /* whole elements that are siblings */
};

bool xml_read(struct xml_reader *reader, struct str text, enum xml_extent extent, const char *path,
              struct error *err);

const char *xml_attribute(const char **attributes, const char *name); /* "" if it is absent */

/* Cuts the children of one element of a long document into runs, which can be parsed apart. */
struct xml_cutter {
    struct xml_reader reader;
    struct input *input;
    const char *parent, *child;
    char dimension[32];            /* the ref of any such element before the parent */
    char opening[64], closing[64]; /* the starts of the child's tag and the parent's end tag */
    struct buf carry;              /* read, but in no run yet */
    bool ended;                    /* `carry` then has what follows the children */
};

/* Set expat, input, parent and child first. This reads up to the parent's content. */
bool xml_cutter_start(struct xml_cutter *cutter, struct error *err);

/* The next run, of about `size` bytes, and with a NUL after it. Call it until cutter->ended. */
bool xml_cutter_next(struct xml_cutter *cutter, struct arena *arena, size_t size, struct str *run,
                     struct error *err);

/*
 * Reads an element that is spelled as spreadsheets do, and gives its end. For any other it gives
 * NULL, having had no effect.
 */
typedef const char *xml_shortcut(struct xml_reader *reader, const char *at, const char *end);

/* Read a run by a shortcut, and by expat where that declines. `opening` is the cutter's. */
bool xml_read_run(struct xml_reader *reader, struct str run, xml_shortcut *shortcut,
                  const char *opening, const char *path, struct error *err);

/* For shortcuts, which may rely on the NUL and the padding after a run. */

#define XML_TAKE(at, literal)                                                                      \
    (!memcmp(at, literal, sizeof(literal) - 1) && ((at) += sizeof(literal) - 1))

/* The end of character data that needs no decoding: a <, or else a byte that does need it. */
static inline const char *xml_plain_end(const char *at)
{
    for (;; at += sizeof(uint64_t)) {
        uint64_t word = load_u64(at);
        uint64_t found = word_find(word, '<') | word_find(word, '&') | word_find(word, '\r') |
                         word_find(word, '\0');

        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
}

/* Pass an element `t` of plain text, or give NULL. */
static inline const char *xml_take_text(const char *at, struct str *text)
{
    if (!XML_TAKE(at, "<t>") && !XML_TAKE(at, "<t xml:space=\"preserve\">"))
        return NULL;
    *text = str_between(at, xml_plain_end(at));
    at += text->len;
    return XML_TAKE(at, "</t>") ? at : NULL;
}
