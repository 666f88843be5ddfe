/* The one list of operators. Families that share a title are listed together in help. */
#include "ops/ops.h"

static const struct op_family families[] = {
    { "Sources", ops_sources },
    { "Sources", ops_address },
    { "Sources", ops_workbook },

    { "Rows", ops_where },
    { "Rows", ops_rows },
    { "Rows", ops_sample },
    { "Rows", ops_thin },
    { "Rows", ops_match },
    { "Rows", ops_line_ends },
    { "Rows", ops_bloom },

    { "Columns", ops_select },
    { "Columns", ops_set },
    { "Columns", ops_flatten },
    { "Columns", ops_columns },
    { "Columns", ops_split },
    { "Columns", ops_reshape },
    { "Columns", ops_extract },
    { "Columns", ops_vertical },
    { "Columns", ops_matrix },
    { "Columns", ops_align },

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
    { "Cells", ops_cell_runs },

    { "Streams", ops_concat },
    { "Streams", ops_closure },
    { "Streams", ops_beside },
    { "Streams", ops_branch },
    { "Streams", ops_each },
    { "Streams", ops_buffer },

    { "Files", ops_from },
    { "Files", ops_save },
    { "Files", ops_write },
    { "Files", ops_pluck },
    { "Files", ops_checkpoint },
    { "Files", ops_named_files },
    { "Files", ops_shard },

    { "MapReduce", ops_mapreduce },
    { "MapReduce", ops_streaming },

    { "Plots", ops_plot },

    { "Code", ops_shell },
    { "Code", ops_code },
    { "Code", ops_container },
    { "Code", ops_binary },
    { "Code", ops_compiled },

    { "Left out", ops_left_out },

    { 0 },
};

const struct op_table op_table = { families, &op_paths, &op_name };
