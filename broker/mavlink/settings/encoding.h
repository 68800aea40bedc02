/* A parameter travels in a float. ArduPilot converts an integer to one, and PX4 puts the integer's
 * bytes there. */
#pragma once

#include "broker/mavlink/codec/messages.h"
#include "libcommon/parameters/parameter.h"

struct parameter mav_parameter_decode(int autopilot, const struct mav_param_value *value);

/* Refuses a value that the parameter's type, or the float on its way, would change. */
bool mav_parameter_encode(int autopilot, const struct parameter *parameter,
			  struct mav_param_set *out, struct error *error);

/* A name of 16 letters has no terminator on the wire. */
void mav_parameter_write_id(char id[static PARAMETER_NAME_SIZE - 1], const char *name);
