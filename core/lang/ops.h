/* The families of operators. Each is a file that exports its entries, ended by one with no name. */
#pragma once

#include "lang/syntax/parser.h"
#include "plan/bind.h"

extern const struct op_table op_table;
/* The parse of an operator that takes just a sub-spell. */
bool sub_spell_parse(struct parser *parser, struct stage *stage);

extern const struct op op_paths, op_name;

#define FAMILY(title, name) extern const struct op ops_##name[];
#include "lang/families.def"
#undef FAMILY
