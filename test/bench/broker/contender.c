#include "test/bench/broker/contender.h"

#include "libcommon/net/address.h"
#include "test/support/bus_wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

static struct process *brokerd_start(const char *dir)
{
	return process_start(dir, ARGS("brokerd", "--silence", "3600"));
}

static struct contender_socket brokerd_join(const struct process *server, const char *pattern)
{
	static int serial;
	struct bus_wire wire = bus_wire_join(server->dir, test_text("bench.%d", serial++));

	if (pattern)
		bus_wire_subscribe(wire, pattern);
	return (struct contender_socket){ wire.telemetry, wire.commands };
}

static size_t brokerd_encode(uint8_t *out, const char *topic, size_t length, size_t *payload_at)
{
	static const uint8_t zeros[64 << 10];
	struct frame frame = frame_of(FRAME_EVENT, topic, zeros, length);

	frame_encode(&frame, out);
	*payload_at = frame_size(&frame) - length;
	return frame_size(&frame);
}

static size_t brokerd_decode(const uint8_t *bytes, size_t size, const uint8_t **payload,
			     size_t *length)
{
	struct frame frame;
	struct error error;
	enum frame_result result = frame_decode(bytes, size, &frame, &error);

	if (result == FRAME_CORRUPT)
		ck_abort_msg("%s", error.text);
	if (result != FRAME_WHOLE)
		return 0;
	*payload = frame.payload;
	*length = frame.length;
	return frame_size(&frame);
}

static struct process *nats_start(const char *dir)
{
	static const char marker[] = "Listening for client connections on ";
	struct process *server =
		process_spawn(dir, ARGS("nats-server", "--addr", "127.0.0.1", "--port", "-1"));

	WAIT_UNTIL(process_printed(server, "Server is ready"), 20);

	const char *address = strstr(process_output(server), marker) + strlen(marker);

	server->address = test_text("%.*s", (int)strcspn(address, "\n"), address);
	return server;
}

static struct contender_socket nats_join(const struct process *server, const char *pattern)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const char *greeting = test_text("CONNECT {\"verbose\":false,\"pedantic\":false}\r\n"
					 "%sPING\r\n",
					 pattern ? test_text("SUB %s 1\r\n", pattern) : "");
	struct endpoint endpoint;
	struct address address;
	struct error error;
	char heard[4096] = "";

	ck_assert(endpoint_parse(server->address, &endpoint, &error) &&
		  endpoint_resolve(&endpoint, "127.0.0.1", &address, &error));
	ck_assert_int_eq(connect(fd, &address.any, address.length), 0);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	bus_wire_write(fd, greeting, strlen(greeting));
	while (!strstr(heard, "PONG\r\n"))
		ck_assert_int_gt(read(fd, heard + strlen(heard), sizeof(heard) - strlen(heard) - 1),
				 0);
	return (struct contender_socket){ fd, -1 };
}

static size_t nats_encode(uint8_t *out, const char *topic, size_t length, size_t *payload_at)
{
	*payload_at = sprintf((char *)out, "PUB %s %zu\r\n", topic, length);
	memset(out + *payload_at, 0, length);
	out[*payload_at + length] = '\r';
	out[*payload_at + length + 1] = '\n';
	return *payload_at + length + 2;
}

/* MSG subject sid length\r\n payload\r\n */
static size_t nats_decode(const uint8_t *bytes, size_t size, const uint8_t **payload,
			  size_t *length)
{
	const uint8_t *newline = memchr(bytes, '\n', size);
	size_t scale = 1;

	*payload = NULL;
	*length = 0;
	if (!newline)
		return 0;

	size_t line_size = newline + 1 - bytes;

	if (*bytes != 'M')
		return line_size;
	for (const uint8_t *digit = newline - 2; *digit != ' '; digit--, scale *= 10)
		*length += (*digit - '0') * scale;
	*payload = newline + 1;
	return line_size + *length + 2 <= size ? line_size + *length + 2 : 0;
}

void contender_leave(struct contender_socket socket)
{
	close(socket.fd);
	if (socket.spare_fd >= 0)
		close(socket.spare_fd);
}

const struct contender contender_brokerd = { "brokerd", brokerd_start, brokerd_join, brokerd_encode,
					     brokerd_decode };
const struct contender contender_nats = { "nats-server", nats_start, nats_join, nats_encode,
					  nats_decode };
