/* A stack with the scripted vehicles quad1 and quad2, the pilots ada and bob, the viewer vic, and a
 * plugin `survey` that the test steers. The plugin is served on a thread and checks signatures. */
#pragma once

#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <stdatomic.h>

/* In place of a status: take the call and never answer. */
enum { RIG_HANGS = -1 };

struct rig {
	struct stack stack;
	const char *plugin_folder;
	struct scripted_link *quad1, *quad2;
	struct api ada, bob, vic, survey;

	/* What the plugin answers, 200 at first, and how many well-signed calls it has had. */
	atomic_int start_status, probe_status, stop_status, other_status;
	atomic_int starts, probes, stops, others;

	/* While this is true, the plugin counts a start but stalls before it answers. */
	atomic_bool stalls;

	/* Becomes NULL when the plugin is asked about the job of that id. */
	_Atomic(const char *) unprobed;
};

extern struct rig rig;

/* The plugin listens, but has not announced itself. */
void rig_start(void);
void rig_announce(void);

/* Points the accounts at the fleetd that runs now, and waits until it can command both vehicles. */
void rig_await_fleet(void);

/* After fleetd was stopped or killed. */
void rig_restart_fleetd(void);
void rig_stop(void);

/* Has ada start a survey, and returns the job's id. */
const char *rig_start_job(const char *vehicle);

/* Sends a POST, with a header line or "", and returns the socket without waiting for the answer. */
int rig_post(const struct api *api, const char *path, const char *header, const char *body);

/* Waits for the answer on such a socket, closes it and returns the status. */
int rig_await_status(int fd);

/* The body of the admin's GET, and whether a text is part of it. */
const char *rig_get(const char *path);
bool rig_shows(const char *path, const char *part);
