/* Include it after cmocka.h. */
#pragma once

#include "batch/value.h"

static inline void assert_same(struct value got, struct value wanted)
{
    assert_int_equal(got.kind, wanted.kind);
    assert_int_equal(got.flags, wanted.flags);
    assert_int_equal(got.len, wanted.len);
    if (value_has_text(wanted))
        assert_memory_equal(got.bytes, wanted.bytes, value_extent(wanted));
    else
        assert_int_equal(got.integer, wanted.integer);
}
