/* One vehicle as fleetd last heard of it. Received bytes are kept as they came and parsed only when
 * somebody asks, so a vehicle that nobody watches costs a copy per message. No socket, no clock. */
#pragma once

#include "libcommon/base/json_writer.h"
#include "libcommon/bus/site.h"
#include "libcommon/jobs/messages.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"

/* A retained topic's last value. */
struct drone_report {
	char *bytes;
	size_t length, capacity;
	int64_t stamp_ms;
	bool present, parsed;
	bool lost; /* its publisher, or the bus, is gone */
};

struct drone {
	char name[NAME_SIZE];
	char site[NAME_SIZE];	    /* "" for the machine's own */
	char address[ADDRESS_SIZE]; /* NAME@SITE, or just the name; it is unique */
	char arbiter[BUS_NAME_SIZE];
	bool cut_off; /* the line to its site is down */
	bool claims_name, name_clash;
	struct drone_report status_report, telemetry_report, link_report, link_log_report;
	struct drone_report detections_report;

	struct jobs_control control; /* holds references to its JSON */
	bool arbiter_lost;

	/* Read these through the functions below. */
	struct vehicle_status status;
	struct telemetry telemetry;

	/* What view.c last rendered. A change to the drone empties whatever it outdates. */
	struct {
		struct json_writer json;
		int64_t as_of_ms; /* 0 when outdated */
		char *steady;	  /* the members that telemetry does not touch, or NULL */
		bool steady_online;
	} view;
};

struct drone *drone_new(const char *name, const char *site) NEVER_NULL;
void drone_free(struct drone *drone);

void drone_hear_status(struct drone *drone, const struct bus_message *message);
void drone_hear_link(struct drone *drone, const struct bus_message *message);
void drone_hear_detections(struct drone *drone, const struct bus_message *message);
void drone_hear_telemetry(struct drone *drone, const struct bus_message *message);

/* Makes a copy. An empty one means that no arbiter speaks for it. */
void drone_set_control(struct drone *drone, const struct jobs_control *control);
void drone_set_arbiter_lost(struct drone *drone, bool lost);
void drone_set_cut_off(struct drone *drone, bool cut_off);
void drone_set_name_clash(struct drone *drone, bool clash);

/* With the bus gone, nothing that was heard is live. */
void drone_lose_bus(struct drone *drone);

const struct vehicle_status *drone_status(struct drone *drone) NEVER_NULL;
const struct telemetry *drone_telemetry(struct drone *drone) NEVER_NULL;

bool drone_is_online(struct drone *drone, int64_t now_ms);
bool drone_has_position(struct drone *drone, int64_t now_ms);
bool drone_has_arbiter(const struct drone *drone);

/* The members of camerad's last frame as JSON text, without the braces; NULL unless it is fresh. */
const char *drone_detections(const struct drone *drone, int64_t now_ms, size_t *length);

/* The bus client that decides for it. */
const char *drone_arbiter(const struct drone *drone) NEVER_NULL;

/* Its active job, borrowed, or NULL. */
json_t *drone_job(const struct drone *drone);

/* Whether this fleetd started it. A site's own fleetd and the centre's see each other's jobs. */
bool drone_job_is_ours(const struct drone *drone);

/* Where north and east count from: its home, or, while it is disarmed and has none, where it
 * stands, which becomes its home when it arms. Not valid if neither is known. */
struct geo_point drone_origin(struct drone *drone);
