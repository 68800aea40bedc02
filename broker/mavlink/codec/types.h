/* What it takes to check and route each kind of message, also those that Muster only passes on. */
#pragma once

#include <stdint.h>

struct mav_type {
	const char *name;
	uint16_t id;
	uint8_t crc_extra;
	uint8_t base_length, length;		       /* without and with its extensions */
	int16_t target_system_at, target_component_at; /* in the payload, or -1 */
};

/* NULL if it is unknown. */
const struct mav_type *mav_type_of(uint32_t id);
