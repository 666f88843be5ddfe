/* Words that shells, SQL and data frames have taught people, and what weir has in their place. */
#include "lang/syntax/internal.h"

struct foreign_command {
    const char *words, *hint;
};

/* These are refused even in a spell that is not worded, where `ls` would be the Lisp `s`. */
static const struct foreign_command foreign_commands[] = {
    { "? man", "write .help" },
    { "exit quit", "Ctrl-D leaves the prompt" },
    { "ls dir pwd nc fzf !ls !pwd %ls %pwd", "a shell command stands in e[…], as in e[ls -l]" },
    { "%time %%time %timeit %%timeit",
      "each result tells its time, and .stages that of each stage" },
    { "cd %cd", "a session belongs to its folder: start weir there" },
    { "cat read load", "write open FILE" },
    { "write export", "write save FILE" },
    { "columns cols schema summary stats", "describe tells of each column" },
    { "grep search", "write where _ =~ \"pattern\", or r/pattern/" },
    { "split", "FS splits lines at spaces, and F:, at commas; see also .help from" },
    { "mutate", "write set name = expr" },
    { "groupby group_by summarize summarise", "write group KEYS AGGS" },
    { "sum mean avg median min max",
      "an aggregate stands in reduce or group, as in reduce sum(x)" },
    { "top order ORDER orderby reverse", "write sort x:desc, and then take N for the top rows" },
    { "merge on ON", "write join KEYS STREAM" },
    { "of OF off go", ".help lists the verbs" },
    { "OR", "write where A or B" },
    { "OVER", "for a window, write set total = running(sum(x))" },
    { "OFFSET", "write skip N" },
    { "melt", "write unpivot COLS" },
    { "explode", "write flatten COL" },
    { "wc", "write count" },
    { "xz", "zx compresses, and so does save FILE.xz" },
    { "SELECT FROM WHERE", "verbs are in lower case, after the source: open FILE | select a, b" },
    { "--csv --tsv --json --jsonl --ocsv --ojson", "end the spell with to FORMAT" },
    { "--threads --memory --session --with --master --explain",
      "that is an option of weir itself, and goes before the spell" },
};

/* These only get a hint, once they have been refused as guesses. */
static const struct foreign_command guesses[] = {
    { "info dtypes", "describe tells of each column" },
    { "unnest", "write flatten COL" },
    { "pd.melt", "write unpivot COLS" },
    { "isnull isNull isna", "write where x == nil" },
    { "fill-down ffill", "write set x = running(last(x))" },
    { "fillna", "write set x = coalesce(x, 0)" },
};

static const char *find_hint(const struct foreign_command *table, size_t count, struct str word)
{
    for (size_t i = 0; i < count; i++)
        if (str_in_list(word, table[i].words))
            return table[i].hint;
    return NULL;
}

bool is_foreign_command(struct str word)
{
    return find_hint(foreign_commands, COUNT_OF(foreign_commands), word);
}

const char *foreign_command_hint(struct str word)
{
    const char *hint = find_hint(foreign_commands, COUNT_OF(foreign_commands), word);

    return hint ? hint : find_hint(guesses, COUNT_OF(guesses), word);
}
