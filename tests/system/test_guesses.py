"""A word of another tool, typed after a |, never runs as code and never gives rows."""

import os
import shutil
import subprocess

import pytest

WORDS = {
    "sql": """
        all alter and any array as asc begin between by case cast check coalesce collate column
        commit copy create cross cube cursor declare default delete desc else end escape except
        exists explain extract false fetch first following for foreign full grant having if ifnull
        ilike in index inner insert into is isnull key last lateral left like matches natural not
        null nullif nulls offset on only or order outer over partition percent pragma preceding
        primary qualify range recursive replace returning right rollback rollup row show similar
        some table then top true truncate unique update use using values view when window
        with within
    """,
    "pandas": """
        abs agg aggregate apply applymap asfreq assign astype at bfill clip columns combine compare
        corr cov crosstab cummax cummin cumprod cumsum cut diff div dot drop_duplicates droplevel
        dropna dtypes duplicated empty eq eval ewm expanding explode ffill fillna ge get
        get_dummies groupby gt hist idxmax idxmin iloc info interpolate isin isna items iterrows
        itertuples keys kurt le loc lt mask max mean median melt memory_usage merge min mod mode mul
        ndim ne nlargest notna nsmallest nunique pct_change pipe pivot_table pop pow prod qcut
        quantile query rank read_csv reindex resample reset_index rolling round set_index shape
        shift size skew sort_index sort_values squeeze stack std sub sum to_csv to_json transform
        unstack value_counts var
    """,
    "miller": """
        altkv bar bootstrap case cat clean-whitespace count-distinct count-similar decimate
        fill-down fill-empty format-values fraction gap grep group-by group-like gsub having-fields
        histogram json-parse json-stringify label latin1-to-utf8 least-frequent merge-fields
        most-frequent nest nothing put regularize remove-empty-columns reorder repeat reshape
        sec2gmt seqgen shuffle skip-trivial-records sort-within-records sparsify split-join ssub
        stats1 stats2 step summary tac tee template unflatten unspace unsparsify
    """,
    "jq": """
        add arrays ascii_downcase booleans capture ceil combinations contains debug del endswith
        env error floor foreach from_entries fromjson getpath group_by has implode indices input
        inputs inside isempty keys_unsorted leaf_paths length ltrimstr map_values match max_by
        min_by now numbers objects path paths pick recurse reverse rtrimstr scalars scan sort_by
        splits sqrt startswith strings test to_entries todate tojson tonumber tostring type
        unique_by until walk with_entries
    """,
    "shell": """
        awk base64 bash bat bc cd chmod clear cmp comm cp csvlook curl date dd df du echo ed egrep
        emacs expand export expr file find fmt fold fzf gawk git gunzip gzip hexdump history iconv id
        jq json kill less ln lp ls make man md5sum mkdir mlr more mv nano nc nl node numfmt od
        paste pbcopy perl pr print printf ps pv pwd python python3 rev rg rm rmdir ruby sed seq sh
        sha1sum shuf sleep split sponge sqlite3 ssh stat sudo tar time touch tr tree tsort unexpand
        unzip vi vim watch wc wget which xargs xclip xxd xz yes yq zcat zip zstd
    """,
}
WORDS["capitals"] = WORDS["sql"].upper() + " OF OUT OPTION"
WORDS["methods"] = """
    isNull isNotNull dropNa orderBy withColumn printSchema pd.melt pd.concat df.head items.count
    length>3 price>=3 len<3 k==a l!=3 price*2 price,qty price:desc of off go
"""


@pytest.fixture
def stubs(folder, tmp_path):
    """An environment in which every interpreter, and the shell, only leaves the file `ran`."""
    programs = tmp_path / "stubs"
    programs.mkdir()
    for name in ("sh", "perl", "ruby", "sbcl", "node", "python3", "docker", "podman", "cc"):
        (programs / name).write_text("#!/bin/sh\n: >ran\n")
        (programs / name).chmod(0o755)
    (programs / "weir").symlink_to(shutil.which("weir"))
    (folder / "t.csv").write_text("k,v\na,1\nb,9\n")
    return {**os.environ, "PATH": str(programs)}


def is_refused(words, environment):
    try:
        done = subprocess.run(
            ["weir", *words], env=environment, stdin=subprocess.DEVNULL, capture_output=True,
            timeout=20, check=False,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 2 and not done.stdout


@pytest.mark.parametrize("tool", WORDS)
def test_no_word_of_another_tool_runs(tool, stubs, folder):
    accepted = [
        stage
        for word in WORDS[tool].split()
        for stage in (word, f"{word} k", f"{word}(v)")
        if not is_refused(["-c", f"open t.csv | {stage} | take 9"], stubs)
    ]
    assert accepted == []
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    "words", ["t.csv info", "t.csv | ls", "less count", "t.csv print(v)", "n3 take 1 expand"]
)
def test_a_command_line_has_the_same_rule(words, stubs, folder):
    assert is_refused(words.split(), stubs)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("word", ["isNull", "pd.melt", "length>3", "of", "OVER", "OFFSET"])
def test_a_guess_gets_a_hint_on_a_command_line(word, stubs, weir):
    message, _, _, hint = weir("t.csv", "|", word, env=stubs, status=2).stderr.splitlines()
    assert f"{word} is not a verb" in message
    assert "write" in hint or ".help" in hint


@pytest.mark.parametrize(
    "stage",
    ["gcO", "fAB", "r10", "OBA", "gu", "p'a.b'", "rp'a>1'", "rp'length>1'", "rp'!b'"],
)
def test_nis_spells_still_follow_a_bar(stage, weir):
    expected = weir("-c", f"n12 {stage}").stdout
    assert expected
    assert weir("-c", f"n12 | {stage}").stdout == expected
    assert weir("n12", "|", stage.replace("'", "")).stdout == expected


def test_the_stubs_would_tell(stubs, folder, weir):
    weir("-c", "open t.csv | e'xpand'", env=stubs)
    assert (folder / "ran").exists()


def test_a_lone_bar_is_nis_pipe_before_its_reader(weir, folder):
    assert weir("n3", "|", "<").stdout == "1\n2\n3\n"
    (folder / "one.txt").write_text("x\n")
    assert weir("ione.txt", "take", "1", "|", "<").stdout == "x\n"


def test_a_task_takes_the_words_that_its_job_took(weir):
    done = weir("iAB", "mapreduce", "[", "u", "plc", "]", "[", "u", "puc", "]", "--reducers", 2)
    assert done.stdout == "AB\n"
