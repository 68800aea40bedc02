/* The shape in which jobd.db stores a vehicle's control record. */
#pragma once

#include "jobd/arbiter/arbiter.h"
#include "libcommon/base/shape.h"

extern const struct shape_field record_shape[];

bool record_equals(const struct control_record *left, const struct control_record *right);
