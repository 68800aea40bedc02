/* A seat's record as the JSON that jobd.db holds. */
#pragma once

#include "jobd/arbiter/arbiter.h"
#include "libcommon/base/shape.h"

extern const struct shape_field record_shape[];

bool record_equals(const struct seat_record *left, const struct seat_record *right);
