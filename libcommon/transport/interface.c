#include "libcommon/transport/interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool interface_check(const char *name, struct error *error)
{
	return (strlen(name) < INTERFACE_NAME_SIZE && !strpbrk(name, "/: \t")) ||
	       FAIL(error, "--interface %s: expected an interface's name, such as wlan0", name);
}

static in_addr_t host_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

/* 0 unless the interface is ready. */
static in_addr_t find_broadcast(const char *name)
{
	struct ifaddrs *all;
	in_addr_t broadcast = 0;

	if (getifaddrs(&all) != 0)
		return 0;
	for (const struct ifaddrs *each = all; each && !broadcast; each = each->ifa_next)
		if (strcmp(each->ifa_name, name) == 0 && (each->ifa_flags & IFF_UP) &&
		    each->ifa_addr && each->ifa_addr->sa_family == AF_INET)
			broadcast = host_of(each->ifa_addr) | ~host_of(each->ifa_netmask);
	freeifaddrs(all);
	return broadcast;
}

/* Each line begins with an interface, a destination and a gateway. */
static in_addr_t find_gateway(const char *name)
{
	FILE *routes = fopen("/proc/self/net/route", "re");
	char line[256];
	in_addr_t gateway = 0;

	if (!routes)
		return 0;
	while (!gateway && fgets(line, sizeof(line), routes)) {
		char *rest = line;

		if (strcmp(strsep(&rest, "\t"), name) == 0 && strsep(&rest, "\t") && rest)
			gateway = strtoul(rest, NULL, 16);
	}
	fclose(routes);
	return gateway;
}

bool interface_is_ready(const char *name)
{
	return !*name || find_broadcast(name);
}

struct address interface_first_peer(const char *name, uint16_t port)
{
	struct address address = { .length = sizeof(struct sockaddr_in) };
	in_addr_t gateway = find_gateway(name);

	*(struct sockaddr_in *)&address.storage = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = gateway ? gateway : find_broadcast(name),
	};
	return address;
}

int interface_socket(const char *name, int family, int type, struct error *error)
{
	if (!interface_is_ready(name)) {
		error_set(error, "the interface %s is absent, down or without an address", name);
		return -1;
	}

	int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		error_set(error, "cannot make a socket: %s", strerror(errno));
	} else if (*name && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, name, strlen(name)) != 0) {
		error_set(error, "cannot bind to the interface %s: %s", name, strerror(errno));
		close(fd);
		return -1;
	}
	return fd;
}
