/* Slices of bytes. A slice owns nothing and need not end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * Arenas and buffers keep this many spare bytes after their end, so a loop may read, and a writer
 * at the end may write, a whole vector past the bytes that count. All text in a batch is padded so.
 * A C literal is not: copy it to an arena before it enters a batch.
 */
enum { PADDING = 64 };

struct str {
    const char *bytes;
    size_t len;
};

#define STR(literal) ((struct str){ "" literal, sizeof(literal) - 1 })
#define STR_ARG(s) (int)(s).len, (s).bytes /* for "%.*s" */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define LIKELY(test) __builtin_expect(!!(test), 1)
#define UNLIKELY(test) __builtin_expect(!!(test), 0)
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte)) /* a word of eight such */

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool str_has_digit(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (is_digit(text.bytes[i]))
            return true;
    return false;
}

static inline bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline bool is_space(char c)
{
    return c == ' ' || (unsigned char)(c - '\t') < 5;
}

/* A letter, a digit, an underscore or part of a character beyond ASCII. */
static inline bool is_word_byte(char c)
{
    return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80);
}

static inline struct str str_of(const char *text)
{
    return (struct str){ text, strlen(text) };
}

static inline struct str str_between(const char *start, const char *end)
{
    return (struct str){ start, (size_t)(end - start) };
}

static inline struct str str_after(struct str s, size_t skipped)
{
    return (struct str){ s.bytes + skipped, s.len - skipped };
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.len == b.len && (!a.len || !memcmp(a.bytes, b.bytes, a.len));
}

static inline bool str_is(struct str s, const char *text)
{
    return str_equal(s, str_of(text));
}

static inline int str_compare(struct str a, struct str b)
{
    size_t shared = min_size(a.len, b.len);
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;

    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool str_starts_with(struct str s, struct str prefix)
{
    return s.len >= prefix.len && str_equal((struct str){ s.bytes, prefix.len }, prefix);
}

static inline bool str_ends_with(struct str s, struct str suffix)
{
    return s.len >= suffix.len && str_equal(str_after(s, s.len - suffix.len), suffix);
}

static inline struct str str_trim(struct str s)
{
    while (s.len && is_space(s.bytes[0]))
        s = str_after(s, 1);
    while (s.len && is_space(s.bytes[s.len - 1]))
        s.len--;
    return s;
}

bool str_is_utf8(struct str text);

/* Whether text has only word bytes and those in `besides`, and is not empty. */
bool str_is_word(struct str text, const char *besides);

/* Whether word is one of the words that spaces separate in list. */
bool str_in_list(struct str word, const char *list);

static inline uint64_t load_u64(const void *from)
{
    uint64_t word;

    memcpy(&word, from, sizeof word);
    return word;
}

/* In each of these results, the lowest bit that is set lies in the first such byte of the word. */

static inline uint64_t word_find_below(uint64_t word, unsigned char limit)
{
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

static inline uint64_t word_find(uint64_t word, unsigned char byte)
{
    return word_find_below(word ^ EACH_BYTE(byte), 1);
}

/* Copy between padded places, clobbering up to 32 bytes after the copy. Returns its end. */
static inline char *copy_padded(char *to, const char *from, size_t len)
{
    typedef char half __attribute__((vector_size(16), aligned(1), may_alias));
    size_t done = 0;

    do {
        /* Both are loaded first, as the padding of one place may lie in the other. */
        half first = *(const half *)(from + done), second = *(const half *)(from + done + 16);

        *(half *)(to + done) = first;
        *(half *)(to + done + 16) = second;
    } while (UNLIKELY((done += 32) < len));
    return to + len;
}
