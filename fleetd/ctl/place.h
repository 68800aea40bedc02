/* The places that verbs take as operands. All read them here, so all take the same forms. */
#pragma once

#include "fleetd/ctl/ctl.h"
#include "libcommon/geo/points.h"

/* These exit if a place is malformed or ambiguous. Metres count from the home of `vehicle`. */

/* As points_from_text() gives them. With a NULL vehicle, metres may count from any home. */
json_t *place_read_all(struct ctl *ctl, char **operands, const char *vehicle);

/* One place, as one operand or as two numbers. With a NULL vehicle, only degrees will do. */
struct geo_point place_read_degrees(struct ctl *ctl, char **operands, const char *vehicle);

/* Adds one place, as it was typed, to a command's arguments. */
void place_read_into(struct ctl *ctl, char **operands, const char *vehicle, json_t *args);

/* The one place as it was typed, for json_decref(). */
json_t *place_read_one(struct ctl *ctl, char **operands, const char *vehicle);

/* Exits if it is unknown. */
struct geo_point place_home_of(struct ctl *ctl, const char *vehicle);
