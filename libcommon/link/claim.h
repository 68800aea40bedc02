/* Finds out whether two links of different names lead to one vehicle. Each retains
 * claim.DIGEST.NAME on the bus, where DIGEST stands for what identifies its vehicle, and listens
 * for others under the same digest. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/bus/client.h"

/* Set the first four members and zero the rest. */
struct claim {
	struct bus *bus;
	const char *name; /* of this link's vehicle */
	void (*on_change)(void *context);
	void *context;

	char digest[33]; /* "" while nothing is claimed */
	struct bus_subscription *subscription;
	struct table rivals; /* their names */
};

/* Replaces the claim. NULL withdraws it, which must be done before the bus is closed. */
void claim_set(struct claim *claim, const char *identity);

/* The name of another running link with the same claim, or NULL. */
const char *claim_rival(const struct claim *claim);

/* Call when the bus is lost. The rivals that still run are heard of again when it is back. */
void claim_forget_rivals(struct claim *claim);
