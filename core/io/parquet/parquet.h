/* Parquet files as a source. `open` finds them and lines their columns up, as it does for text. */
#pragma once

#include "format/parquet/read/metadata.h"
#include "io/typed/source.h"

struct parquet_file {
    struct parquet_footer footer;
    struct seekable seekable;
};

/* The field that holds a column of the table; NULL where the file lacks it. */
static inline const struct parquet_field *parquet_field_of(const struct read_input *input,
                                                           size_t column)
{
    size_t field = input->fields ? input->fields[column] : column;

    return field == NO_FIELD ? NULL : &input->parquet_file->footer.schema.root.children[field];
}

/* As a scan starts, have what it will read of remote files fetched ahead. */
void parquet_forecast(const struct scan *scan, const struct step *step);

/* Append the rows of inputs that have all been described. */
bool bind_parquet(struct binder *binder, const struct read_params *params);
