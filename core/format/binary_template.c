#include "format/binary_records.h"

#include "base/limits.h"

enum { HOST_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static const struct {
    const char *letters;
    enum pack_kind kind;
    uint32_t length;
} types[] = {
    { "c", PACK_SIGNED, 1 },      { "s", PACK_SIGNED, 2 },    { "li", PACK_SIGNED, 4 },
    { "qj", PACK_SIGNED, 8 },     { "CW", PACK_UNSIGNED, 1 }, { "Snv", PACK_UNSIGNED, 2 },
    { "LINV", PACK_UNSIGNED, 4 }, { "QJ", PACK_UNSIGNED, 8 }, { "f", PACK_FLOAT, 4 },
    { "dF", PACK_FLOAT, 8 },      { "aAZ", PACK_TEXT, 1 },    { "bBhH", PACK_DIGITS, 1 },
    { "xX@", PACK_SKIP, 1 },      { "Uw", PACK_VARYING, 1 },  { "u", PACK_TEXT, 1 },
};

struct reader {
    const char *at, *end;
    struct arena *arena;
    struct pack_template *template;
    struct error *err;
    bool loops;
};

/* What may follow a letter or a group. */
struct suffix {
    char order; /* <, > or 0 */
    bool native, star;
    uint64_t count;
};

static bool take(struct reader *r, char byte)
{
    bool is_next = r->at < r->end && *r->at == byte;

    r->at += is_next;
    return is_next;
}

static bool read_suffix(struct reader *r, struct suffix *suffix)
{
    *suffix = (struct suffix){ .count = 1 };
    for (; r->at < r->end && strchr("<>!", *r->at); r->at++) {
        suffix->native |= *r->at == '!';
        suffix->order = *r->at == '!' ? suffix->order : *r->at;
    }
    bool bracketed = take(r, '[');

    suffix->star = !bracketed && take(r, '*');
    if (r->at < r->end && is_digit(*r->at))
        for (suffix->count = 0; r->at < r->end && is_digit(*r->at); r->at++)
            suffix->count = min_size(suffix->count * 10 + (*r->at - '0'), LIMIT_RECORD_BYTES + 1);
    return !bracketed || take(r, ']') || error_spell(r->err, NO_SPAN, "expected a number and ]");
}

static bool add(struct reader *r, struct pack_field field)
{
    struct pack_template *t = r->template;

    if (t->count == LIMIT_COLUMNS)
        return error_spell(r->err, NO_SPAN, "a template has at most %d fields", LIMIT_COLUMNS);
    t->fields = arena_grow(r->arena, t->fields, t->count, sizeof field);
    if (!t->fields)
        return error_memory(r->err);
    t->fields[t->count++] = field;
    return true;
}

/* Repeat the fields from `first` on, as the suffix says. */
static bool repeat(struct reader *r, size_t first, struct suffix suffix)
{
    struct pack_template *t = r->template;
    size_t count = t->count - first;

    if (suffix.star && (!count || r->at != r->end))
        return error_spell(r->err, NO_SPAN, "only the last thing in a template can repeat with *");
    if (suffix.star) {
        t->loop = first;
        r->loops = true;
    }
    if (!suffix.count)
        t->count = first;
    for (uint64_t i = count; i < count * suffix.count; i++)
        if (!add(r, t->fields[first + i % count]))
            return false;
    return true;
}

static bool read_field(struct reader *r, char order)
{
    struct pack_template *t = r->template;
    struct pack_field field = { .letter = *r->at };
    struct suffix suffix;
    size_t type = 0;

    while (type < COUNT_OF(types) && !strchr(types[type].letters, field.letter))
        type++;
    if (type == COUNT_OF(types)) {
        error_spell(r->err, NO_SPAN, "a template has no letter %c", field.letter);
        return error_hint(r->err,
                          "the letters are a A Z b B h H c C W U s S l L q Q i I j J n N v V "
                          "w f d F u x X @; Perl's wp and bp have the rest");
    }
    r->at++;
    if (!read_suffix(r, &suffix))
        return false;
    order = strchr("nN", field.letter)   ? '>'
            : strchr("vV", field.letter) ? '<'
            : suffix.order               ? suffix.order
                                         : order;
    field.big_endian = order ? order == '>' : HOST_BIG_ENDIAN;
    field.kind = suffix.native && strchr("nNvV", field.letter) ? PACK_SIGNED : types[type].kind;
    field.length = suffix.native && strchr("lL", field.letter) ? sizeof(long) : types[type].length;
    field.counts = take(r, '/');

    bool is_counted = t->count && t->fields[t->count - 1].counts;

    if (field.kind == PACK_SKIP && (suffix.native || suffix.star))
        return error_spell(r->err, NO_SPAN, "%c takes only a number", field.letter);
    if ((field.counts && (field.kind > PACK_UNSIGNED || suffix.count != 1 || r->at == r->end)) ||
        (is_counted && (field.kind != PACK_TEXT || field.letter == 'u')))
        return error_spell(r->err, NO_SPAN, "a / goes between an integer and a, A or Z");
    if (field.letter == 'u' && suffix.count != 1)
        return error_spell(r->err, NO_SPAN, "u takes no number");
    if (field.kind <= PACK_VARYING)
        return add(r, field) && repeat(r, t->count - 1, suffix);
    field.length = (uint32_t)suffix.count;
    field.open_ended = suffix.star || field.letter == 'u' || (is_counted && suffix.count == 1);
    return add(r, field);
}

/* The byte order that follows the group which starts at the cursor. */
static char order_of_group(const struct reader *r, char order)
{
    const char *at = r->at;

    for (size_t depth = 1; at < r->end && depth; at++)
        depth += (*at == '(') - (*at == ')');
    return at < r->end && strchr("<>", *at) ? *at : order;
}

static bool read_fields(struct reader *r, unsigned depth, char order)
{
    while (r->at < r->end && *r->at != ')') {
        size_t first = r->template->count;
        struct suffix suffix;

        if (is_space(*r->at)) {
            r->at++;
        } else if (depth && *r->at == '@') {
            return error_spell(r->err, NO_SPAN, "@ cannot be used in a group");
        } else if (depth == LIMIT_NESTING) {
            return error_spell(r->err, NO_SPAN, "groups nest at most %d deep", LIMIT_NESTING);
        } else if (take(r, '(')) {
            if (!read_fields(r, depth + 1, order_of_group(r, order)) || !read_suffix(r, &suffix) ||
                !repeat(r, first, suffix))
                return false;
        } else if (!read_field(r, order)) {
            return false;
        }
    }
    return take(r, ')') == (depth > 0) ||
           error_spell(r->err, NO_SPAN, "the parentheses do not match");
}

static bool lay_out(struct reader *r)
{
    struct pack_template *t = r->template;
    size_t offset = 0;

    t->is_fixed = !r->loops;
    t->loop = r->loops ? t->loop : t->count;
    t->text_bytes = 1;
    for (struct pack_field *field = t->fields; t->count && field < t->fields + t->count; field++) {
        if (field->letter == 'X' && field->length > offset)
            return error_spell(r->err, NO_SPAN, "X steps back before the start of the record");
        field->offset = (uint32_t)offset;
        offset = field->letter == '@'   ? field->length
                 : field->letter == 'X' ? offset - field->length
                                        : offset + pack_bytes(field, field->length);
        t->size = max_size(t->size, offset);
        t->is_fixed &= !field->open_ended && !field->counts && field->kind != PACK_VARYING;
        t->text_bytes += 1 + (field->kind <= PACK_FLOAT  ? NUMBER_TEXT_MAX
                              : field->kind == PACK_SKIP ? 0
                                                         : field->length);
        if (t->size > LIMIT_RECORD_BYTES || t->text_bytes > LIMIT_RECORD_BYTES)
            return error_spell(r->err, NO_SPAN, "a record has at most %d bytes",
                               LIMIT_RECORD_BYTES);
    }
    return t->size || error_spell(r->err, NO_SPAN, "expected a template, such as Nd");
}

bool pack_parse(struct str text, struct arena *arena, struct pack_template *template, size_t *bad,
                struct error *err)
{
    struct reader r = { text.bytes, text.bytes + text.len, arena, template, err, false };

    *template = (struct pack_template){ 0 };

    bool ok = read_fields(&r, 0, 0) && lay_out(&r);

    *bad = min_size((size_t)(r.at - text.bytes), text.len - (text.len > 0));
    return ok;
}
