#include "libcommon/transport/connection.h"
#include "libcommon/transport/serial.h"
#include "test/support/test.h"

static struct connection connection;
static int64_t now_ms = 1000;

/* Returns the time that passed until it wanted a new socket. */
static int64_t run_to_attempt(void)
{
	int64_t start_ms = now_ms;

	while (!connection_step(&connection, now_ms))
		now_ms += 100;
	return now_ms - start_ms;
}

static void start(void)
{
	log_set_level(LOG_LEVEL_ERROR);
	connection_want(&connection, now_ms);
	ck_assert_int_eq(run_to_attempt(), 0);
}

START_TEST(the_backoff_doubles_and_only_a_valid_frame_resets_it)
{
	static const int waits_s[] = { 1, 2, 4, 8, 16, 30, 30, 30 };

	start();
	for (size_t i = 0; i < ARRAY_LEN(waits_s); i++) {
		connection_opened(&connection, now_ms);
		connection_received(&connection, 5, false, now_ms);
		connection_failed(&connection, "refused", now_ms);
		ck_assert_int_eq(run_to_attempt(), (int64_t)waits_s[i] * 1000);
	}
	ck_assert(connection.entries == 1 && connection.log[0].count == ARRAY_LEN(waits_s));

	connection_opened(&connection, now_ms);
	connection_received(&connection, 5, true, now_ms);
	connection_failed(&connection, "refused", now_ms);
	ck_assert_int_eq(run_to_attempt(), 1000);
	ck_assert_uint_eq(connection.entries, 3);
}
END_TEST

static void run(int64_t seconds, bool noise, enum connection_state state)
{
	for (int64_t start_ms = now_ms; now_ms < start_ms + seconds * 1000; now_ms += 100) {
		if (noise)
			connection_received(&connection, 5, false, now_ms);
		if (connection_step(&connection, now_ms))
			connection_opened(&connection, now_ms);
		if (now_ms - start_ms >= CONNECTION_QUIET_MS && connection.state != state)
			ck_abort_msg("it is %s", connection_state_names[connection.state]);
	}
}

START_TEST(silence_is_told_from_noise_and_retries_never_end)
{
	start();
	connection_opened(&connection, now_ms);
	connection_received(&connection, 5, true, now_ms);
	connection_received(&connection, 2, false, now_ms + 10);
	run(3600, false, CONNECTION_NO_BYTES);
	ck_assert(connection.opens > 100 && connection.opens < 115);
	run(3600, true, CONNECTION_NO_FRAMES);
	ck_assert_uint_gt(connection.opens, 200);
	ck_assert_uint_eq(connection.entries, 3);

	connection_received(&connection, 5, true, now_ms);
	ck_assert_int_eq(connection.state, CONNECTION_UP);

	uint64_t opens = connection.opens;

	connection_release(&connection, now_ms);
	run(100, false, CONNECTION_RELEASED);
	ck_assert_uint_eq(connection.opens, opens);
}
END_TEST

static const struct {
	const char *text, *device;
	int baud; /* 0 if it is refused */
} lines[] = {
	{ "/dev/ttyUSB0", "/dev/ttyUSB0", 115200 },
	{ "/dev/ttyUSB0:57600", "/dev/ttyUSB0", 57600 },
	{ "/dev/serial/by-path/pci-0:14.0-usb-0:1:1.0",
	  "/dev/serial/by-path/pci-0:14.0-usb-0:1:1.0", 115200 },
	{ "/dev/a:1.0:9600", "/dev/a:1.0", 9600 },
	{ "/dev/ttyUSB0:11520", NULL, 0 },
	{ "/dev/ttyUSB0:", NULL, 0 },
	{ "/dev/ttyUSB0:99999999999999999999", NULL, 0 },
	{ ":9600", NULL, 0 },
};

START_TEST(a_serial_line_is_read_as_written)
{
	struct serial_line line;
	struct error error;

	ck_assert_int_eq(serial_parse(lines[_i].text, &line, &error), lines[_i].baud != 0);
	if (lines[_i].baud)
		ck_assert(strcmp(line.device, lines[_i].device) == 0 &&
			  line.baud == lines[_i].baud);
}
END_TEST

TEST_MAIN(30, ONCE(the_backoff_doubles_and_only_a_valid_frame_resets_it),
	  ONCE(silence_is_told_from_noise_and_retries_never_end),
	  EACH(a_serial_line_is_read_as_written, lines))
