/* What each of iNAV's functions does to an aircraft, by the numbers in its msp_protocol*.h. */
#pragma once

#include <stdint.h>

enum msp_effect {
	/* Sticks, motors, sensor input, passthrough, firmware, and all that is not known: later
	 * versions have functions that arm. */
	MSP_EFFECT_UNSAFE,
	MSP_EFFECT_READ,
	MSP_EFFECT_BULK_READ, /* its reply fills a radio link for seconds */
	MSP_EFFECT_WRITE,     /* of the configuration or the mission; also a reboot */
};

enum msp_effect msp_effect_of(uint16_t function);
