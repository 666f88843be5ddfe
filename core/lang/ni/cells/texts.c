/* Cell operators that clean text, and that spell times and places. */
#include "base/calendar/calendar.h"
#include "batch/coerce.h"
#include "lang/ni/cells/cells.h"

#include <math.h>

static bool keep_only(struct cell_job *job, const char *bytes)
{
    bool wanted[256] = { 0 };
    size_t room = 1;

    for (; *bytes; bytes++)
        wanted[(uint8_t)*bytes] = true;
    for (size_t i = 0; i < job->count; i++)
        room += job->in[i].len;

    char *to = arena_alloc(job->arena, room);

    for (size_t i = 0; to && i < job->count; i++) {
        const char *start = to;
        struct value cell = job->in[i];

        for (size_t at = 0; at < cell.len; at++) {
            *to = cell.bytes[at];
            to += wanted[(uint8_t)cell.bytes[at]];
        }
        job->out[i] = value_cell(str_between(start, to));
    }
    return to || error_memory(job->error);
}

#define DIGITS "0123456789"

static bool integer_cells(struct cell_job *job)
{
    return keep_only(job, "-" DIGITS);
}

static bool float_cells(struct cell_job *job)
{
    return keep_only(job, "-+.eE" DIGITS);
}

static bool hex_cells(struct cell_job *job)
{
    return keep_only(job, "-abcdefABCDEF" DIGITS);
}

static bool word_cells(struct cell_job *job)
{
    char bytes[256] = { 0 }, *end = bytes;

    for (unsigned byte = 1; byte < sizeof bytes; byte++)
        if (is_word_byte((char)byte))
            *end++ = (char)byte;
    return keep_only(job, bytes);
}

/* Write the new text of a row's cell and return its end; NULL if the cell is unfit. */
typedef char *cell_speller(char *to, const struct cell_job *job, size_t row);

static ALWAYS_INLINE bool spell_each(struct cell_job *job, cell_speller *spell, const char *wanted)
{
    char *to = arena_alloc(job->arena, job->count * 2 * NUMBER_TEXT_MAX);
    struct number_text room;

    if (!to)
        return error_memory(job->error);
    for (size_t row = 0; row < job->count; row++) {
        const char *start = to;

        if (!(to = spell(to, job, row))) {
            struct str cell = value_text(job->in[row], &room);

            (void)error_failed(job->error, "\"%.*s\" is not %s", (int)min_size(cell.len, 60),
                               cell.bytes, wanted);
            return error_blame_row(job->error, job->batch, row);
        }
        job->out[row] = value_cell(str_between(start, to));
    }
    arena_trim(job->arena, to);
    return true;
}

/* As in ni, a time past the year 3000 is taken to count thousandths, or millionths, and so on. */
static char *spell_time(char *to, const struct cell_job *job, size_t row)
{
    const double year_3001 = 32535216000;
    double seconds = scalar_real(job->numbers[row]);

    if (!isfinite(seconds) || seconds < (double)EARLIEST_SECOND)
        return NULL;
    while (seconds >= year_3001)
        seconds /= 1000;
    return time_print(to, (struct instant){ (int64_t)floor(seconds) }, &OFFSET_UTC,
                      STR("%Y-%m-%dT%H:%M:%SZ"));
}

static bool time_cells(struct cell_job *job)
{
    return spell_each(job, spell_time, "a time");
}

/* A geohash is the bits of longitude and latitude in turn, five to a letter. */
enum { GEOHASH_BITS = 60, LETTER_BITS = 5, AXIS_STEPS = 1 << GEOHASH_BITS / 2 };

static const char geohash_letters[] = "0123456789bcdefghjkmnpqrstuvwxyz";

static const uint64_t every_other[] = {
    0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
    0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff
};

static uint64_t spread_bits(uint64_t x)
{
    for (int i = 4; i >= 0; i--)
        x = (x | x << (1 << i)) & every_other[i];
    return x;
}

static uint64_t gather_bits(uint64_t x)
{
    x &= every_other[0];
    for (int i = 0; i < 5; i++)
        x = (x | x >> (1 << i)) & every_other[i + 1];
    return x;
}

static char *spell_geohash(char *to, const struct cell_job *job, size_t row)
{
    struct str cell = value_str(job->in[row]);
    const char *comma = memchr(cell.bytes, ',', cell.len);
    int precision = (int)job->params->amount;

    if (!comma)
        return cell.len ? NULL : to;

    double latitude = number_real(number_read_loosely(str_between(cell.bytes, comma)));
    double longitude =
        number_real(number_read_loosely(str_between(comma + 1, cell.bytes + cell.len)));

    if (!(fabs(latitude) <= 90 && fabs(longitude) <= 360))
        return NULL;

    uint64_t north = min_size((uint64_t)((latitude + 90) / 180 * AXIS_STEPS), AXIS_STEPS - 1);
    uint64_t east = (uint64_t)(int64_t)floor((longitude + 180) / 360 * AXIS_STEPS) % AXIS_STEPS;
    uint64_t bits = spread_bits(east) << 1 | spread_bits(north);

    if (precision < 0)
        return print_unsigned(to, bits >> (GEOHASH_BITS + precision));
    for (int i = 1; i <= precision; i++)
        *to++ = geohash_letters[bits >> (GEOHASH_BITS - LETTER_BITS * i) & 31];
    return to;
}

static bool geohash_cells(struct cell_job *job)
{
    return spell_each(job, spell_geohash, "a latitude, a comma and a longitude");
}

static bool precision_parse(struct parser *parser, struct cell_params *params)
{
    struct span at = parser_here(parser);

    if (!parse_cell_amount(parser, params))
        return false;

    double n = params->amount;

    return (n == floor(n) && n != 0 && n >= -GEOHASH_BITS && n * LETTER_BITS <= GEOHASH_BITS) ||
           error_spell(parser->error, at, "a geohash has 1 to 12 letters, or -1 to -60 bits");
}

static bool read_geohash(struct str cell, uint64_t given_bits, uint64_t *bits)
{
    if (given_bits) {
        struct number n = number_read(cell);

        *bits = (uint64_t)n.integer << (GEOHASH_BITS - given_bits);
        return n.kind == NUMBER_INT && !((uint64_t)n.integer >> given_bits);
    }
    *bits = 0;
    for (size_t i = 0; i < min_size(cell.len, GEOHASH_BITS / LETTER_BITS); i++) {
        char c = cell.bytes[i];
        const char *letter = memchr(geohash_letters, is_letter(c) ? c | 0x20 : c, 32);

        if (!letter)
            return false;
        *bits |= (uint64_t)(letter - geohash_letters) << (GEOHASH_BITS - LETTER_BITS * (i + 1));
    }
    return true;
}

static char *spell_corner(char *to, const struct cell_job *job, size_t row)
{
    uint64_t bits;

    if (!job->in[row].len)
        return to;
    if (!read_geohash(value_str(job->in[row]), job->params->count, &bits))
        return NULL;
    to = print_real(to, (double)gather_bits(bits) / AXIS_STEPS * 180 - 90);
    *to++ = ',';
    return print_real(to, (double)gather_bits(bits >> 1) / AXIS_STEPS * 360 - 180);
}

static bool corner_cells(struct cell_job *job)
{
    return spell_each(job, spell_corner, "a geohash");
}

static bool bits_parse(struct parser *parser, struct cell_params *params)
{
    struct span at = parser_here(parser);

    return parse_cell_count(parser, params) &&
           (params->count <= GEOHASH_BITS ||
            error_spell(parser->error, at, "a geohash has at most %d bits", GEOHASH_BITS));
}

const struct op ops_cell_texts[] = {
    {
        .name = ",Cd",
        .synopsis = ",CdCOLUMNS",
        .help = "Keep only digits and minus signs.",
        .examples = { { "i'$-1,200' ,Cd", "-1200\n" } },
        CELL_OPERATOR(integer_cells, .whole = true),
    },
    {
        .name = ",Cf",
        .synopsis = ",CfCOLUMNS",
        .help = "Keep only digits, signs, points and the letter e.",
        .examples = { { "i'$1,234.50' ,Cf", "1234.50\n" } },
        CELL_OPERATOR(float_cells, .whole = true),
    },
    {
        .name = ",Cx",
        .synopsis = ",CxCOLUMNS",
        .help = "Keep only hex digits and minus signs.",
        .examples = { { "i'#ff00aa;' ,Cx", "ff00aa\n" } },
        CELL_OPERATOR(hex_cells, .whole = true),
    },
    {
        .name = ",Cw",
        .synopsis = ",CwCOLUMNS",
        .help = "Keep only word characters: letters, digits, underscores and non-ASCII characters.",
        .examples = { { "i'(café 2)' ,Cw", "café2\n" } },
        CELL_OPERATOR(word_cells, .whole = true),
    },
    {
        .name = ",t",
        .synopsis = ",tCOLUMNS",
        .help = "Format seconds since 1970 as ISO 8601. A value beyond the year 3000 is read as "
                "milliseconds, or a finer unit.",
        .examples = { { "i86400 ,t", "1970-01-02T00:00:00Z\n" } },
        CELL_OPERATOR(time_cells, .numeric = true, .whole = true),
    },
    {
        .name = ",g",
        .synopsis = ",gCOLUMNS N",
        .help = "Convert LATITUDE,LONGITUDE to a geohash. It has N letters (default 12). With a "
                "negative N, as in ,g-20, it is an integer of that many bits.",
        .examples = { { "i59.91,10.75 ,g5", "u4xsu\n" } },
        CELL_OPERATOR(geohash_cells, .whole = true, .amount = 12, .parse = precision_parse),
    },
    {
        .name = ",G",
        .synopsis = ",GCOLUMNS BITS",
        .help = "Convert a geohash to its south-west corner. With BITS, the geohash is an integer "
                "of that many bits.",
        .examples = { { "iu4 ,G", "56.25,0\n" } },
        CELL_OPERATOR(corner_cells, .whole = true, .parse = bits_parse),
    },
    { 0 },
};
