/* Redis as a source of `open`, and as a target of `save`. */
#pragma once

#include "io/redis/client.h"
#include "plan/connector.h"

extern const struct connector redis_connector;

bool bind_save_redis(struct binder *binder, const struct stage *stage);

enum { REDIS_PIPELINE = 256 }; /* keys whose commands are sent before their replies are read */
