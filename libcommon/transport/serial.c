#include "libcommon/transport/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { DEFAULT_BAUD = 115200, MAX_UNSENT_BYTES = 256 };

static const struct {
	int baud;
	speed_t speed;
} speeds[] = {
	{ 1200, B1200 },       { 2400, B2400 },	      { 4800, B4800 },	     { 9600, B9600 },
	{ 19200, B19200 },     { 38400, B38400 },     { 57600, B57600 },     { 115200, B115200 },
	{ 230400, B230400 },   { 460800, B460800 },   { 500000, B500000 },   { 921600, B921600 },
	{ 1000000, B1000000 }, { 1500000, B1500000 }, { 2000000, B2000000 },
};

struct serial {
	struct transport transport;
	struct serial_line line;
};

static speed_t speed_of(int64_t baud)
{
	for (size_t i = 0; i < ARRAY_LEN(speeds); i++)
		if (speeds[i].baud == baud)
			return speeds[i].speed;
	return B0;
}

bool serial_parse(const char *text, struct serial_line *out, struct error *error)
{
	const char *colon = strrchr(text, ':');
	bool has_baud = colon && !colon[1 + strspn(colon + 1, "0123456789")];
	size_t length = has_baud ? (size_t)(colon - text) : strlen(text);
	int64_t baud = DEFAULT_BAUD;

	if (has_baud && (!text_to_integer(colon + 1, &baud) || speed_of(baud) == B0))
		return FAIL(error, "--serial %s: expected a standard baud rate, such as 115200",
			    text);
	if (!length || length >= sizeof(out->device))
		return FAIL(error, "--serial: expected a device's path of 1 to %zu bytes",
			    sizeof(out->device) - 1);
	TEXT_SET(out->device, "%.*s", (int)length, text);
	out->baud = (int)baud;
	return true;
}

static const struct serial_line *line_of(struct transport *transport)
{
	return &CONTAINER_OF(transport, struct serial, transport)->line;
}

static bool configure(int fd, int baud)
{
	struct termios settings;

	if (tcgetattr(fd, &settings) != 0)
		return false;
	cfmakeraw(&settings);
	settings.c_iflag &= ~(IXOFF | IXANY);
	settings.c_cflag |= CLOCAL | CREAD;
	/* Dropping DTR on close would reset some radios. */
	settings.c_cflag &= ~(CSTOPB | CRTSCTS | HUPCL);
	return cfsetspeed(&settings, speed_of(baud)) == 0 &&
	       tcsetattr(fd, TCSANOW, &settings) == 0 && tcflush(fd, TCIOFLUSH) == 0;
}

static const char *explain(int cause)
{
	switch (cause) {
	case EWOULDBLOCK:
		return "another program holds it";
	case ENOTTY:
		return "it is not a serial port";
	case EACCES:
		return "permission denied; is this user in the group dialout?";
	default:
		return strerror(cause);
	}
}

static int serial_open(struct transport *transport, struct error *error)
{
	const struct serial_line *line = line_of(transport);
	int fd = open(line->device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && configure(fd, line->baud))
		return fd;
	error_set(error, "cannot open %s: %s", line->device, explain(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static void serial_send(struct transport *transport, UNUSED const struct address *to,
			const uint8_t *bytes, size_t length)
{
	int unsent = 0;

	if (ioctl(transport->fd, TIOCOUTQ, &unsent) == 0 && unsent > MAX_UNSENT_BYTES)
		return;

	ssize_t sent = write(transport->fd, bytes, length);

	if (sent != (ssize_t)length)
		transport_fail(transport, sent < 0 && errno != EAGAIN ? strerror(errno)
								      : "it takes no more bytes");
}

/* Closing would otherwise block until the bytes have left. */
static void serial_before_close(struct transport *transport)
{
	tcflush(transport->fd, TCOFLUSH);
}

static bool serial_is_present(struct transport *transport)
{
	return access(line_of(transport)->device, R_OK | W_OK) == 0;
}

struct transport *serial_new(const struct serial_line *line)
{
	static const struct transport_methods methods = {
		.open = serial_open,
		.receive = transport_read,
		.send = serial_send,
		.before_close = serial_before_close,
		.is_present = serial_is_present,
	};
	struct serial *serial = NEW(struct serial);

	serial->transport.methods = &methods;
	serial->line = *line;
	TEXT_SET(serial->transport.description, "serial at %d baud on %s", line->baud,
		 line->device);
	return &serial->transport;
}
