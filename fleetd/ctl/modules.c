#include "fleetd/ctl/modules.h"

#include "fleetd/ctl/words.h"
#include "libcommon/de/protocol.h"

#include <string.h>

static bool is_native(const json_t *module)
{
	return json_has_text(module, "kind", "native");
}

static void add_text(struct text_table *table, const json_t *object, const char *key)
{
	text_table_add(table, STYLE_PLAIN, "%s", words_member(object, key));
}

/* `style` is for a count above zero. */
static void add_count(struct text_table *table, enum style style, const json_t *object,
		      const char *key)
{
	double count = json_get_number(object, key);

	text_table_add(table, count > 0 ? style : STYLE_PLAIN, "%s",
		       words_number(count, 0, "").text);
}

static void print_clients(const json_t *modules)
{
	struct text_table *table = text_table_new(
		"lllrrrrrrrl",
		"NAME\tCLASS\tVERSION\tPID\tUP\tIN\tOUT\tQUEUED\tDROPPED\tREFUSED\tFEATURES");

	for (size_t i = 0; is_native(json_array_get(modules, i)); i++) {
		const json_t *client = json_array_get(modules, i);

		add_text(table, client, "name");
		add_text(table, client, "class");
		add_text(table, client, "version");
		add_count(table, STYLE_PLAIN, client, "pid");
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_duration(json_get_number(client, "connected_s")).text);
		add_count(table, STYLE_PLAIN, client, "received");
		add_count(table, STYLE_PLAIN, client, "sent");
		add_count(table, STYLE_PLAIN, client, "queued_bytes");
		add_count(table, STYLE_AMBER, client, "dropped");
		add_count(table, STYLE_AMBER, client, "refused");
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_list(json_object_get(client, "features")).text);
	}
	text_table_print(table);
}

static void print_gone(const json_t *gone)
{
	for (size_t i = 0; i < json_array_size(gone); i++) {
		const json_t *client = json_array_get(gone, i);
		const char *failure = json_get_text(client, "failure");

		screen_line(STYLE_RED, "%s is gone for %s: %s", json_get_text(client, "title"),
			    words_duration(json_get_number(client, "age_s")).text,
			    *failure ? failure : "it stopped");
	}
}

static void print_ports(const json_t *ports)
{
	struct text_table *table = text_table_new(
		"lllllrrrr",
		"VEHICLE\tPORT\tSOCKET\tPARTY\tCLOUD\tIN\tMALFORMED\tGAPS\tOVER LIMIT");

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		bool online = json_get_integer(port, "uplink") == DE_UPLINK_ONLINE;
		const char *error = json_get_text(port, "error");

		add_text(table, port, "vehicle");
		text_table_add(table, *error ? STYLE_RED : STYLE_PLAIN, "%s",
			       *error ? error : words_member(port, "listen"));
		add_text(table, port, "socket");
		add_text(table, port, "party_id");
		text_table_add(table, online ? STYLE_GREEN : STYLE_PLAIN, "%s",
			       *error	? "-"
			       : online ? "online"
					: "offline");
		add_count(table, STYLE_PLAIN, port, "received");
		add_count(table, STYLE_AMBER, port, "malformed");
		add_count(table, STYLE_AMBER, port, "gaps");
		add_count(table, STYLE_AMBER, port, "over_limit");
	}
	screen_line(STYLE_PLAIN, "%s", "");
	text_table_print(table);
}

static void add_module(struct text_table *table, const json_t *module)
{
	bool alive = json_get_bool(module, "alive");
	const char *licence = words_member(module, "licence");

	add_text(table, module, "vehicle");
	add_text(table, module, "name");
	add_text(table, module, "class");
	add_text(table, module, "version");
	if (json_get_bool(module, "clash"))
		text_table_add(table, STYLE_RED, "%s", "id used twice");
	else
		text_table_add(table, alive ? STYLE_GREEN : STYLE_RED, "%s",
			       alive ? "alive" : "dead");
	text_table_add(table, strcmp(licence, "refused") == 0 ? STYLE_RED : STYLE_PLAIN, "%s",
		       strcmp(licence, "not_verified") == 0 ? "not verified" : licence);
	text_table_add(table, STYLE_PLAIN, "%s",
		       json_string_value(json_object_get(module, "address")) ?: "the bus");
	add_count(table, STYLE_AMBER, module, "restarts");
	add_count(table, STYLE_PLAIN, module, "sent");
	add_count(table, STYLE_PLAIN, module, "queued_bytes");
	add_count(table, STYLE_AMBER, module, "dropped");
	text_table_add(table, STYLE_PLAIN, "%s",
		       words_list(json_object_get(module, "features")).text);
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
	struct text_table *table = NULL;

	for (size_t i = 0; i < json_array_size(modules); i++) {
		const json_t *module = json_array_get(modules, i);
		const json_t *cameras = json_object_get(module, "cameras");

		for (size_t k = 0; k < json_array_size(cameras); k++) {
			const json_t *camera = json_array_get(cameras, k);

			table = table
					?: text_table_new("lllll",
							  "VEHICLE\tMODULE\tCAMERA\tLABEL\tSTATE");
			add_text(table, module, "vehicle");
			add_text(table, module, "name");
			add_text(table, camera, "id");
			add_text(table, camera, "ln");
			text_table_add(table, STYLE_PLAIN, "%s", camera_state(module, camera));
		}
	}
	if (table) {
		screen_line(STYLE_PLAIN, "%s", "");
		text_table_print(table);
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

	struct text_table *table = text_table_new(
		"lllllllrrrrl", "VEHICLE\tMODULE\tCLASS\tVERSION\tHEALTH\tLICENCE\tADDRESS\t"
				"RESTARTS\tOUT\tQUEUED\tDROPPED\tFEATURES");

	for (size_t i = 0; i < json_array_size(modules); i++)
		if (!is_native(json_array_get(modules, i)))
			add_module(table, json_array_get(modules, i));
	screen_line(STYLE_PLAIN, "%s", "");
	text_table_print(table);
	print_cameras(modules);
}
