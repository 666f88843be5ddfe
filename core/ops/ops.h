/* The families of operators. Each is a file that exports its entries, ended by one with no name. */
#pragma once

#include "plan/bind.h"
#include "syntax/parser.h"

extern const struct op_table op_table;
/* The parse of an operator that takes just a sub-spell. */
bool sub_spell_parse(struct parser *parser, struct stage *stage);

extern const struct op op_paths, op_name;

extern const struct op ops_address[];
extern const struct op ops_align[];
extern const struct op ops_beside[];
extern const struct op ops_bloom[];
extern const struct op ops_branch[];
extern const struct op ops_buffer[];
extern const struct op ops_cell_hashes[];
extern const struct op ops_cell_numbers[];
extern const struct op ops_cell_runs[];
extern const struct op ops_cell_texts[];
extern const struct op ops_cells[];
extern const struct op ops_closure[];
extern const struct op ops_binary[];
extern const struct op ops_code[];
extern const struct op ops_compiled[];
extern const struct op ops_container[];
extern const struct op ops_cogroup[];
extern const struct op ops_columns[];
extern const struct op ops_concat[];
extern const struct op ops_each[];
extern const struct op ops_extract[];
extern const struct op ops_join[];
extern const struct op ops_flatten[];
extern const struct op ops_describe[];
extern const struct op ops_distinct[];
extern const struct op ops_group[];
extern const struct op ops_from[];
extern const struct op ops_mapreduce[];
extern const struct op ops_streaming[];
extern const struct op ops_left_out[];
extern const struct op ops_line_ends[];
extern const struct op ops_match[];
extern const struct op ops_matrix[];
extern const struct op ops_named_files[];
extern const struct op ops_pluck[];
extern const struct op ops_save[];
extern const struct op ops_merge_join[];
extern const struct op ops_pivot[];
extern const struct op ops_plot[];
extern const struct op ops_reshape[];
extern const struct op ops_rows[];
extern const struct op ops_runs[];
extern const struct op ops_sample[];
extern const struct op ops_sets[];
extern const struct op ops_select[];
extern const struct op ops_set[];
extern const struct op ops_shard[];
extern const struct op ops_shell[];
extern const struct op ops_sort[];
extern const struct op ops_sort_pieces[];
extern const struct op ops_sources[];
extern const struct op ops_split[];
extern const struct op ops_tally[];
extern const struct op ops_thin[];
extern const struct op ops_vertical[];
extern const struct op ops_where[];
extern const struct op ops_workbook[];
extern const struct op ops_write[];
extern const struct op ops_checkpoint[];
