/* The bus verb `doctor`: reads the aircraft's settings afresh and answers what they lack. */
#pragma once

#include "libcommon/link/service.h"
#include "mspd/inav/settings_reader.h"

struct doctor;

struct doctor *doctor_open(struct event_base *base, struct link_service *service,
			   struct settings_reader *settings_reader) NEVER_NULL;
void doctor_close(struct doctor *doctor);
