#include "test/system/broker/de_rig.h"

#include <event2/event.h>
#include <stdlib.h>

struct de_rig de_rig;
static json_t *status;

void de_rig_start(const char *const *flags)
{
	de_rig.dir = test_folder();
	de_rig.local = test_text("%s/de.sock", de_rig.dir);

	const char *argv[24] = { "brokerd", "--de-listen", ":0=rover1", "--de-socket",
				 test_text("%s=rover1", de_rig.local) };

	for (size_t i = 0; flags && flags[i]; i++)
		argv[5 + i] = flags[i];
	de_rig.brokerd = process_start(de_rig.dir, argv);
	de_rig.udp = de_rig.brokerd->address;
	de_rig.base = must(event_base_new());
	de_rig.bus = bus_open(
		de_rig.base,
		&(struct bus_options){ .dir = de_rig.dir, .class_name = "test", .quiet = true });
	DE_UNTIL(de_rig_status("rover1"));
}

void de_rig_finish(void)
{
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
