/* The one list of operators. Families that share a title are listed together in help. */
#include "ops/ops.h"

static const struct op_family families[] = {
    { "Sources", ops_sources },

    { "Rows", ops_where },
    { "Rows", ops_rows },
    { "Rows", ops_sample },
    { "Rows", ops_thin },
    { "Rows", ops_match },

    { "Columns", ops_select },
    { "Columns", ops_set },
    { "Columns", ops_flatten },
    { "Columns", ops_columns },
    { "Columns", ops_split },
    { "Columns", ops_reshape },

    { "Sorting", ops_sort },
    { "Sorting", ops_sort_pieces },

    { "Counting and grouping", ops_runs },
    { "Counting and grouping", ops_tally },
    { "Counting and grouping", ops_group },
    { "Counting and grouping", ops_pivot },
    { "Counting and grouping", ops_distinct },
    { "Counting and grouping", ops_describe },

    { "Joins", ops_join },
    { "Joins", ops_merge_join },
    { "Joins", ops_cogroup },
    { "Joins", ops_sets },

    { "Cells", ops_cells },
    { "Cells", ops_cell_numbers },
    { "Cells", ops_cell_hashes },
    { "Cells", ops_cell_texts },

    { "Streams", ops_concat },
    { "Streams", ops_closure },

    { "Files", ops_from },
    { "Files", ops_save },
    { "Files", ops_write },
    { "Files", ops_pluck },
    { "Files", ops_checkpoint },

    { "MapReduce", ops_mapreduce },
    { "MapReduce", ops_streaming },

    { "Plots", ops_plot },

    { "Code", ops_shell },
    { "Code", ops_code },
    { "Code", ops_container },
    { "Code", ops_binary },

    { 0 },
};

const struct op_table op_table = { families, &op_paths, &op_name };
