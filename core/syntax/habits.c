/* Words that shells, SQL and data frames have taught people, and what weir has in their place. */
#include "syntax/internal.h"

static const struct {
    const char *words, *hint;
} habits[] = {
    { "? man", "write .help" },
    { "exit quit", "Ctrl-D leaves the prompt" },
    { "ls dir pwd nc fzf !ls !pwd %ls %pwd", "a shell command stands in e[…], as in e[ls -l]" },
    { "%time %%time %timeit %%timeit",
      "each result tells its time, and .stages that of each stage" },
    { "cd %cd", "a session belongs to its folder: start weir there" },
    { "cat read load", "write open FILE" },
    { "write export", "write save FILE" },
    { "columns cols schema summary stats info dtypes", "describe tells of each column" },
    { "grep search", "write where _ =~ \"pattern\", or r/pattern/" },
    { "split", "FS splits lines at spaces, and F:, at commas; see also .help from" },
    { "mutate", "write set name = expr" },
    { "groupby group_by summarize summarise", "write group KEYS AGGS" },
    { "sum mean avg median min max",
      "an aggregate stands in reduce or group, as in reduce sum(x)" },
    { "top order orderby reverse", "write sort x:desc, and then take N for the top rows" },
    { "merge on", "write join KEYS STREAM" },
    { "melt", "write unpivot COLS" },
    { "explode unnest", "write flatten COL" },
    { "fill-down ffill", "write set x = running(last(x))" },
    { "fillna", "write set x = coalesce(x, 0)" },
    { "wc", "write count" },
    { "xz", "zx compresses, and so does save FILE.xz" },
    { "SELECT FROM WHERE", "verbs are in lower case, after the source: open FILE | select a, b" },
    { "--csv --tsv --json --jsonl --ocsv --ojson", "end the spell with to FORMAT" },
    { "--threads --memory --session --with --master --explain",
      "that is an option of weir itself, and goes before the spell" },
};

const char *habit_hint(struct str word)
{
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (str_in_list(word, habits[i].words))
            return habits[i].hint;
    return NULL;
}
