/* Asks the kernel how full a UDP socket on this machine is. A stock module neither acknowledges
 * chunks nor notices a missing one, so this is the only way to be fast and still lose nothing. */
#pragma once

#include "libcommon/net/address.h"

struct udp_usage {
	size_t used, capacity; /* in the kernel's accounting */
	uint32_t drops;	       /* since the socket was made */
};

/* A descriptor for close(), or -1, with which every reading fails. */
int udp_usage_open(void);

/* Of the socket that gets what `from` sends to `to`. False if it is not on this machine. */
bool udp_usage_read(int netlink_fd, const struct address *from, const struct address *to,
		    struct udp_usage *out);
