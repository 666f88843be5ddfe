/* Limits on input, set well above real use. Past one, weir refuses at once and names it. */
#pragma once

enum {
    LIMIT_RECORD_BYTES = 256 << 20, /* one line, CSV record or JSON value */
    LIMIT_NESTING = 512,            /* brackets in data, an expression or a spell */
    LIMIT_COLUMNS = 100000,         /* of a table, or named by a spell */
    LIMIT_STAGES = 1000,            /* in one spell */
    LIMIT_REGEX_STEPS = 50000000,   /* backtracking, for one match */
    LIMIT_THREADS = 256,
};
