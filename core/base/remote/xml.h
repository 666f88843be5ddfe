/* The small XML documents in which S3 answers, read by expat, which is loaded on first use. */
#pragma once

#include "base/error.h"

/* Called as each element ends, with its own text, which is empty if it has children. */
typedef bool xml_visitor(void *arg, const char *element, struct str text, struct error *err);

/* `name` is what the document is about, for messages. */
bool xml_visit(struct str document, const char *name, xml_visitor *visit, void *arg,
               struct error *err);

/* Copy the text of the last element of some name, cut to fit; or "" if there is none. */
bool xml_find(struct str document, const char *name, const char *element, char *into, size_t room,
              struct error *err);
