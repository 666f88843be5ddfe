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

static void any_scheme_keeps_a_star(UNUSED void **state)
{
    check("open http://ann:pw@h/x", "open http://ann:*@h/x", "open http://ann:**@h/x");
    check("https://token@h", "https://*@h", "https://*****@h");
    check("https://key:@h", "https://*:@h", "https://***:@h");
    check("e[psql postgresql+x://a:pw@h]", "e[psql postgresql+x://a:*@h]",
          "e[psql postgresql+x://a:**@h]");
    check("db://h?a=1&Password=pw&b=2", "db://h?a=1&Password=*&b=2", "db://h?*******************");
    check("http://a/?u=ftp://b:pw@h", "http://a/?u=ftp://b:*@h", "http://a/?**************");
    assert_true(redact_left_star(STR("redis://h http://ann:*@h")));
    assert_false(redact_left_star(STR("redis://me:@h/* http://h/*")));
}

static void passwords_go_in_any_quotes(UNUSED void **state)
{
    check("http://a:'p w'@h x@y", "http://a:*@h x@y", "http://a:*****@h x@y");
    check("http://a:'p w@h' x", "http://a:'*@h' x", "http://a:'***@h' x");
    check("http://'a:p w@h'", "http://'a:*@h'", "http://'a:***@h'");
    check("http://a:p\\ w@h", "http://a:*@h", "http://a:****@h");
    check("\"http://a:p'\\\" w@h\"", "\"http://a:*@h\"", "\"http://a:******@h\"");
    check("'http://a:p'\\''w @h'", "'http://a:*@h'", "'http://a:*******@h'");
    check("http://a:/p?#w@h/x", "http://a:*@h/x", "http://a:*****@h/x");
}

static void what_is_shown_has_no_query(UNUSED void **state)
{
    struct buf out = { 0 };

    redact_shown(&out,
                 STR("+[http://a:pw@h?t=1] \"https://h/x?k y\" redis://h/a?c http://h#t: no"));
    assert_string_equal(buf_text(&out),
                        "+[http://a:*@h?*] \"https://h/x?*\" redis://h/a?c http://h#*: no");
    buf_release(&out);
    check("http://h?to=a@b", "http://h?to=a@b", "http://h?******");
}

static void all_else_stays(UNUSED void **state)
{
    const char *texts[] = { "",
                            "redis://",
                            "://a:b@c",
                            "redis://me:@h",
                            "redis://h:6379/ann@example.org:*",
                            "redis://[::1]/a@b",
                            "redis://h/k a:b@c",
                            "ssh://git@h",
                            "zipentry://a.zip:b@2x.png",
                            "fileseek://6:a@b",
                            "e'curl http://h:80' i'a@b'",
                            "e'curl http://a:$TOKEN@h:${port}/@'",
                            "\"http://(.*):(.*)@\"",
                            "\"http://h is by a@b\"" };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check(texts[i], texts[i], texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passwords_go),
        cmocka_unit_test(passwords_go_that_lack_their_escapes),
        cmocka_unit_test(any_scheme_keeps_a_star),
        cmocka_unit_test(passwords_go_in_any_quotes),
        cmocka_unit_test(what_is_shown_has_no_query),
        cmocka_unit_test(all_else_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
