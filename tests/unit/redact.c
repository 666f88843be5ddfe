/* Passwords go, and all else stays. */
#include "base/redact.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdio.h>

static void check(const char *text, const char *without, const char *starred)
{
    struct buf out = { 0 };
    char copy[200];

    redact(&out, str_of(text));
    assert_string_equal(buf_text(&out), without);
    buf_release(&out);
    snprintf(copy, sizeof copy, "%s", text);
    redact_in_place(copy);
    assert_string_equal(copy, without);
    snprintf(copy, sizeof copy, "%s", text);
    redact_with_stars(copy, strlen(copy));
    assert_string_equal(copy, starred);
}

static void passwords_go(UNUSED void **state)
{
    check("open redis://:pw@h:1/k", "open redis://h:1/k", "open redis://:**@h:1/k");
    check("redis://pw@h", "redis://h", "redis://**@h");
    check("REDIS://me:pw@h/a@b", "REDIS://me:@h/a@b", "REDIS://me:**@h/a@b");
    check("redis://:a@h/x | save rediss://:b@h", "redis://h/x | save rediss://h",
          "redis://:*@h/x | save rediss://:*@h");
}

static void passwords_go_that_lack_their_escapes(UNUSED void **state)
{
    check("redis://:p@w@h/k", "redis://h/k", "redis://:***@h/k");
    check("redis://:p/w@h/k", "redis://h/k", "redis://:***@h/k");
    check("'redis://:p w@h/*' x@y", "'redis://h/*' x@y", "'redis://:***@h/*' x@y");
}

static void all_else_stays(UNUSED void **state)
{
    const char *texts[] = { "",
                            "redis://",
                            "://a:b@c",
                            "redis://me:@h",
                            "redis://h:6379/ann@example.org:*",
                            "redis://[::1]/a@b",
                            "redis://h/k a:b@c" };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check(texts[i], texts[i], texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passwords_go),
        cmocka_unit_test(passwords_go_that_lack_their_escapes),
        cmocka_unit_test(all_else_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
