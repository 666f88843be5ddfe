#include "base/str.h"

bool str_in_list(struct str word, const char *list)
{
    while (list && *list) {
        const char *end = strchrnul(list, ' ');

        if (str_equal(word, str_between(list, end)))
            return true;
        list = *end ? end + 1 : end;
    }
    return false;
}
