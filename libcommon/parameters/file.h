/* Parameter files. Mission Planner and MAVProxy write a name and a value on each line;
 * QGroundControl writes the system, the component, the name, the value and the type. */
#pragma once

#include "libcommon/parameters/parameter.h"

enum { PARAMETER_FILE_MAX_BYTES = 1 << 20 };

enum parameter_format { PARAMETERS_MISSION_PLANNER, PARAMETERS_QGROUNDCONTROL };

/* Reads either form into a sorted list. Rows of other components, such as a gimbal, are skipped. */
bool parameter_file_parse(const char *text, size_t length, struct parameter_list *out,
			  struct error *error);

/* The text, for free(). `title` is one line. */
char *parameter_file_write(const struct parameter_list *list, enum parameter_format format,
			   int sysid, const char *title) NEVER_NULL;

/* {same: count, differences: [{name, vehicle, file}], only_on_vehicle: count}. `vehicle` is null
 * for a name that the vehicle lacks. Both lists are sorted. */
json_t *parameter_compare(const struct parameter_list *vehicle, const struct parameter_list *file);
