/* Keeps the machine from sleeping, through logind. The lock is held by a child, systemd-inhibit,
 * so that no daemon needs a D-Bus library; the child ends with this process, however that ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one holds nothing. */
struct awake {
	pid_t child;
	int lifeline; /* a pipe to the child, which ends when this is closed */
	bool held, tried;
};

/* Whether this machine was started by systemd. */
bool awake_is_possible(void);

/* Call it about once a second with the reason to stay awake, or NULL to let the machine sleep. A
 * failure is logged, and not tried again until `why` has been NULL. */
void awake_set(struct awake *awake, const char *why);
