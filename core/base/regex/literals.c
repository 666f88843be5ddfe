#include "base/regex/literals.h"

#define ANY_BYTE ((struct byte_class){ UINT16_MAX, UINT16_MAX })
#define GAP ((struct byte_class){ 0 })

enum { DEPTH_MAX = 6, REPEATS_MAX = 12 };

struct reader {
    const char *at, *end;
    bool utf8;
    bool caseless; /* once set it stays, which only lets more through */
    bool whole, unsupported;
    size_t depth;
};

static bool take(struct reader *r, const char *choices)
{
    bool found = r->at < r->end && *r->at && strchr(choices, *r->at);

    r->at += found;
    return found;
}

static uint8_t take_byte(struct reader *r)
{
    r->unsupported |= r->at == r->end;
    return r->unsupported ? 0 : (uint8_t)*r->at++;
}

static struct byte_class either(struct byte_class a, struct byte_class b)
{
    return (struct byte_class){ a.high | b.high, a.low | b.low };
}

static struct byte_class range_of(const struct reader *r, unsigned first, unsigned last)
{
    struct byte_class set = { 0 };

    for (unsigned byte = first; byte <= last; byte++) {
        unsigned other_case = r->caseless && is_letter((char)byte) ? byte ^ 0x20 : byte;

        set.high |= (uint16_t)(1U << byte / 16 | 1U << other_case / 16);
        set.low |= (uint16_t)(1U << byte % 16);
    }
    /* Beyond ASCII, a byte may be part of a character, whose other case may have another length. */
    return r->utf8 && last > 0x7f ? ANY_BYTE : set;
}

/* Read what follows a backslash. */
static struct byte_class read_escape(struct reader *r)
{
    uint8_t letter = take_byte(r);

    switch (letter) {
    case 'd':
        return range_of(r, '0', '9');
    case 's':
        return either(range_of(r, '\t', '\r'), range_of(r, ' ', ' '));
    case 'w':
        return range_of(r, '0', 'z');
    case 't':
        return range_of(r, '\t', '\t');
    default:
        r->unsupported |= is_word_byte((char)letter) && !strchr("DSWnr", letter);
        return is_word_byte((char)letter) ? ANY_BYTE : range_of(r, letter, letter);
    }
}

/* Read what follows the [ of a character class. */
static struct byte_class read_class(struct reader *r)
{
    bool negated = take(r, "^");
    struct byte_class set = { 0 };

    do {
        uint8_t first = take_byte(r), last = first;

        if (r->end - r->at > 1 && r->at[0] == '-' && r->at[1] != ']' && first != '\\') {
            r->at++;
            last = take_byte(r);
            r->unsupported |= last == '\\';
        }
        r->unsupported |= first == '[' || last == '[';
        set = either(set, first == '\\' ? read_escape(r) : range_of(r, first, last));
        r->unsupported |= first == '\\' && r->end - r->at > 1 && r->at[0] == '-' && r->at[1] != ']';
    } while (!r->unsupported && !take(r, "]"));
    return negated ? ANY_BYTE : set;
}

static void start_empty(struct regex_literals *literals)
{
    literals->count = 1;
    literals->list[0].len = 0;
}

static void add_class(struct reader *r, struct regex_literals *literals, struct byte_class set)
{
    r->whole &= class_byte(set) >= 0;
    for (struct regex_literal *literal = literals->list; literal < literals->list + literals->count;
         literal++) {
        if (literal->len < LITERAL_LEN_MAX)
            literal->classes[literal->len++] = set;
        else
            r->whole = false;
    }
}

/*
 * Append each of `next` to each of the literals (a cross product), or a gap if that makes too many.
 */
static void add_literals(struct reader *r, struct regex_literals *literals,
                         const struct regex_literals *next)
{
    size_t count = literals->count;

    if (count * next->count > LITERALS_MAX) {
        add_class(r, literals, GAP);
        return;
    }
    literals->count *= next->count;
    for (size_t i = literals->count; i--;) {
        const struct regex_literal *tail = &next->list[i / count];
        struct regex_literal literal = literals->list[i % count];
        size_t len = min_size(tail->len, LITERAL_LEN_MAX - literal.len);

        memcpy(literal.classes + literal.len, tail->classes, len * sizeof *literal.classes);
        literal.len += len;
        r->whole &= len == tail->len;
        literals->list[i] = literal;
    }
}

static void read_choice(struct reader *r, struct regex_literals *literals);

/* Read what follows the ( of a group. */
static void read_group(struct reader *r, struct regex_literals *atom)
{
    bool lookaround = false;

    if (take(r, "?")) {
        r->whole = false;
        while (take(r, "imsU-"))
            r->caseless |= r->at[-1] == 'i';
        if (take(r, ")"))
            return;
        take(r, "<");
        lookaround = take(r, "=!");
        r->unsupported |= !lookaround && !take(r, ":>");
    }
    r->unsupported |= take(r, "*") || ++r->depth > DEPTH_MAX;
    if (r->unsupported)
        return;
    read_choice(r, atom);
    r->depth--;
    r->unsupported |= !take(r, ")");
    if (lookaround)
        start_empty(atom);
}

static void read_atom(struct reader *r, struct regex_literals *atom)
{
    uint8_t byte = take_byte(r);

    start_empty(atom);
    if (byte == '(')
        read_group(r, atom);
    else if (byte == '^' || byte == '$' || (byte == '\\' && take(r, "bBAzZ")))
        r->whole = false;
    else if (byte == '\\')
        add_class(r, atom, read_escape(r));
    else if (byte == '[')
        add_class(r, atom, read_class(r));
    else
        add_class(r, atom, byte == '.' ? ANY_BYTE : range_of(r, byte, byte));
    r->unsupported |= byte == '{';
}

struct repeat {
    size_t least;
    bool more;
};

static struct repeat read_repeat(struct reader *r)
{
    struct repeat repeat = { 0, true };

    if (take(r, "{")) {
        r->unsupported |= r->at == r->end || !is_digit(*r->at);
        while (take(r, "0123456789"))
            repeat.least = min_size(repeat.least * 10 + (size_t)(r->at[-1] - '0'), REPEATS_MAX);
        repeat.more = take(r, ",") || repeat.least == REPEATS_MAX;
        while (take(r, "0123456789"))
            continue;
        r->unsupported |= !take(r, "}");
    } else if (take(r, "+")) {
        repeat.least = 1;
    } else if (!take(r, "*?")) {
        return (struct repeat){ 1, false };
    }
    r->whole = false;
    take(r, "?+");
    return repeat;
}

/* A repeated atom is written on both sides of a gap, since `ab+c` contains both ab and bc. */
static void read_sequence(struct reader *r, struct regex_literals *literals)
{
    struct regex_literals atom;

    start_empty(literals);
    while (!r->unsupported && r->at < r->end && *r->at != '|' && *r->at != ')') {
        read_atom(r, &atom);

        struct repeat repeat = read_repeat(r);

        for (size_t i = 0; i < repeat.least; i++)
            add_literals(r, literals, &atom);
        if (repeat.more)
            add_class(r, literals, GAP);
        for (size_t i = 0; repeat.more && i < repeat.least; i++)
            add_literals(r, literals, &atom);
    }
}

static void read_choice(struct reader *r, struct regex_literals *literals)
{
    struct regex_literals branch;
    bool too_many = false;

    read_sequence(r, literals);
    while (!r->unsupported && take(r, "|")) {
        read_sequence(r, &branch);
        too_many |= literals->count + branch.count > LITERALS_MAX;
        for (size_t i = 0; !too_many && i < branch.count; i++)
            literals->list[literals->count++] = branch.list[i];
    }
    if (too_many) {
        start_empty(literals);
        add_class(r, literals, GAP);
    }
}

void literals_of(struct regex_literals *literals, struct str pattern, bool utf8)
{
    struct reader r = { pattern.bytes, pattern.bytes + pattern.len, utf8, .whole = true };

    read_choice(&r, literals);
    r.unsupported |= r.at < r.end;
    if (r.unsupported)
        start_empty(literals);
    literals->whole = r.whole && !r.unsupported;
}

size_t literals_required(const struct regex_literals *literals, char text[static LITERAL_LEN_MAX])
{
    const struct regex_literal *literal = literals->list;
    char bytes[LITERAL_LEN_MAX];
    size_t longest = 0;

    for (size_t i = 0, run = 0; literals->count == 1 && i < literal->len; i++) {
        int byte = class_byte(literal->classes[i]);

        bytes[i] = (char)byte;
        run = byte < 0 || byte == '\n' ? 0 : run + 1;
        if (run > longest) {
            longest = run;
            memcpy(text, bytes + i + 1 - run, run);
        }
    }
    return longest;
}
