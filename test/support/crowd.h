/* Many scripted vehicles in one child process, on the link kit and one UDP port, as a driver for
 * MAVLink would host them. A thread of the test plays their radios, each from an address of its own
 * at 10 Hz. A vehicle is added when it is first heard. They are named v0, v1 and so on. */
#pragma once

#include "test/support/process.h"

enum { CROWD_MAX = 256 };

struct crowd;

/* Call it before starting any thread. No vehicle speaks yet. */
struct crowd *crowd_start(const char *dir);
void crowd_stop(struct crowd *crowd);

/* The first `count` vehicles speak from now on, and the host removes any others that it has. */
void crowd_set_count(struct crowd *crowd, size_t count);

const struct process *crowd_process(const struct crowd *crowd);

/* Whether the host has sent anything to that vehicle's own address. */
bool crowd_was_answered(const struct crowd *crowd, size_t vehicle);
