/* A module port as the bus, uplinkd, fleetctl and the API see it. */
#include "libcommon/de/module.h"
#include "test/support/stack.h"
#include "test/system/broker/de_rig.h"

#include <stdlib.h>

#define CAMERA_ID                                                                                \
	"{\"ty\":\"uv\",\"mt\":9100,\"ms\":{\"a\":\"cam\",\"b\":\"camera\",\"c\":[1005],\"d\":"  \
	"[\"C\"],\"e\":\"k\",\"s\":\"01\",\"t\":1,\"m\":[{\"id\":\"c1\",\"ln\":\"front\",\"v\":" \
	"true}]}}"

static char heard[65536];

static void note(const char *head, const void *bytes, size_t length)
{
	text_format(heard + strlen(heard), sizeof(heard) - strlen(heard), "%s %.*s\n", head,
		    (int)length, (const char *)bytes);
}

static void on_bus_message(void *context UNUSED, const struct bus_message *message)
{
	note(message->topic, message->payload, message->length);
}

static void on_module_message(void *context UNUSED, const struct de_envelope *message)
{
	note(test_text("%u+%zu", message->type, message->tail_length), message->body,
	     message->body_length);
}

static const char *receive(struct de_peer *peer)
{
	DE_UNTIL(de_peer_poll(peer, 0));
	return peer->message;
}

static struct de_peer *join_camera(void)
{
	struct de_peer *camera = de_peer_open(de_rig.udp, NULL);

	de_peer_send(camera, CAMERA_ID);
	de_peer_receive(camera);
	de_rig_keep_alive(camera, CAMERA_ID);
	return camera;
}

START_TEST(a_bus_client_asks_a_camera_for_a_still)
{
	de_rig_start(NULL);

	struct de_peer *camera = join_camera();
	struct de_module *module = de_module_define(
		de_rig.bus,
		&(struct de_module_options){ "rover1", "camerad",
					     .types = (const uint32_t[]){ 1006, 1005, 0 },
					     .on_message = on_module_message });
	char *image = de_rig_long_message(DE_TYPE_IMAGE, 100000);

	DE_UNTIL(strstr(heard, "9100+0 "));
	ck_assert(de_module_send(module, 1005, NULL, json_pack("{si}", "C", 102)));
	ck_assert_str_eq(receive(camera),
			 "{\"ty\":\"uv\",\"mt\":1005,\"GU\":\"camerad\",\"tg\":\"\","
			 "\"ms\":{\"C\":102}}");
	de_peer_send_bytes(camera, image, 100000, 0);
	DE_UNTIL(strstr(heard, test_text("1006+%zu {}", 100000 - strlen(image) - 1)));
	ck_assert_ptr_null(strstr(heard, "1005+"));
	ck_assert(de_module_send_binary(module, 1005, "gcs", NULL, "tail", 4));
	ASSERT_CONTAINS(receive(camera), "\"ty\":\"i\"");
	ck_assert_str_eq(camera->message + strlen(camera->message) + 1, "tail");

	de_peer_introduce(camera, "camerad", "gen", "[]");
	DE_UNTIL(de_rig_count("malformed") == 1);
	process_kill(de_rig.brokerd);
	process_restart(de_rig.brokerd);
	DE_UNTIL(json_get_bool(de_rig_module("camerad"), "alive"));
	de_module_free(module);
	DE_UNTIL(json_is_false(json_object_get(de_rig_module("camerad"), "alive")));
	free(image);
	de_peer_close(camera);
	de_rig_finish();
}
END_TEST

START_TEST(uplinkd_meets_the_port_on_the_bus)
{
	static const char up[] = "{\"GU\":\"k\", \"ty\":\"g\",\"mt\":7,\"ms\":2.50}";
	static const char special[] = "{\"ty\":\"uv\",\"mt\":1004,\"ms\":{}}";
	static const char down[] = "{\"ty\":\"i\",\"sd\":\"gcs\",\"mt\":1005,\"ms\":{},\"p\":1}";

	de_rig_start(NULL);

	struct de_peer *camera = join_camera();
	struct bus *uplinkd = bus_open(
		de_rig.base,
		&(struct bus_options){ .dir = de_rig.dir, .class_name = "uplinkd", .quiet = true });

	bus_subscribe(de_rig.bus, "de.rover1.*", on_bus_message, NULL);
	DE_UNTIL(strstr(heard, "\"cameras\":[{\"id\":\"c1\""));
	bus_retain_json(uplinkd, "de.rover1.uplink",
			json_pack("{si ss ss}", "state", 6, "party_id", "12", "group", "3"), 0);
	ASSERT_CONTAINS(receive(camera), "\"f\":{\"gr\":\"3\",\"sd\":\"12\"},\"g\":6");
	de_peer_send(camera, up);
	de_peer_send(camera, special);
	DE_UNTIL(strstr(heard, test_text("de.rover1.special %s\n", special)));
	ASSERT_CONTAINS(heard, test_text("de.rover1.up %s\n", up));
	bus_publish(uplinkd, "de.rover1.down", down, strlen(down));
	ck_assert_str_eq(receive(camera), down);

	bus_retain_json(uplinkd, "de.rover1.uplink",
			json_pack("{si s[{ss si sb}]}", "state", 6, "licences", "serial", "01",
				  "hardware_type", 1, "verified", false),
			0);
	DE_UNTIL(strstr(heard, "notice {\"severity\":1,\"text\":\"module cam was refused"));
	DE_UNTIL(strstr(heard, "\"licence\":\"refused\""));
	bus_close(uplinkd);
	ASSERT_CONTAINS(receive(camera), "\"g\":4");
	de_peer_close(camera);
	de_rig_finish();
}
END_TEST

START_TEST(a_flood_reaches_the_bus_only_within_its_allowance)
{
	de_rig_start(NULL);

	struct de_peer *camera = join_camera();
	char *image = de_rig_long_message(DE_TYPE_IMAGE, 60000);
	int64_t sent = 1;

	bus_retain_json(de_rig.bus, "de.rover1.uplink", json_pack("{si}", "state", 6), 0);
	receive(camera);
	for (; sent < 20000 && !de_rig_count("bus_dropped"); sent += 100)
		for (int i = 0; i < 100; i++)
			de_peer_send_chunk(camera, 0xffff, image, 60000);
	ck_assert_int_lt(sent, 20000);
	free(image);
	de_peer_close(camera);
	de_rig_finish();
}
END_TEST

static void on_reply(void *context, const struct bus_reply *reply)
{
	*(int *)context = (int)reply->outcome;
}

START_TEST(a_port_may_make_no_request)
{
	int outcome = -1;

	de_rig_start(NULL);

	struct bus *port = bus_open(de_rig.base, &(struct bus_options){ .dir = de_rig.dir,
									.class_name = DE_PORT_CLASS,
									.quiet = true });

	bus_request_json(
		port, &(struct bus_request){ "jobd", "command", 20000, false, on_reply, &outcome },
		NULL);
	DE_UNTIL(outcome >= 0);
	ck_assert_int_eq(outcome, BUS_FORBIDDEN);
	bus_close(port);
	de_rig_finish();
}
END_TEST

START_TEST(one_registry_lists_both_kinds)
{
	de_rig_start(NULL);

	struct stack stack = { .dir = de_rig.dir };

	stack_start_fleetd(&stack, NULL);
	WAIT_UNTIL(json_get_bool(API_GET(&stack.admin, "/health"), "connected"), 20);

	struct de_peer *camera = join_camera();
	const char *api = api_call(&stack.admin, "GET", "/modules", NULL).text;
	const char *table = process_run(de_rig.dir, ARGS("fleetctl", "bus")).output;

	ASSERT_CONTAINS(api, "\"name\":\"de.rover1\"");
	ASSERT_CONTAINS(api, "{\"name\":\"cam\",\"kind\":\"droneengage\",\"vehicle\":\"rover1\"");
	ASSERT_CONTAINS(api, "\"ln\":\"front\"");
	ASSERT_CONTAINS(api, "\"gaps\":0");
	ASSERT_CONTAINS(table, "\nde.rover1 ");
	ASSERT_CONTAINS(table, "\nrover1   cam     camera  na ");
	ASSERT_CONTAINS(table, "\nrover1   cam     c1      front ");
	process_stop(de_rig.brokerd);
	API_EXPECT(&stack.admin, 503, "GET", "/modules", NULL);
	de_peer_close(camera);
	de_rig_finish();
}
END_TEST

TEST_MAIN(90, ONCE(a_bus_client_asks_a_camera_for_a_still), ONCE(uplinkd_meets_the_port_on_the_bus),
	  ONCE(a_flood_reaches_the_bus_only_within_its_allowance), ONCE(a_port_may_make_no_request),
	  ONCE(one_registry_lists_both_kinds))
