/* RTCM 3 messages: out of a stream of bytes, and into MAVLink's GPS_RTCM_DATA. */
#pragma once

#include "broker/mavlink/codec/messages.h"
#include "libcommon/base/base.h"

enum { RTCM_MAX_LENGTH = 3 + 1023 + 3, RTCM_MAX_FRAGMENTS = 6 };

/* A zeroed reader is ready. */
struct rtcm_reader {
	uint64_t messages, noise_bytes;
	size_t held;
	uint8_t buffer[RTCM_MAX_LENGTH];
};

typedef void rtcm_on_message(void *context, const uint8_t *bytes, size_t length);

/* Calls back for each whole message whose CRC is right, and returns how many there were. A receiver
 * mixes in NMEA and its own protocol, which would waste the radio. */
size_t rtcm_read(struct rtcm_reader *reader, const uint8_t *bytes, size_t length,
		 rtcm_on_message *on_message, void *context);

uint32_t rtcm_crc(const uint8_t *bytes, size_t length);

/* Returns how many of `out` carry the message, and advances the sequence number. */
size_t rtcm_fragment(const uint8_t *bytes, size_t length, uint8_t *sequence,
		     struct mav_message out[RTCM_MAX_FRAGMENTS]);
