/* The registry of libcommon/de/registry.h as tables. */
#pragma once

#include "libcommon/base/json.h"

void modules_print(const json_t *registry);
