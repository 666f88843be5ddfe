/*
 * What values mean: which are numbers, and how they are ordered. Text is read as a number only
 * where one is needed, by the decimal mark in its flags, so all verbs agree on it.
 */
#pragma once

#include "base/error.h"
#include "batch/batch.h"

enum reading {
    READING_NUMBER,  /* or a time, which is a kind of number */
    READING_NIL,     /* nil itself, or a marker such as NA */
    READING_TEXT,    /* anything else that is no number */
    READING_UNCLEAR, /* contradicts its decimal mark or its currency, or is a 1,234 that nothing
                        settled */
};

/* Unless it gives READING_NUMBER, n->kind is NUMBER_NONE. */
enum reading value_number(struct value v, struct number *n);

/*
 * Read a column, with NUMBER_NONE for all that is no number. Gives the row of the first value that
 * is neither a number nor READING_NIL, or count if there is none.
 */
size_t values_read_numbers(const struct simd *simd, const struct value *values, size_t count,
                           struct number *out);

/* Whether a value is true or false, and which. A cell may say so in any letter case. */
bool value_truth(struct value v, bool *truth);

/* Fail because v, in that row and column, is no number, or an unclear one. */
bool error_not_number(struct error *err, const struct batch *batch, size_t row, struct str what,
                      struct value v);

/* Fail with a message such as `price is "twelve", FAULT`, and blame the row. */
bool error_value(struct error *err, const struct batch *batch, size_t row, struct str what,
                 struct value v, const char *fault);

/* Blame a row for the error that is set: fill err->row, and add its file and line, if known. */
bool error_blame_row(struct error *err, const struct batch *batch, size_t row);

/* What a cell shows of its column's decimal mark: VALUE_DECIMAL_POINT, VALUE_DECIMAL_COMMA or 0. */
unsigned decimal_evidence(struct str cell);

/* What it shows of its currency: the flags in VALUE_UNIT, or 0. */
unsigned currency_evidence(struct str cell);

/*
 * A value as it must leave its column, for JSON, a list or a typed file. A marker becomes plain
 * nil, and a cell that spells a number becomes the computed number. What that would change stays as
 * it is: 007, +4712345678, a 30-digit id, a time. An unclear number becomes a string.
 */
struct value value_export(struct value v);

/*
 * A column as text output must spell it: 1.234 beside decimal commas loses its point, as it would
 * else read as another number. Gives values itself if none changes; NULL where memory runs out.
 */
const struct value *values_respell(struct arena *arena, const struct value *values, size_t count);

/* Order a and b, which read as the numbers x and y. Integers, at any length, and decimals compare
 * exactly. */
int numbers_compare(struct value a, struct number x, struct value b, struct number y);

/* Of a number whose rank is inexact: its digits, or "inf". NULL bytes where memory runs out. */
struct str value_whole_digits(struct arena *arena, struct value v);

/* Negative, zero or positive. Equal numbers are equal however they are spelled. */
int value_order(struct value a, struct value b);

/* Fill in the first columns of a batch, so respelled, and add the most bytes they take to *room. */
bool batch_prepare_text(struct batch *batch, size_t width, const struct value **columns,
                        size_t *room);
