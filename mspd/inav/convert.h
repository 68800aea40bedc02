/* Between mission files and the list that iNAV holds. */
#pragma once

#include "mspd/inav/aircraft.h"

/* Converts the file, in place, as this aircraft has to take it, and makes iNAV's list of it. */
bool convert_from_file(const struct aircraft *aircraft, struct mission_file *file,
		       struct msp_mission *out, struct error *error);

/* mwp's {"missions": [...]} */
json_t *convert_to_json(const struct msp_mission *mission);

/* Sentences on what this aircraft will make of the mission. */
json_t *convert_notes(const struct aircraft *aircraft, const struct msp_mission *mission,
		      bool saved);
