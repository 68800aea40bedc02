#include "fleetd/ctl/modules.h"

#include "fleetd/ctl/words.h"
#include "libcommon/de/protocol.h"

#include <string.h>

static bool is_native(const json_t *module)
{
	return json_has_text(module, "kind", "native");
}

static void add_text(struct sheet *sheet, const json_t *object, const char *key)
{
	sheet_add(sheet, INK_PLAIN, "%s", words_member(object, key));
}

/* `ink` is for a count above zero. */
static void add_count(struct sheet *sheet, enum ink ink, const json_t *object, const char *key)
{
	double count = json_get_number(object, key);

	sheet_add(sheet, count > 0 ? ink : INK_PLAIN, "%s", words_number(count, 0, "").text);
}

static void print_clients(const json_t *modules)
{
	struct sheet *sheet = sheet_new(
		"lllrrrrrrrl",
		"NAME\tCLASS\tVERSION\tPID\tUP\tIN\tOUT\tQUEUED\tDROPPED\tREFUSED\tFEATURES");

	for (size_t i = 0; is_native(json_array_get(modules, i)); i++) {
		const json_t *client = json_array_get(modules, i);

		add_text(sheet, client, "name");
		add_text(sheet, client, "class");
		add_text(sheet, client, "version");
		add_count(sheet, INK_PLAIN, client, "pid");
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_duration(json_get_number(client, "connected_s")).text);
		add_count(sheet, INK_PLAIN, client, "received");
		add_count(sheet, INK_PLAIN, client, "sent");
		add_count(sheet, INK_PLAIN, client, "queued_bytes");
		add_count(sheet, INK_AMBER, client, "dropped");
		add_count(sheet, INK_AMBER, client, "refused");
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_list(json_object_get(client, "features")).text);
	}
	sheet_print(sheet);
}

static void print_gone(const json_t *gone)
{
	for (size_t i = 0; i < json_array_size(gone); i++) {
		const json_t *client = json_array_get(gone, i);
		const char *failure = json_get_text(client, "failure");

		screen_line(INK_RED, "%s is gone for %s: %s", json_get_text(client, "title"),
			    words_duration(json_get_number(client, "age_s")).text,
			    *failure ? failure : "it stopped");
	}
}

static void print_ports(const json_t *ports)
{
	struct sheet *sheet =
		sheet_new("lllllrrrr",
			  "VEHICLE\tPORT\tSOCKET\tPARTY\tCLOUD\tIN\tMALFORMED\tGAPS\tOVER LIMIT");

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		bool online = json_get_integer(port, "uplink") == DE_UPLINK_ONLINE;
		const char *error = json_get_text(port, "error");

		add_text(sheet, port, "vehicle");
		sheet_add(sheet, *error ? INK_RED : INK_PLAIN, "%s",
			  *error ? error : words_member(port, "listen"));
		add_text(sheet, port, "socket");
		add_text(sheet, port, "party_id");
		sheet_add(sheet, online ? INK_GREEN : INK_PLAIN, "%s",
			  *error   ? "-"
			  : online ? "online"
				   : "offline");
		add_count(sheet, INK_PLAIN, port, "received");
		add_count(sheet, INK_AMBER, port, "malformed");
		add_count(sheet, INK_AMBER, port, "gaps");
		add_count(sheet, INK_AMBER, port, "over_limit");
	}
	screen_line(INK_PLAIN, "%s", "");
	sheet_print(sheet);
}

static void add_module(struct sheet *sheet, const json_t *module)
{
	bool alive = json_get_bool(module, "alive");
	const char *licence = words_member(module, "licence");

	add_text(sheet, module, "vehicle");
	add_text(sheet, module, "name");
	add_text(sheet, module, "class");
	add_text(sheet, module, "version");
	if (json_get_bool(module, "clash"))
		sheet_add(sheet, INK_RED, "%s", "id used twice");
	else
		sheet_add(sheet, alive ? INK_GREEN : INK_RED, "%s", alive ? "alive" : "dead");
	sheet_add(sheet, strcmp(licence, "refused") == 0 ? INK_RED : INK_PLAIN, "%s",
		  strcmp(licence, "not_verified") == 0 ? "not verified" : licence);
	sheet_add(sheet, INK_PLAIN, "%s",
		  json_string_value(json_object_get(module, "address")) ?: "the bus");
	add_count(sheet, INK_AMBER, module, "restarts");
	add_count(sheet, INK_PLAIN, module, "sent");
	add_count(sheet, INK_PLAIN, module, "queued_bytes");
	add_count(sheet, INK_AMBER, module, "dropped");
	sheet_add(sheet, INK_PLAIN, "%s", words_list(json_object_get(module, "features")).text);
}

static const char *camera_state(const json_t *module, const json_t *camera)
{
	if (!json_get_bool(module, "alive") || !json_get_bool(camera, "v"))
		return "unavailable";
	if (json_get_bool(camera, "r"))
		return "recording";
	return json_get_integer(camera, "active") ? "streaming" : "available";
}

static void print_cameras(const json_t *modules)
{
	struct sheet *sheet = NULL;

	for (size_t i = 0; i < json_array_size(modules); i++) {
		const json_t *module = json_array_get(modules, i);
		const json_t *cameras = json_object_get(module, "cameras");

		for (size_t k = 0; k < json_array_size(cameras); k++) {
			const json_t *camera = json_array_get(cameras, k);

			sheet = sheet
					?: sheet_new("lllll",
						     "VEHICLE\tMODULE\tCAMERA\tLABEL\tSTATE");
			add_text(sheet, module, "vehicle");
			add_text(sheet, module, "name");
			add_text(sheet, camera, "id");
			add_text(sheet, camera, "ln");
			sheet_add(sheet, INK_PLAIN, "%s", camera_state(module, camera));
		}
	}
	if (sheet) {
		screen_line(INK_PLAIN, "%s", "");
		sheet_print(sheet);
	}
}

void modules_print(const json_t *registry)
{
	const json_t *modules = json_object_get(registry, "modules");
	const json_t *ports = json_object_get(registry, "ports");

	print_clients(modules);
	print_gone(json_object_get(registry, "gone"));
	if (!json_array_size(ports))
		return;
	print_ports(ports);

	struct sheet *sheet = sheet_new(
		"lllllllrrrrl", "VEHICLE\tMODULE\tCLASS\tVERSION\tHEALTH\tLICENCE\tADDRESS\t"
				"RESTARTS\tOUT\tQUEUED\tDROPPED\tFEATURES");

	for (size_t i = 0; i < json_array_size(modules); i++)
		if (!is_native(json_array_get(modules, i)))
			add_module(sheet, json_array_get(modules, i));
	screen_line(INK_PLAIN, "%s", "");
	sheet_print(sheet);
	print_cameras(modules);
}
