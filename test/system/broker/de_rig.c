#include "test/system/broker/de_rig.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct de_rig de_rig;
static json_t *status;

static struct {
	struct de_peer peers[16];
	const char *datagrams[16];
	atomic_size_t count;
	atomic_bool stop;
	pthread_t thread;
} pulse;

static void *beat(void *context UNUSED)
{
	for (int turn = 0; !pulse.stop; turn++) {
		for (size_t i = 0; turn % 25 == 0 && i < pulse.count; i++)
			sendto(pulse.peers[i].fd, pulse.datagrams[i], strlen(pulse.datagrams[i]),
			       MSG_DONTWAIT, &pulse.peers[i].broker.any,
			       pulse.peers[i].broker.length);
		usleep(20000);
	}
	return NULL;
}

void de_rig_keep_alive(const struct de_peer *peer, const char *id_message)
{
	ck_assert_uint_lt(pulse.count, ARRAY_LEN(pulse.peers));
	pulse.peers[pulse.count] = (struct de_peer){ .fd = dup(peer->fd), .broker = peer->broker };
	pulse.datagrams[pulse.count] = test_text("\xff\xff%s", id_message);
	if (!pulse.count++)
		ck_assert(pthread_create(&pulse.thread, NULL, beat, NULL) == 0);
}

struct de_peer *de_rig_join(const char *broker, const char *id, const char *types)
{
	struct de_peer *peer = de_peer_join(broker, id, "gen", types);

	de_rig_keep_alive(peer, test_text("{\"ty\":\"uv\",\"mt\":9100,\"ms\":{\"a\":\"%s\","
					  "\"b\":\"gen\",\"c\":%s,\"e\":\"%s\",\"u\":1}}",
					  id, types, id));
	return peer;
}

void de_rig_start(const char *const *flags)
{
	de_rig.dir = test_folder();
	de_rig.local = test_text("%s/de.sock", de_rig.dir);

	const char *argv[24] = { "brokerd",
				 "--de-listen",
				 ":0=rover1",
				 "--de-socket",
				 test_text("%s=rover1", de_rig.local),
				 "--silence",
				 "120" };

	for (size_t i = 0; flags && flags[i]; i++)
		argv[7 + i] = flags[i];
	de_rig.brokerd = process_start(de_rig.dir, argv);
	process_cap_memory(de_rig.brokerd, 512);
	de_rig.udp = de_rig.brokerd->address;
	de_rig.base = must(event_base_new());
	de_rig.bus = bus_open(
		de_rig.base,
		&(struct bus_options){ .dir = de_rig.dir, .class_name = "test", .quiet = true });
	DE_UNTIL(de_rig_status("rover1"));
}

void de_rig_finish(void)
{
	pulse.stop = true;
	if (pulse.count)
		pthread_join(pulse.thread, NULL);
	json_decref(status);
	bus_close(de_rig.bus);
	event_base_free(de_rig.base);
	process_stop_all();
}

static void on_status(void *context, const struct bus_reply *reply)
{
	json_decref(status);
	status = json_incref(reply->json);
	*(bool *)context = true;
}

json_t *de_rig_status(const char *vehicle)
{
	bool answered = false;
	const struct bus_request request = { test_text(DE_PORT_NAME, vehicle), DE_VERB_MODULES,
					     20000, .on_reply = on_status, .context = &answered };

	bus_request_json(de_rig.bus, &request, NULL);
	DE_UNTIL(answered);
	return status;
}

int64_t de_rig_count(const char *key)
{
	return json_get_integer(de_rig_status("rover1"), key);
}

json_t *de_rig_module(const char *id)
{
	const json_t *modules = json_object_get(de_rig_status("rover1"), "modules");

	for (size_t i = 0; i < json_array_size(modules); i++)
		if (strcmp(json_get_text(json_array_get(modules, i), "id"), id) == 0)
			return json_array_get(modules, i);
	return NULL;
}

char *de_rig_long_message(uint32_t type, size_t length)
{
	char *message = xmalloc(length);

	for (size_t i = 0; i < length; i++)
		message[i] = (char)(i % 251);
	text_format(message, length, "{\"GU\":\"x\",\"ty\":\"uv\",\"mt\":%u,\"ms\":{}}", type);
	return message;
}
