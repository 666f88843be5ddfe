#include "format/recode.h"

#include <errno.h>

bool recoder_open(struct recoder *recoder, const char *encoding, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);

    if ((intptr_t)converter == -1) {
        (void)error_spell(err, NO_SPAN, "no such encoding: %s", encoding);
        return error_hint(err, "try latin1, cp1252 or UTF-16; iconv --list names them all");
    }
    recoder->encoding = encoding;
    recoder->converter = converter;
    return true;
}

bool recoder_add(struct recoder *recoder, struct str bytes, bool last, const char *path,
                 struct buf *out, struct error *err)
{
    buf_add_str(&recoder->rest, bytes);

    char *from = recoder->rest.bytes;
    size_t left = recoder->rest.len;
    int failure = E2BIG;

    while (left && failure == E2BIG) {
        size_t room = 2 * left + 16;
        char *start = buf_reserve(out, room), *to = start;

        if (!start)
            break;
        failure = iconv(recoder->converter, &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
        out->len += (size_t)(to - start);
    }
    if (out->failed || recoder->rest.failed)
        return error_memory(err);
    if (failure == EILSEQ || (last && left)) {
        (void)error_failed(err, "%s is not valid %s", path, recoder->encoding);
        return error_hint(err, "give --encoding the file's actual encoding");
    }
    buf_drop(&recoder->rest, recoder->rest.len - left);
    if (!last)
        return true;
    iconv_close(recoder->converter); /* a reset would not look for the next byte order mark */
    recoder->converter = NULL;
    return recoder_open(recoder, recoder->encoding, err);
}

void recoder_release(struct recoder *recoder)
{
    if (recoder->converter)
        iconv_close(recoder->converter);
    buf_release(&recoder->rest);
    *recoder = (struct recoder){ 0 };
}
