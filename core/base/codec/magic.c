#include "base/codec/magic.h"

#include "base/os/file.h"
#include "base/paths.h"

#include <fcntl.h>

#define MAGIC(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }
#define NO_MAGIC MAGIC("")

#define EXPORT "export it as CSV or Parquet"
#define FROM_TAR "open reads the files in it, with --format tar"

/* clang-format off */
static const struct binary_format formats[] = {
    { "an SQLite database", "db sqlite sqlite3 db3 s3db gpkg mbtiles", MAGIC("SQLite format 3\0"), 0,
      "read it from a local, uncompressed file, with open PATH --table NAME", BINARY_DATABASE },
    { "a DuckDB database", "duckdb ddb", MAGIC("DUCK"), 8, EXPORT, BINARY_DATABASE },
    { "an Access database", "mdb", MAGIC("\0\1\0\0Standard Jet"), 0, EXPORT, BINARY_DATABASE },
    { "an Access database", "accdb", MAGIC("\0\1\0\0Standard ACE"), 0, EXPORT, BINARY_DATABASE },
    { "a Berkeley database", "bdb", MAGIC("\x62\x31\x05\0"), 12, NULL, BINARY_DATABASE },
    { "a Berkeley database", "", MAGIC("\x61\x15\x06\0"), 12, NULL, BINARY_DATABASE },
    { "an LMDB database", "lmdb", MAGIC("\xde\xc0\xef\xbe"), 16, NULL, BINARY_DATABASE },
    { "a Redis database", "rdb", MAGIC("REDIS00"), 0,
      "load it into a server, and open redis://", BINARY_DATABASE },
    { "a dBase table", "dbf", NO_MAGIC },

    { "an xls workbook or another Office file", "xls xlt doc ppt", MAGIC("\xd0\xcf\x11\xe0"), 0,
      "save it as .xlsx or CSV from a spreadsheet program, with no password", BINARY_WORKBOOK },
    { "an xlsx workbook or a zip archive", "", MAGIC("PK\3\4"), 0,
      "open reads it with --format xlsx, or the files in it with --format zip", BINARY_WORKBOOK },
    { "a workbook", "xlsx xlsm xlsb xltx ods numbers", NO_MAGIC, .kind = BINARY_WORKBOOK },
    { "an Office file", "docx pptx odt odp", NO_MAGIC },

    { "a Parquet file", "parquet parq pq", MAGIC("PAR1\x15"), 0, "open it with no --format" },
    { "an Arrow file", "arrow feather ipc", MAGIC("ARROW1\0\0"), 0, "open it with no --format" },
    { "an Arrow stream", "arrows", MAGIC("\xff\xff\xff\xff"), 0, "read it with from arrow" },
    { "a Feather file", "", MAGIC("FEA1"), 0, EXPORT, BINARY_WORDLIKE },
    { "an Avro file", "avro", MAGIC("Obj\1"), 0, EXPORT },
    { "an ORC file", "orc", MAGIC("ORC"), 0, EXPORT, BINARY_WORDLIKE },
    { "an HDF5 file", "h5 hdf hdf5", MAGIC("\x89HDF\r\n"), 0, EXPORT },
    { "a NetCDF file", "nc", MAGIC("CDF\1\0"), 0, EXPORT },
    { "a NumPy file", "npy npz", MAGIC("\x93NUMPY"), 0, EXPORT },
    { "a Python pickle", "pkl pickle", MAGIC("\x80\4\x95"), 0, EXPORT },
    { "a Python pickle", "", MAGIC("\x80\5\x95"), 0, EXPORT },
    { "an R data file", "rds", MAGIC("X\n\0\0\0"), 0, EXPORT },
    { "an R data file", "rda rdata", MAGIC("RDX3\nX\n"), 0, EXPORT },
    { "an SPSS file", "sav zsav", MAGIC("$FL"), 0, EXPORT, BINARY_WORDLIKE },
    { "a Stata file", "dta", MAGIC("<stata_dta>"), 0, EXPORT },
    { "a SAS file", "sas7bdat xpt", MAGIC("\xc2\xea\x81\x60"), 12, EXPORT },
    { "a binary data file", "bson cbor msgpack pb mat shp lance", NO_MAGIC },

    { "a tar archive", "tar tgz tbz tbz2 txz tzst", MAGIC("ustar\0"), 257, FROM_TAR, BINARY_ARCHIVE },
    { "a tar archive", "", MAGIC("ustar  \0"), 257, FROM_TAR, BINARY_ARCHIVE },
    { "a zip archive", "zip jar", MAGIC("PK\5\6"), 0, "it has no entries" },
    { "a 7z archive", "7z", MAGIC("7z\xbc\xaf\x27\x1c"), 0, "7z://PATH \\< reads its entries" },
    { "a RAR archive", "rar", MAGIC("Rar!\x1a\7"), 0, "rar://PATH \\< reads its entries" },
    { "an ar archive", "deb", MAGIC("!<arch>\n"), 0, "ar://PATH \\< reads its entries" },

    { "an lzo file", "lzo", MAGIC("\x89LZO\0"), 0, "decompress it with lzop -d" },
    { "an lzma file", "lzma", MAGIC("\x5d\0\0"), 0, "decompress it with xz -d" },
    { "an lzip file", "lz", MAGIC("LZIP\1"), 0, "decompress it with lzip -d" },
    { "a legacy lz4 file", "", MAGIC("\x02\x21\x4c\x18"), 0, "decompress it with lz4 -d" },
    { "a compress (.Z) file", "z", MAGIC("\x1f\x9d"), 0, "decompress it with gzip -d" },
    { "a Snappy file", "sz snappy", MAGIC("\xff\6\0\0sNaPpY") },
    { "a compressed file by this name", "br gz gzip zst zstd xz bz bz2 bzip2 lz4 zlib deflate", NO_MAGIC },

    { "a PDF document", "pdf", MAGIC("%PDF-") },
    { "a PNG image", "png", MAGIC("\x89PNG\r\n") },
    { "a JPEG image", "jpg jpeg", MAGIC("\xff\xd8\xff") },
    { "a GIF image", "gif", MAGIC("GIF8"), .kind = BINARY_WORDLIKE },
    { "a TIFF image", "tif tiff", MAGIC("II*\0") },
    { "a TIFF image", "", MAGIC("MM\0*") },
    { "a WebP, WAV or AVI file", "webp wav avi", MAGIC("RIFF"), .kind = BINARY_WORDLIKE },
    { "an image, a sound or a video", "bmp ico avif heic mp3 mp4 ogg flac mov mkv webm", NO_MAGIC },
    { "an ELF program", "", MAGIC("\177ELF") },
};
/* clang-format on */

/*
 * Count the control bytes that text does not hold. Logs hold bells, backspaces and escapes, and
 * Hive's and ASCII's field separators are control bytes too.
 */
static size_t count_controls(struct str head, char separator)
{
    size_t count = 0;

    for (size_t i = 0; i < head.len; i++) {
        unsigned char byte = (unsigned char)head.bytes[i];

        count += !byte || (byte < 0x1a && head.bytes[i] != separator &&
                           !strchr("\1\2\3\a\b\t\n\v\f\r", byte));
    }
    return count;
}

/* One random byte in sixteen is such a control, while text with a few stray ones is still UTF-8. */
bool looks_binary(struct str head, char separator)
{
    head.len = min_size(head.len, 4096);

    size_t controls = count_controls(head, separator);

    return controls > 1 &&
           (4 * controls > head.len || (32 * controls > head.len && !str_is_utf8(head)));
}

const struct binary_format *binary_format_of(struct str head)
{
    head.len = min_size(head.len, MAGIC_BYTES);
    for (const struct binary_format *format = formats; format < formats + COUNT_OF(formats);
         format++) {
        bool wordlike = format->kind == BINARY_WORDLIKE || format->kind == BINARY_DATABASE;

        if (format->magic.len && head.len > format->offset &&
            str_starts_with(str_after(head, format->offset), format->magic) &&
            (!wordlike || count_controls(head, 0)))
            return format;
    }
    return NULL;
}

bool binary_format_read(int fd, const struct binary_format **format)
{
    char head[MAGIC_BYTES];
    ssize_t len = fd_read_at(fd, head, sizeof head, 0);

    *format = len > 0 ? binary_format_of((struct str){ head, (size_t)len }) : NULL;
    return len >= 0;
}

const struct binary_format *binary_format_of_file(const char *path)
{
    struct stat info;

    if (stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_blocks)
        return NULL;

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const struct binary_format *format = NULL;

    if (fd >= 0)
        binary_format_read(fd, &format);
    fd_close(&fd);
    return format;
}

const struct binary_format *binary_format_for_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (path_has_extension(path, formats[i].extensions))
            return &formats[i];
    return NULL;
}
