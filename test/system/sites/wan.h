/* A line between two ports of loopback, which a test can cut. A cut line tells neither end, keeps
 * what is sent into it, and delivers that when it is mended: the worst that TCP can do. */
#pragma once

#include <stdbool.h>

struct wan;

struct wan *wan_open(int to_port);
void wan_close(struct wan *wan);

int wan_port(const struct wan *wan);

/* For later connections. */
void wan_lead_to(struct wan *wan, int to_port);

/* Returns once no more passes, or once it may. */
void wan_set_cut(struct wan *wan, bool cut);
