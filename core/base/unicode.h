/* UTF-8 text that looks alike but differs in its bytes, and text that is not UTF-8. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Whether a character joins the one before it, as an accent does. */
bool character_combines(int32_t character);

/* A quick test. Where it is true, text_normalize changes nothing. */
bool text_is_surely_normal(struct str text);

/*
 * Text without NULs or surrounding space, in Unicode's composed form (NFC). Text that is not UTF-8
 * is only trimmed. The result is padded if the text is, and has NULL bytes where memory runs out.
 */
struct str text_normalize(struct arena *arena, struct str text);

/* The check for every writer whose format holds only UTF-8. `what` names the text in the error. */
bool require_utf8(struct str text, struct str what, const char *purpose, struct error *err);
