/* Compressing a stream. */
#pragma once

#include "base/codec/codec.h"
#include "plan/bind.h"

/* Turn the text of the plan so far into compressed bytes, which do not depend on its chunks. */
bool bind_compress(struct binder *binder, const struct codec *codec, int level);
