#include "test/support/network.h"

#include "test/support/test.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static void write_setting(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	ck_assert_msg(fd >= 0 && write(fd, value, strlen(value)) > 0, "cannot write %s", path);
	close(fd);
}

void network_isolate(void)
{
	uid_t user = geteuid();
	gid_t group = getegid();

	if (unshare(CLONE_NEWNET | (user ? CLONE_NEWUSER : 0)) != 0)
		test_skip("cannot make a network namespace: %m");
	if (user) {
		write_setting("/proc/self/uid_map", test_text("0 %u 1", user));
		write_setting("/proc/self/setgroups", "deny");
		write_setting("/proc/self/gid_map", test_text("0 %u 1", group));
	}

	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	ck_assert_int_eq(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
	close(fd);
}

void network_add_address(const struct address *address)
{
	struct ifreq alias = { .ifr_name = "lo:1", .ifr_addr = address->any };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	ck_assert_int_eq(ioctl(fd, SIOCSIFADDR, &alias), 0);
	close(fd);
}

struct address network_address(const char *text)
{
	struct endpoint endpoint;
	struct address address = { 0 };
	struct error error;

	ck_assert(endpoint_parse(text, &endpoint, &error) &&
		  endpoint_resolve(&endpoint, "", &address, &error));
	return address;
}

int network_listen(const char *text, int type)
{
	struct address address = network_address(text);
	struct error error;
	int fd = address_listen(&address, type, &error);

	ck_assert_msg(fd >= 0, "%s", error.text);
	return fd;
}

int network_listen_blocking(void)
{
	int fd = network_listen("127.0.0.1:0", SOCK_STREAM);

	ck_assert_int_eq(fcntl(fd, F_SETFL, 0), 0);
	return fd;
}

const char *network_name(int fd)
{
	struct address address = address_of_socket(fd);
	char text[ADDRESS_TEXT_SIZE];

	return test_text("%s", address_format(&address, text));
}
