/* A real brokerd and jobd, and a client that speaks muster-jobs(7). All JSON that it hands out
 * lives until site_close(). */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/bus/client.h"
#include "test/support/process.h"
#include "test/support/scripted_link.h"

/* Members for site_ask(), where ' stands for a double quote. */
#define AS_ADA "'operator':'ada','role':'pilot'"
#define AS_PLUGIN "'operator':'robot','role':'plugin','plugin':'survey'"
#define ONBOARD "'kind':{'id':'survey','operator':'robot','onboard_mode':'PATROL'}"
#define STEERED "'kind':{'id':'survey','operator':'robot'}"

struct site {
	const char *dir;
	struct process *broker, *jobd;
	struct event_base *base;
	struct bus *bus;
	bool jobd_present;
	int64_t timeout_ms; /* of the next requests */
	bool urgent;
	json_t *controls; /* by topic */
	size_t controls_before_head;
	json_t *live; /* the entries that were pushed */
	json_t *kept;
};

void site_open(struct site *site);
void site_close(struct site *site);

/* Starts a scripted link, and waits until jobd knows its vehicle. */
struct scripted_link *site_add(struct site *site, const char *name);

/* Starts an ended jobd again, and waits until it is on the bus. */
void site_restart_jobd(struct site *site);

/* Sends an object with these members. The reply lands in *reply, once the loop has run. */
void site_send(struct site *site, json_t **reply, const char *verb, const char *members);

/* The same, and waits. */
json_t *site_ask(struct site *site, const char *verb, const char *format, ...) PRINTF_LIKE(3, 4);

/* A command to a target or along a route of two points, as its kind needs. */
const char *site_command_text(const char *who, const char *vehicle, const char *command);
json_t *site_command(struct site *site, const char *who, const char *vehicle, const char *command);

/* Returns the id of a job that must start. */
const char *site_start(struct site *site, const char *vehicle, const char *kind);

/* The job in the vehicle's control topic, or NULL. */
json_t *site_job(const struct site *site, const char *vehicle);

/* The whole journal, which must have no gap. */
json_t *site_journal(struct site *site);

/* Waits until the journal has a job's end, and returns that job. */
json_t *site_ended(struct site *site, const char *id);

/* The HTTP status for a reply: 503 if jobd gave none. */
int site_status(const json_t *reply);

#define ASSERT_STATUS(reply, status) site_assert_status(reply, status, __FILE__, __LINE__)
void site_assert_status(const json_t *reply, int status, const char *file, int line);
