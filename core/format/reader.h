/*
 * What all readers share. The head of a file settles its layout. Its bytes are then framed, in
 * order, into chunks of whole records, and any worker reads a chunk into batches.
 */
#pragma once

#include "base/error.h"
#include "batch/batch.h"
#include "batch/schema.h"

#define BYTE_ORDER_MARK STR("\xef\xbb\xbf")

enum { HEAD_BYTES = 1 << 20 }; /* of a file, from which its layout is learned */

/* What the user has said of a file. Zeroed, it is nothing. */
struct read_options {
    const struct format *format;
    char separator;
    unsigned decimal;   /* VALUE_DECIMAL_POINT or VALUE_DECIMAL_COMMA */
    const char *nils;   /* more markers of nil, with commas between */
    unsigned dates;     /* VALUE_DAY_FIRST or VALUE_MONTH_FIRST */
    const char *widths; /* of fixed columns, with commas between */
    bool no_header;
    bool header_is_first; /* no row is taken for a title */
    bool omits_units;     /* a row of them below the header is left out */
    uint64_t skip;        /* lines */
    bool has_footer_rows; /* no row is taken for a footer, but the last footer_rows */
    uint64_t footer_rows;
    bool is_literal; /* the text is lines, and every one below the header is a row */
    bool skip_bad;
    const char *encoding;
};

enum { BODY_FIELDS = 64 };

/* What the first rows of a table are like, by which others are told from data. */
struct body {
    struct str header;   /* its text, padded; empty if only empty rows are to be left out */
    uint64_t numeric;    /* a bit for each field that holds mostly numbers or dates */
    uint64_t head_lines; /* of the file, up to the end of its head */
    bool is_ragged;      /* some rows are short */
    bool starts_with_prose, starts_with_hash; /* some rows do */

    /* As in the options. */
    bool is_literal, has_footer_rows;
    uint64_t footer_rows;
};

static inline bool body_is_numeric(const struct body *body, size_t field)
{
    return field < BODY_FIELDS && body->numeric >> field & 1;
}

enum row_kind {
    ROW_DATA,
    ROW_EMPTY,
    ROW_PADDING,
    ROW_COMMENT,
    ROW_HEADER,
    ROW_TOTAL,
    ROW_REMARK,
    ROW_KINDS
};

/* The rows of each kind that were left out, and the lowest line of any. */
struct omissions {
    uint64_t count[ROW_KINDS], line[ROW_KINDS];
};

static inline void omissions_add(struct omissions *omissions, enum row_kind kind, uint64_t line,
                                 uint64_t count)
{
    if (count && (!omissions->count[kind] || line < omissions->line[kind]))
        omissions->line[kind] = line;
    omissions->count[kind] += count;
}

struct layout {
    const struct format *format;
    const char *path;

    /* What is left out or mended before framing. */
    uint64_t prefix_lines; /* skipped lines, titles and the header */
    size_t prefix_bytes;   /* a byte order mark, before those lines */
    bool cr_lines;         /* lines end in a carriage return alone */
    uint64_t titles;       /* how many of the lines were taken for titles */
    uint64_t units_line;   /* where a row of units starts, which ends those lines; or 0 */

    /* Of a table. */
    struct str *names;
    size_t width;
    size_t *widths; /* of each column in characters, where they go by place; else NULL */
    bool headless;
    struct body body;
    char separator;
    bool quoted;
    bool backslashes;          /* escape quotes, or where there are none, separators and newlines */
    bool padded;               /* a space follows each separator */
    const char *nils;          /* as in the options */
    struct column_type *types; /* of each field, or NULL */

    bool skips_bad;
};

/* Whether rows at the end of the file may be left out. */
static inline bool layout_has_footer(const struct layout *layout)
{
    return layout->separator && layout->width &&
           (!layout->body.is_literal || layout->body.has_footer_rows);
}

struct head {
    struct str text; /* padded; past the prefix so far */
    bool whole;      /* it is all of the file */
    struct arena *arena;
    const struct simd *simd;
};

/* Whole records, while they are read. */
struct chunk {
    const struct layout *layout;
    struct str rest;
    uint64_t line;                   /* where rest starts */
    bool starts_within, ends_within; /* an array that holds the records */
    void *state;                     /* the reader's own, and NULL at first */
    struct omissions *omitted;       /* to add to */
    bool more;                       /* set by each read */

    /* The bad record, if one follows the rows that a read gave. */
    const char *problem;
    struct str bad_text;
    uint64_t bad_line;
    const char *hint; /* where leaving out the record would not help; or NULL */
    bool fatal;       /* its end cannot be found, so it cannot be left out */
};

struct format {
    const char *name;
    const char *extensions;
    enum shape shape;
    size_t head_bytes; /* that settle wants, at most HEAD_BYTES */

    /* Fill in a layout. May be NULL. */
    bool (*sniff)(struct layout *layout, const struct head *head,
                  const struct read_options *options, struct error *err);
    /* As in struct framer. State is at most FRAMING_BYTES. NULL where a record is a line. */
    size_t (*frame)(const struct layout *layout, void *state, const struct simd *simd,
                    struct str bytes, bool *within);
    /* Give the rows up to the next bad record, and pass it. False only where memory runs out. */
    bool (*read)(struct chunk *chunk, struct batch *batch);
};

enum { FRAMING_BYTES = 64 };

extern const struct format format_csv, format_tsv, format_json, format_jsonl, format_edn,
    format_logfmt, format_clf, format_aligned, format_fixed, format_lines;

const struct format *format_named(struct str name);
const struct format *format_of_path(const char *path); /* NULL where the extension says nothing */

/*
 * Learn a file's layout from its first bytes, which this may change. The format is that of the
 * layout if it is set, else told by the content.
 */
bool layout_sniff(struct layout *layout, struct head head, const struct read_options *options,
                  struct error *err);

/* Copy what a layout points to out of the head's arena. */
bool layout_keep(struct layout *layout, struct arena *arena);

/* The length of text up to the end of its last line, or of its first; all of it if it has none. */
size_t whole_lines(struct str text);
size_t first_line(struct str text);

/* For readers: pass bytes of a chunk, and pass a bad record. */
void chunk_pass(struct chunk *chunk, const struct simd *simd, size_t len);
void chunk_pass_bad(struct chunk *chunk, const struct simd *simd, size_t len, const char *problem);

/* Whether a line could be one of that format. */
bool looks_like_clf(struct str line);
bool looks_like_logfmt(struct str line);
bool looks_like_json(const struct head *head);
bool looks_like_edn(const struct head *head);
const struct format *delimited_format_of(const struct head *head); /* or NULL */
