/* jobd's service: gives the arbiter what comes from the bus and the clock, and carries out its
 * decisions. */
#pragma once

#include "libcommon/base/base.h"

struct event_base;
struct service;

/* Exits if jobd.db cannot be trusted: starting empty would forget vehicles in the air. */
struct service *service_open(struct event_base *base, const char *dir) NEVER_NULL;

/* Commits what has been decided. */
void service_close(struct service *service);
