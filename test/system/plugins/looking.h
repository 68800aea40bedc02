/* An aircraft at authority `modes` with a simulated camera, for search and follow. */
#pragma once

#include "test/support/aircraft.h"

/* The person is so many metres from home, and walks round that place if `walk` is ",RADIUS,SPEED"
 * and not "". Returns once the detector runs. */
struct process *looking_start_camera(const struct stack *stack, const char *vehicle, double north,
				     double east, const char *walk);
void looking_start_plugin(const struct stack *stack, const char *plugin);

struct aircraft looking_start_aircraft(struct aircraft_kind kind, const char *plugin);

json_t *looking_report(const struct stack *stack, const char *plugin, const char *id);

/* A rectangle, in metres from a home at 47,8. */
void looking_set_fence(const struct stack *stack, double south, double north, double west,
		       double east);

/* Requires that the report's first find is a person near there, with a photo. */
void looking_expect_found(const struct stack *stack, const json_t *report, double north,
			  double east);

void looking_await_text(const struct stack *stack, const char *id, const char *part);
