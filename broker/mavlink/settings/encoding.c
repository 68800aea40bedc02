#include "broker/mavlink/settings/encoding.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct {
	double least, most;
} ranges[] = {
	[MAV_PARAM_TYPE_UINT8] = { 0, UINT8_MAX },
	[MAV_PARAM_TYPE_INT8] = { INT8_MIN, INT8_MAX },
	[MAV_PARAM_TYPE_UINT16] = { 0, UINT16_MAX },
	[MAV_PARAM_TYPE_INT16] = { INT16_MIN, INT16_MAX },
	[MAV_PARAM_TYPE_UINT32] = { 0, UINT32_MAX },
	[MAV_PARAM_TYPE_INT32] = { INT32_MIN, INT32_MAX },
};

static bool is_integer(int type)
{
	return type >= MAV_PARAM_TYPE_UINT8 && type <= MAV_PARAM_TYPE_INT32;
}

static double integer_of(uint32_t bytes, int type)
{
	double span = ranges[type].most - ranges[type].least + 1, value = fmod(bytes, span);

	return value > ranges[type].most ? value - span : value;
}

struct parameter mav_parameter_decode(int autopilot, const struct mav_param_value *value)
{
	struct parameter parameter = { .type = value->param_type };
	uint32_t bytes;

	memcpy(parameter.name, value->param_id, sizeof(value->param_id));
	memcpy(&bytes, &value->param_value, sizeof(bytes));
	if (!is_integer(parameter.type)) {
		parameter.type = PARAMETER_FLOAT;
		parameter.value = parameter_shorten(value->param_value);
	} else {
		parameter.value = autopilot == MAV_AUTOPILOT_PX4 ? integer_of(bytes, parameter.type)
								 : value->param_value;
	}
	return parameter;
}

bool mav_parameter_encode(int autopilot, const struct parameter *parameter,
			  struct mav_param_set *out, struct error *error)
{
	double value = parameter->value;
	int type = parameter->type;

	if (!(fabs(value) <= FLT_MAX))
		return FAIL(error, "%s cannot hold %g", parameter->name, value);
	*out = (struct mav_param_set){ .param_value = (float)value, .param_type = (uint8_t)type };
	mav_parameter_write_id(out->param_id, parameter->name);
	if (!is_integer(type))
		return true;
	if (value != round(value) || value < ranges[type].least || value > ranges[type].most)
		return FAIL(error, "%s holds a whole number from %.0f to %.0f", parameter->name,
			    ranges[type].least, ranges[type].most);
	if (autopilot != MAV_AUTOPILOT_PX4)
		return out->param_value == value ||
		       FAIL(error, "MAVLink would round %.0f to %.0f on its way to this firmware",
			    value, (double)out->param_value);

	uint32_t bytes = (uint32_t)(int64_t)value;

	memcpy(&out->param_value, &bytes, sizeof(bytes));
	return true;
}

void mav_parameter_write_id(char id[static PARAMETER_NAME_SIZE - 1], const char *name)
{
	memset(id, 0, PARAMETER_NAME_SIZE - 1);
	memcpy(id, name, strnlen(name, PARAMETER_NAME_SIZE - 1));
}
