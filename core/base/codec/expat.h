/* expat, the XML parser, which is loaded on first use. */
#pragma once

#include "base/arena.h"
#include "base/os/library.h"

#include <expat.h>

/* clang-format off */
#define EXPAT_FUNCTIONS(X) \
    X(XML_ParserCreate) X(XML_ParserFree) X(XML_Parse) X(XML_StopParser) X(XML_SetUserData) \
    X(XML_SetElementHandler) X(XML_SetCharacterDataHandler) X(XML_GetErrorCode) \
    X(XML_ErrorString) X(XML_GetCurrentByteIndex) X(XML_GetCurrentByteCount)
/* clang-format on */

struct expat {
    EXPAT_FUNCTIONS(LIBRARY_POINTER)
};

bool expat_load_into(struct expat *expat, struct error *err);

/* The same in an arena. Gives NULL with the error set. */
const struct expat *expat_load(struct arena *arena, struct error *err);
