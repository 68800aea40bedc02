/* A DroneEngage unit that is online with a vehicle. Each piece is a message's type and its body:
 * from a ground station with every permission, or after an "m" from a module. */
#include "test/fuzz/fuzz.h"
#include "test/unit/broker/uplink_sandbox.h"

static void send_piece(const char *text)
{
	char *body;
	uint32_t type = strtoul(text + (*text == 'm'), &body, 10);
	struct error error;
	json_t *json = json_parse(body, strlen(body), &error);

	/* The sandbox takes only what is JSON, and writes ' for ". */
	if (json_is_object(json) && json_nests_within(json, JSON_USERS_MAX_DEPTH) &&
	    !strchr(body, '\'')) {
		if (*text == 'm')
			sandbox_from_module(type, body);
		else
			sandbox_ask("gcs", UINT32_MAX, type, body);
	}
	json_decref(json);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size), piece;

	sandbox = (struct sandbox){ 0 };
	sandbox_open();
	sandbox.unit.settings.operator_name = "cloud";
	sandbox.unit.settings.power_programs[UNIT_POWER_OFF] = "stand-in";
	sandbox.unit.settings.power_programs[UNIT_REBOOT] = "stand-in";
	sandbox_start();
	sandbox_go_online();
	while (fuzz_next_piece(&input, &piece)) {
		char *text = fuzz_text(piece.at, piece.left);

		sandbox_report();
		send_piece(text);
		sandbox_pass(100);
		free(text);
	}
	sandbox_close();
	test_forget_texts();
}
