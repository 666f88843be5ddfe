#include "lang/ops.h"

static const struct op_family families[] = {
#define FAMILY(title, name) { title, ops_##name },
#include "lang/families.def"
#undef FAMILY
    { 0 },
};

const struct op_table op_table = { families, &op_paths, &op_name };
