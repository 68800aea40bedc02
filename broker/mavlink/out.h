/* How a vehicle's logic sends to it. Tests put their own functions here. */
#pragma once

#include "broker/mavlink/codec/messages.h"
#include "libcommon/base/base.h"

/* On a full radio the first go first. What has waited too long is dropped, so senders repeat. */
enum mav_priority {
	MAV_PRIORITY_SAFETY, /* also withdraws this vehicle's commands that still wait */
	MAV_PRIORITY_COMMAND,
	MAV_PRIORITY_TRANSFER, /* missions and parameters */
	MAV_PRIORITY_BACKGROUND,
	MAV_PRIORITY_CORRECTIONS, /* RTCM */
	MAV_PRIORITY_STATION,	  /* what other ground stations ask */
};

enum { MAV_LIST_COUNT = MAV_MISSION_TYPE_RALLY + 1 };

struct mav_out {
	/* Addresses the message to the vehicle's autopilot, numbers it and signs it. Neither
	 * function calls back. */
	void (*send)(void *context, const struct mav_message *message, enum mav_priority priority);
	void (*withdraw)(void *context); /* may be NULL */
	void *context;

	/* Kept up to date by whoever provides the functions. */
	int64_t round_trip_ms;	 /* smoothed; 0 until it has been measured */
	uint64_t station_writes; /* rises when another station may have changed what is stored */
	uint64_t station_uploads[MAV_LIST_COUNT]; /* rises when another station writes that list */
	int64_t station_uploads_until_ms;	  /* a read before then would break that off */
};

static inline void mav_send(const struct mav_out *out, const struct mav_message *message,
			    enum mav_priority priority)
{
	out->send(out->context, message, priority);
}

/* Drops what still waits at MAV_PRIORITY_COMMAND, for a task that has ended. */
static inline void mav_withdraw(const struct mav_out *out)
{
	if (out->withdraw)
		out->withdraw(out->context);
}
