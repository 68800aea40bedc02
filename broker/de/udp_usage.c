#include "broker/de/udp_usage.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

int udp_usage_open(void)
{
	return socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* Copies the host, and returns the port. Both stay in network order. */
static uint16_t split(const struct address *address, uint32_t host[4])
{
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)&address->storage;
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&address->storage;

	if (address->any.sa_family == AF_INET) {
		host[0] = v4->sin_addr.s_addr;
		return v4->sin_port;
	}
	memcpy(host, &v6->sin6_addr, sizeof(v6->sin6_addr));
	return v6->sin6_port;
}

/* The lookup would take a local socket on every address for a remote one on the same port. Only an
 * address of this machine can be bound. */
static bool is_local(const struct address *address)
{
	struct address probe = *address;
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	/* sin6_port lies at the same offset. */
	((struct sockaddr_in *)&probe.storage)->sin_port = 0;

	bool bound = fd >= 0 && bind(fd, &probe.any, probe.length) == 0;

	if (fd >= 0)
		close(fd);
	return bound;
}

static bool find_memory(struct nlmsghdr *reply, struct udp_usage *out)
{
	int left = (int)(reply->nlmsg_len - NLMSG_SPACE(sizeof(struct inet_diag_msg)));
	struct rtattr *attribute = (struct rtattr *)((struct inet_diag_msg *)NLMSG_DATA(reply) + 1);
	uint32_t memory[SK_MEMINFO_DROPS + 1];

	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type != INET_DIAG_SKMEMINFO ||
		    RTA_PAYLOAD(attribute) < sizeof(memory))
			continue;
		memcpy(memory, RTA_DATA(attribute), sizeof(memory));
		*out = (struct udp_usage){ memory[SK_MEMINFO_RMEM_ALLOC], memory[SK_MEMINFO_RCVBUF],
					   memory[SK_MEMINFO_DROPS] };
		return true;
	}
	return false;
}

bool udp_usage_read(int netlink_fd, const struct address *from, const struct address *to,
		    struct udp_usage *out)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
			    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			    .nlmsg_flags = NLM_F_REQUEST },
		.body = { .sdiag_family = to->any.sa_family,
			  .sdiag_protocol = IPPROTO_UDP,
			  .idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
			  .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	union {
		struct nlmsghdr header;
		char bytes[1024];
	} reply;

	if (to->any.sa_family == AF_UNIX || !is_local(to))
		return false;
	request.body.id.idiag_sport = split(from, request.body.id.idiag_src);
	request.body.id.idiag_dport = split(to, request.body.id.idiag_dst);
	if (send(netlink_fd, &request, sizeof(request), 0) < 0)
		return false;

	ssize_t length = recv(netlink_fd, &reply, sizeof(reply), 0);

	return length > 0 && NLMSG_OK(&reply.header, (size_t)length) &&
	       reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && find_memory(&reply.header, out);
}
