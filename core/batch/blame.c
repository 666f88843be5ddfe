/* Errors that name a row and its value. */
#include "base/redact.h"
#include "batch/coerce.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHOWN_MAX = 60 }; /* bytes of a value in a message */

bool error_blame_row(struct error *err, const struct batch *batch, size_t row)
{
    const char *path = batch->origin.path;
    uint64_t line = batch_line(batch, row);
    size_t len = strlen(err->message);
    char *end = err->message + len;
    size_t room = sizeof err->message - len;

    if (path && line)
        snprintf(end, room, ", in %s, line %" PRIu64, path, line);
    else if (path)
        snprintf(end, room, ", in %s", path);
    else if (line)
        snprintf(end, room, ", in line %" PRIu64, line);
    err->row = row + 1;
    return false;
}

bool error_value(struct error *err, const struct batch *batch, size_t row, struct str what,
                 struct value v, const char *fault)
{
    struct number_text room;
    struct str text = value_text(v, &room);
    const char *quote = v.kind == VALUE_CELL || v.kind == VALUE_STRING ? "\"" : "";
    size_t shown = min_size(text.len, SHOWN_MAX);
    char start[BUFSIZ];
    size_t copied = min_size(text.len, sizeof start);

    if (str_starts_with(what, STR("\"")) && what.len == text.len + 2) /* a literal names itself */
        what = STR("the text");
    while (shown && shown < text.len && (text.bytes[shown] & 0xc0) == 0x80)
        shown--;
    /* Once a URL is cut short, its password no longer looks like one. */
    if (copied)
        redact_with_stars(memcpy(start, text.bytes, copied), copied);
    error_set(err, ERROR_FAILED, NO_SPAN, 0, "%.*s is %s%.*s%s%s, %s", STR_ARG(what), quote,
              (int)shown, start, shown < text.len ? "…" : "", quote, fault);
    return error_blame_row(err, batch, row);
}
