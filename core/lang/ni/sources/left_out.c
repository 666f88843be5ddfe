/* The operators of ni that weir lacks. Each is known, so that it is an error and never a guess. */
#include "lang/ops.h"

static bool refuse(const struct op *op, struct span at, struct error *err)
{
    (void)error_spell(err, at, "ni's %s is not supported by weir", op->synopsis);
    return error_hint(err, "%s", (const char *)op->traits);
}

static bool left_out_parse(struct parser *parser, struct stage *stage)
{
    return refuse(stage->op, (struct span){ stage->at.start, parser->word.at.end }, parser->error);
}

/* An address may also come as data. */
static bool left_out_bind(struct binder *binder, const struct stage *stage)
{
    return refuse(stage->op, stage->at, binder->error);
}

#define LEFT_OUT(spelling, what, instead)                                                          \
    {                                                                                              \
        .name = (spelling), .synopsis = spelling " (" what ")",                                    \
        .help = "Not supported: " instead ".", .traits = (instead), .parse = left_out_parse,       \
        .bind = left_out_bind,                                                                     \
    }

#define CLUSTER "use mapreduce, with --master for a cluster"
#define FFMPEG "run ffmpeg through e[…]"
#define GIT "run git through e[…]"
#define HDFS "run hadoop fs through e[…]"
#define HELP "use .help, or weir --help"

const struct op ops_left_out[] = {
    LEFT_OUT("s", "ssh", "run weir there, as in e[ssh HOST weir …]"),
    LEFT_OUT("sftp://", "files over ssh", "run curl through e[…]"),
    LEFT_OUT("E", "a running container", "use C for a new one, or run docker exec through e[…]"),
    LEFT_OUT("H", "Hadoop jobs", CLUSTER),
    LEFT_OUT("P", "PySpark", CLUSTER),
    LEFT_OUT("Q", "SQL", "use verbs such as where, group and join"),
    LEFT_OUT("G", "gnuplot", "use plot"),
    LEFT_OUT("I", "images", "run ImageMagick through e[…]"),
    LEFT_OUT("VI", "video to images", FFMPEG),
    LEFT_OUT("VP", "playing video", FFMPEG),
    LEFT_OUT("AE", "audio", FFMPEG),
    LEFT_OUT("MM", "maps", "use plot scatter"),
    LEFT_OUT("geojsonify", "maps", "build the JSON with select"),
    LEFT_OUT("zig", "Zig", "compile the program, and run it through e[…]"),
    LEFT_OUT("hs", "Haskell", "compile the program, and run it through e[…]"),
    LEFT_OUT("//ni", "its own source and state", "use def, and .weir scripts"),
    LEFT_OUT("//help", "its manual", HELP),
    LEFT_OUT("//license", "its licence", HELP),
    LEFT_OUT("$", "reading a setting", "let the shell expand it"),
    LEFT_OUT("git<", "git objects", GIT),
    LEFT_OUT("git://", "git objects", GIT),
    LEFT_OUT("hdfs://", "HDFS", HDFS),
    LEFT_OUT("hdfst://", "HDFS", HDFS),
    LEFT_OUT("sqlite://", "SQLite", "use open PATH --table NAME"),
    LEFT_OUT("parquet://", "Parquet by address", "use open and save on a .parquet file"),
    LEFT_OUT("duck://", "DuckDB", "run duckdb through e[…]"),
    LEFT_OUT("kafka://", "Kafka", "run kcat through e[…]"),
    LEFT_OUT("solr://", "Solr", "use an http:// address"),
    LEFT_OUT("wiki://", "Wikipedia", "use an https:// address"),
    { 0 },
};
