#include "session/editor/ranks.h"

#include "lang/ops.h"

enum { RANK_OTHER, RANK_NAMED, RANK_MADE };

/* A name that is followed by a lone = is assigned to. */
static unsigned char rank_in_text(struct str text, struct str name)
{
    unsigned char rank = RANK_OTHER;

    for (size_t at = 1; name.len && at + name.len <= text.len; at++) {
        struct str rest = str_after(text, at + name.len);

        if (!str_starts_with(str_after(text, at), name) || is_word_byte(text.bytes[at - 1]) ||
            (rest.len && is_word_byte(*rest.bytes)))
            continue;
        rest = str_trim(str_after(rest, str_starts_with(rest, STR("`"))));
        if (str_starts_with(rest, STR("=")) && !str_starts_with(rest, STR("==")))
            return RANK_MADE;
        rank = RANK_NAMED;
    }
    return rank;
}

const unsigned char *rank_columns(struct arena *arena, const struct sample *sample,
                                  const struct rel *plan, const struct stage *stage)
{
    unsigned char *ranks = sample->names ? arena_alloc(arena, sample->width) : NULL;
    const struct rel *input = plan;

    while (input && input->at.start >= stage->at.start)
        input = input->input;
    for (size_t i = 0, found; ranks && i < sample->width; i++) {
        bool is_new =
            input && input->schema.names && !schema_find(&input->schema, sample->names[i], &found);

        ranks[i] = is_new  ? RANK_MADE
                   : input ? rank_in_text(stage->text, sample->names[i])
                           : RANK_OTHER;
    }
    return ranks;
}
