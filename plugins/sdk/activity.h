/* Entries for the fleet's activity log. They wait in plugin.db until fleetd has stored them. */
#pragma once

#include "plugins/sdk/muster_plugin.h"

/* Sends some of those that wait, and returns whether more could be sent at once. It blocks. */
bool activity_send(struct muster *muster);
