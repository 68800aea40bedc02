/* The bus verb `doctor`: reads the aircraft's settings afresh and answers what they lack. */
#pragma once

#include "libcommon/link/service.h"
#include "mspd/inav/survey.h"

struct doctor;

struct doctor *doctor_open(struct event_base *base, struct link_service *service,
			   struct survey *survey) NEVER_NULL;
void doctor_close(struct doctor *doctor);
