#include "expr/foreign.h"

#include <ctype.h>

/* A word in lower case also stands for itself in capitals, but for signs and commands. */
static const struct foreign {
    enum foreign_place place;
    const char *words, *hint;
} foreign_words[] = {
#define SIGN FOREIGN_SIGN
    { SIGN, "=", "to compare, write ==" },
    { SIGN, "&& & AND", "write and" },
    { SIGN, "|| | OR", "write or; to join text, use concat(a, b)" },
    { SIGN, "! NOT", "write not" },
    { SIGN, "<>", "write !=" },
    { SIGN, "!~", "write not x =~ \"pattern\"" },
    { SIGN, "^", "for a power, write **" },
    { SIGN, "IN", "write in" },
    { SIGN, "is IS", "write x == nil or x != nil" },
    { SIGN, "between BETWEEN", "write x >= low and x <= high" },
    { SIGN, "like LIKE ~ contains", "write x =~ \"pattern\", or contains(x, \"text\")" },
    { SIGN, "ilike ILIKE", "write x =~ \"(?i)pattern\"" },
    { SIGN, "as AS", "to name a column, write name = expr" },
    { SIGN, "desc DESC", "write x:desc" },
    { SIGN, "when WHEN ? :", "to choose, write if(condition, a, b)" },
    { SIGN, "over OVER", "window functions go in set, as in set total = sum(x) --by KEYS" },
    { SIGN, "::", "write num(x), int(x), str(x), date(x) or time(x)" },
    { SIGN, ".", "a path needs no leading dot: user.name" },
    { SIGN, "*", "use a set of columns by itself in a list, or in each(*, mean(it))" },

#define VALUE FOREIGN_VALUE
    { VALUE, "none null na nan", "a missing value is nil" },
    { VALUE, "true false", "write true or false, in lower case" },
    { VALUE, "distinct", "write count_distinct(x); or for the values, select x | distinct" },
    { VALUE, "case", "write if(condition, a, b)" },
    { VALUE, "interval", "a duration is written as 30s, 5m, 2h, 7d or 1w" },
    { VALUE, "current_date current_timestamp today now", "write now(), or date(now())" },
    { VALUE, "nr rownum", "write set n = row_number()" },

#define CALL FOREIGN_FUNCTION
    { CALL, "avg average", "write mean(x)" },
    { CALL, "std stdev sd stddev_samp", "write stddev(x)" },
    { CALL, "var var_samp", "write variance(x)" },
    { CALL, "cor correlation pearson", "write corr(x, y)" },
    { CALL, "regr_slope regr_intercept polyfit linregress regression",
      "write slope(y, x) and intercept(y, x)" },
    { CALL, "percentile percentile_cont quantile_cont approx_quantile", "write quantile(x, 0.95)" },
    { CALL, "nunique n_distinct n_unique distinct_count countdistinct", "write count_distinct(x)" },
    { CALL, "approx_count_distinct", "write approx_distinct(x)" },
    { CALL, "countif", "write count_if(condition)" },
    { CALL, "sumif sum_if", "write sum(if(condition, x))" },
    { CALL, "arg_max argmax idxmax arg_min argmin idxmin", "write max_by(x, y) or min_by(x, y)" },
    { CALL, "any_value arbitrary first_value last_value", "write first(x) or last(x)" },
    { CALL, "array_agg collect collect_list", "write list(x)" },
    { CALL, "string_agg group_concat listagg", "write join(list(x), \",\")" },
    { CALL, "cumsum rsum cum_sum expanding cumulative", "write set total = running(sum(x))" },
    { CALL, "cummax cummin", "write set top = running(max(x)), or the same with min" },
    { CALL, "cumcount rownum rowid nr", "write set n = row_number()" },
    { CALL, "rolling rolling_mean rollmean moving_average movavg sma",
      "write set m = moving(mean(x), 7)" },
    { CALL, "shift prev previous", "write set before = lag(x), or lead(x)" },
    { CALL, "diff delta", "for the change from the previous row, write set d = x - lag(x)" },
    { CALL, "pct_change", "write set change = x / lag(x) - 1" },
    { CALL, "cut width_bucket digitize", "write bin(x, [0, 10, 100]) or bucket(x, 10)" },
    { CALL, "qcut", "write set quartile = ntile(x, 4)" },
    { CALL, "clip clamp", "write least(greatest(x, low), high)" },
    { CALL, "pow power", "write x ** y" },
    { CALL, "mod", "write x % y" },
    { CALL, "ln", "write log(x)" },
    { CALL, "ceiling", "write ceil(x)" },
    { CALL, "length strlen size char_length array_length", "write len(x)" },
    { CALL, "tolower tolowercase lcase ascii_downcase", "write lower(s)" },
    { CALL, "toupper touppercase ucase ascii_upcase", "write upper(s)" },
    { CALL, "initcap capitalize proper", "write title(s)" },
    { CALL, "strip lstrip rstrip ltrim rtrim", "write trim(s)" },
    { CALL, "lpad rpad zfill leftpad rightpad rjust ljust", "write pad(s, 5, \"0\")" },
    { CALL, "substring slice left right mid", "write substr(s, start, n)" },
    { CALL, "startswith endswith", "write starts_with(s, text) or ends_with(s, text)" },
    { CALL, "split_part string_split str_split splitax splita",
      "write split(s, \",\"), and [0] for its first part" },
    { CALL, "concat_ws paste", "write concat(a, \"-\", b)" },
    { CALL, "gsub regexp_replace regex_replace re_sub", "write sub(s, pattern, new)" },
    { CALL, "ssub gssub str_replace", "write replace(s, old, new)" },
    { CALL, "regexp_extract regextract capture match", "write extract(s, pattern)" },
    { CALL, "regexp_extract_all findall scan", "write extract_all(s, pattern)" },
    { CALL, "test regexp_matches regexp_like like", "write s =~ \"pattern\"" },
    { CALL, "unquote urldecode", "write url_decode(s)" },
    { CALL, "printf sprintf fmtnum fmtifnum", "write format(\"%.2f\", x)" },
    { CALL, "float double tonumber number to_numeric try_cast", "write num(x)" },
    { CALL, "tostring string", "write str(x)" },
    { CALL, "cast astype convert", "write num(x), int(x), str(x), date(x) or time(x)" },
    { CALL, "typeof", "write type(x)" },
    { CALL, "iif ifelse if_else case case_when", "write if(condition, a, b)" },
    { CALL, "ifnull nvl", "write coalesce(x, other)" },
    { CALL, "nullif", "write if(x != y, x)" },
    { CALL, "isnull is_null isna isnan is_empty isblank", "write x == nil" },
    { CALL, "notnull notna is_not_null is_not_empty is_present", "write x != nil" },
    { CALL, "isin list_contains", "write x in [a, b]" },
    { CALL, "between", "write x >= low and x <= high" },
    { CALL, "map list_transform map_values", "write list_map(l, it * 2)" },
    { CALL, "json_extract json_extract_string fromjson json_decode", "write json(s).key" },
    { CALL, "strptime timestamp to_datetime to_timestamp gmt2sec fromdate sec2gmt todate",
      "write time(x), or time(x, \"%d/%m/%Y\")" },
    { CALL, "try_strptime", "write try(time(x))" },
    { CALL, "to_date sec2date", "write date(x)" },
    { CALL, "epoch_ms", "write time(x / 1000)" },
    { CALL, "unix_timestamp", "write epoch(t)" },
    { CALL, "date_format to_char", "write strftime(t, \"%Y-%m\")" },
    { CALL, "date_trunc datetrunc time_bucket floor_date to_period",
      "write bucket(t, \"month\") or bucket(t, 5m)" },
    { CALL, "date_part datepart", "write year(t), month(t), day(t) or hour(t)" },
    { CALL, "dayofweek isodow dow day_of_week", "write weekday(t)" },
    { CALL, "dayname day_name monthname month_name", "write strftime(t, \"%A %B\")" },
    { CALL, "quarter", "write bucket(t, \"quarter\")" },
    { CALL, "date_diff datediff", "write (stop - start) / 1d" },
    { CALL, "date_add dateadd interval timedelta", "write t + 7d or add_months(t, n)" },
    { CALL, "today current_date", "write date(now())" },
    { CALL, "tz_convert timezone", "write strftime(t, \"%F %T\", \"Europe/Oslo\")" },

#define VERB FOREIGN_VERB
    { VERB, "info dtypes glimpse", "describe summarizes each column" },
    { VERB, "read_csv read_json read_parquet", "write open FILE" },
    { VERB, "to_csv to_json to_parquet", "write save FILE" },
    { VERB, "query having subset", "write where CONDITION" },
    { VERB, "isnull isna", "write where x == nil" },
    { VERB, "dropna drop_na drop_nulls", "write where x != nil" },
    { VERB, "assign put with_columns", "write set name = expr" },
    { VERB, "cut reorder", "write select COLS, or drop COLS" },
    { VERB, "sort_values sort_by order_by arrange nlargest nsmallest",
      "write sort x:desc, and then take N for the top rows" },
    { VERB, "drop_duplicates unique unique_by dedupe dedup",
      "write distinct, or distinct --by KEYS" },
    { VERB, "value_counts count-distinct most-frequent tally", "write freq KEYS" },
    { VERB, "agg aggregate stats1", "write group KEYS AGGS, or reduce AGGS" },
    { VERB, "resample", "write group t = bucket(t, 1h) mean(x); gaps adds the missing steps" },
    { VERB, "pivot_table pivot_wider crosstab spread", "write pivot KEYS COL AGG" },
    { VERB, "pd.melt pivot_longer gather reshape", "write unpivot COLS" },
    { VERB, "json_normalize", "write unnest *" },
    { VERB, "fill-down ffill fill_down pad", "write fill COLS" },
    { VERB, "bfill backfill", "write fill COLS --up" },
    { VERB, "fillna fill-empty fill_null", "write fill COLS --with 0" },
    { VERB, "merge_asof asof", "write join 'k, t >= at' STREAM --asof" },
    { VERB, "vlookup lookup left_join", "write join KEYS STREAM --left" },
    { VERB, "concat append bind_rows", "write union STREAM" },
    { VERB, "except minus", "write difference STREAM" },
    { VERB, "compare", "write diff KEYS STREAM" },
    { VERB, "window step", "write set, with lag(x), running(sum(x)) or moving(mean(x), 7)" },
    { VERB, "--desc --descending --reverse --ascending",
      "for descending order, write sort x:desc" },
    { VERB, "--how --on --inner",
      "write join KEYS STREAM, perhaps with --left, --outer or --anti" },
    { VERB, "hist histogram", "write plot hist x, or freq bucket(x, 10)" },

#define COMMAND FOREIGN_COMMAND
    { COMMAND, "? man", "write .help" },
    { COMMAND, "exit quit", "Ctrl-D exits" },
    { COMMAND, "ls dir pwd nc fzf !ls !pwd %ls %pwd",
      "run a shell command with e[…], as in e[ls -l]" },
    { COMMAND, "%time %%time %timeit %%timeit",
      "each result shows its time, and .stages times each stage" },
    { COMMAND, "cd %cd", "a session belongs to its folder: start weir there" },
    { COMMAND, "cat read load", "write open FILE" },
    { COMMAND, "write export", "write save FILE" },
    { COMMAND, "columns cols schema summary stats", "describe summarizes each column" },
    { COMMAND, "grep search", "write where _ =~ \"pattern\", or r/pattern/" },
    { COMMAND, "split", "FS splits lines at spaces, and F:, at commas; see also .help from" },
    { COMMAND, "mutate", "write set name = expr" },
    { COMMAND, "groupby group_by summarize summarise", "write group KEYS AGGS" },
    { COMMAND, "sum mean avg median min max",
      "aggregates go in reduce or group, as in reduce sum(x)" },
    { COMMAND, "top order ORDER orderby reverse",
      "write sort x:desc, and then take N for the top rows" },
    { COMMAND, "merge on ON", "write join KEYS STREAM" },
    { COMMAND, "of OF off go", ".help lists the verbs" },
    { COMMAND, "OR", "write where A or B" },
    { COMMAND, "OVER", "for a window, write set total = running(sum(x))" },
    { COMMAND, "OFFSET", "write skip N" },
    { COMMAND, "melt", "write unpivot COLS" },
    { COMMAND, "explode", "write flatten COL" },
    { COMMAND, "wc", "write count" },
    { COMMAND, "xz", "zx compresses, and so does save FILE.xz" },
    { COMMAND, "SELECT FROM WHERE",
      "verbs are in lower case, after the source: open FILE | select a, b; "
      "a database runs SQL with open DB --query SQL" },
    { COMMAND, "--csv --tsv --json --jsonl --ocsv --ojson", "end the spell with to FORMAT" },
    { COMMAND, "--threads --memory --session --with --master --explain",
      "that is an option of weir itself, and goes before the spell" },

#define TOPIC FOREIGN_TOPIC
    { VERB, "read_excel", "write open FILE.xlsx --sheet NAME" },
    { VERB, "to_excel", "write save FILE.csv --excel" },
    { TOPIC, "excel spreadsheet workbook",
      "open FILE.xlsx --sheet NAME reads a sheet; save FILE.xlsx writes one" },
    { TOPIC, "null na nan missing empty", "that is nil: see coalesce(x, other) and fill" },
    { TOPIC, "regex regexp",
      "write s =~ pattern, extract(s, pattern), sub(s, pattern, new) or parse" },
    { TOPIC, "duplicate duplicates", "distinct removes them" },
    { TOPIC, "left right outer",
      "join takes --left or --outer; for part of a text, write substr(s, start, n)" },
    { TOPIC, "chart graph", "write plot KIND COLS" },
};

const char *foreign_hint_at(enum foreign_place place, struct str word)
{
    char lower[32];

    if (place != SIGN && place != COMMAND && word.len <= sizeof lower) {
        for (size_t i = 0; i < word.len; i++)
            lower[i] = (char)tolower((unsigned char)word.bytes[i]);
        word.bytes = lower;
    }
    for (size_t i = 0; i < COUNT_OF(foreign_words); i++)
        if (foreign_words[i].place == place && str_in_list(word, foreign_words[i].words))
            return foreign_words[i].hint;
    return NULL;
}

const char *foreign_hint(enum foreign_place place, struct str word)
{
    const enum foreign_place places[] = { place, VERB, COMMAND, CALL };
    const char *hint = NULL;

    for (size_t i = 0; !hint && i < COUNT_OF(places); i++)
        hint = foreign_hint_at(places[i], word);
    return hint;
}
