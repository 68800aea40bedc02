/* MAVProxy as a second ground station. MAVPROXY is a Python path that has it and pymavlink. */
#pragma once

#include "test/support/process.h"

/* It listens at `station`, HOST:PORT, and keeps its files in `folder`. Returns once it has read all
 * the vehicle's parameters. End it with process_kill(). */
struct process *mavproxy_start(const char *folder, const char *station);

/* Types the line, and again every few seconds, until the answer is in its output. */
void mavproxy_say_until(const struct process *mavproxy, const char *line, const char *answer);
