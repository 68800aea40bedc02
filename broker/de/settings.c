#include "broker/de/settings.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/de/config.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

/* Stock modules look for it here, whatever TMPDIR says. */
#define STOCK_SOCKET "/tmp/de_comm_broker.sock"

enum option { LISTEN, SOCKET, CONFIG, STATE, CHUNK, MODULE_ID, PARTY, GROUP };

static const struct flag options[SETTINGS_FLAG_COUNT] = {
	[LISTEN] = { .name = "de-listen", "ADDR:PORT[=VEHICLE]", "a DroneEngage module port" },
	[SOCKET] = { .name = "de-socket", "PATH[=VEHICLE]", "its Unix socket, or none" },
	[CONFIG] = { .name = "de-config",
		     "FILE[=VEHICLE]",
		     "a port as de_comm's file describes it",
		     .letter = 'c' },
	[STATE] = { .name = "de-state", "FILE[=VEHICLE]", "de_comm's state file", .letter = 'b' },
	[CHUNK] = { .name = "de-chunk", "BYTES[=VEHICLE]", "the size of the chunks that it sends" },
	[MODULE_ID] = { .name = "de-id", "ID[=VEHICLE]", "the broker's own module id" },
	[PARTY] = { .name = "de-party", "ID[=VEHICLE]", "the party id that modules are told" },
	[GROUP] = { .name = "de-group", "ID[=VEHICLE]", "the group that modules are told" },
};

struct settings_given {
	enum option option;
	char *value;
	const char *vehicle; /* NULL if it names none */
};

static bool note_flag(const struct flag *flag, const char *text, struct error *error)
{
	struct settings *settings = flag->target;
	const char *equals = strrchr(text, '=');
	int length = (int)(equals ? (size_t)(equals - text) : strlen(text));
	enum option option = LISTEN;

	if (equals && !name_is_valid(equals + 1))
		return FAIL(error, "a vehicle's name is " NAME_RULE);
	if (!length)
		return FAIL(error, "it is empty");
	while (strcmp(options[option].name, flag->name) != 0)
		option++;
	settings->given =
		xreallocarray(settings->given, settings->given_count + 1, sizeof(*settings->given));
	settings->given[settings->given_count++] =
		(struct settings_given){ option, xasprintf("%.*s", length, text),
					 equals ? equals + 1 : NULL };
	return true;
}

void settings_declare(struct settings *settings, struct flag rows[SETTINGS_FLAG_COUNT])
{
	for (size_t i = 0; i < SETTINGS_FLAG_COUNT; i++) {
		rows[i] = options[i];
		rows[i].parse = note_flag;
		rows[i].target = settings;
		rows[i].repeatable = true;
	}
}

static bool is_every_address(const struct address *address)
{
	const struct in6_addr *v6 = &((const struct sockaddr_in6 *)&address->storage)->sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ((const struct sockaddr_in *)&address->storage)->sin_addr.s_addr == 0;
	return IN6_IS_ADDR_UNSPECIFIED(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && !v6->s6_addr32[3]);
}

static bool listen_by_file(struct port_settings *port, const char *path, const json_t *file,
			   struct error *error)
{
	const json_t *number = json_object_get(file, "s2s_udp_listening_port");
	struct endpoint endpoint = { .port = number ? json_integer_value(number)
						    : DE_DEFAULT_PORT };

	TEXT_SET(endpoint.host, "%s", json_get_text(file, "s2s_udp_listening_ip"));
	if (!endpoint_resolve(&endpoint, "127.0.0.1", &port->listen, error))
		return FAIL(error, "%s: s2s_udp_listening_ip: %s", path, error->text);
	if (!is_every_address(&port->listen))
		return true;
	log_warning(
		"%s asks to listen on every address, which only a flag may: using loopback. For "
		"modules on other machines, add --de-listen 0.0.0.0:%u=%s",
		path, endpoint.port, port->vehicle);
	*endpoint.host = '\0';
	return endpoint_resolve(&endpoint, "127.0.0.1", &port->listen, error);
}

static bool listen_by_flag(struct port_settings *port, const char *text, struct error *error)
{
	if (!flag_listen(&(struct flag){ .target = &port->listen }, text, error))
		return FAIL(error, "--de-listen '%s': %s", text, error->text);
	if (is_every_address(&port->listen))
		log_warning("the module port of %s listens on every address, as --de-listen asks, "
			    "and has no authentication",
			    port->vehicle);
	return true;
}

static bool set_socket(struct port_settings *port, const char *path, struct error *error)
{
	if (strlen(path) >= sizeof(port->unix_socket.sun_path))
		return FAIL(error, "--de-socket: a path has up to %zu bytes",
			    sizeof(port->unix_socket.sun_path) - 1);
	port->unix_socket.sun_family = AF_UNIX;
	TEXT_SET(port->unix_socket.sun_path, "%s", strcmp(path, "none") == 0 ? "" : path);
	return true;
}

static bool set_chunk_size(struct port_settings *port, const char *text, const json_t *file,
			   struct error *error)
{
	int64_t size = json_get_integer(file, "s2s_udp_packet_size") ?: DE_DEFAULT_CHUNK;
	const struct flag flag = { .target = &size, .min = DE_MIN_CHUNK, .max = DE_MAX_CHUNK };

	if (text && !flag_integer(&flag, text, error))
		return FAIL(error, "--de-chunk '%s': %s", text, error->text);
	port->chunk_size = size;
	return true;
}

static bool set_identity(struct port_settings *port, const char *const *flags,
			 const struct de_config *config, struct error *error)
{
	struct hub_identity *own = &port->identity;

	for (enum option option = MODULE_ID; option <= GROUP; option++)
		if (flags[option] && strlen(flags[option]) >= DE_TEXT_SIZE)
			return FAIL(error, "--%s has up to %d bytes", options[option].name,
				    DE_TEXT_SIZE - 1);
	TEXT_SET(own->module_id, "%s",
		 flags[MODULE_ID] ?: de_config_text(config, "module_id", BUS_BROKER));
	TEXT_SET(own->party_id, "%s",
		 flags[PARTY] ?: de_config_text(config, "party_id", port->vehicle));
	TEXT_SET(own->group, "%s", flags[GROUP] ?: de_config_text(config, "groupID", "1"));
	TEXT_SET(own->module_key, "%s", de_config_text(config, "module_key", own->module_id));
	own->started_s = clock_wall_ms() / 1000;
	return true;
}

static bool merge(struct port_settings *port, const char *const *flags,
		  const struct de_config *config, struct error *error)
{
	const json_t *file = config->settings;
	const char *socket_by_file = json_get_bool(file, "use_unix_socket") ? STOCK_SOCKET : "none";

	if (flags[LISTEN] && !listen_by_flag(port, flags[LISTEN], error))
		return false;
	if (!flags[LISTEN] && flags[CONFIG] && !listen_by_file(port, flags[CONFIG], file, error))
		return false;
	if (!set_socket(port, flags[SOCKET] ?: socket_by_file, error))
		return false;
	if (!port->listen.length && !*port->unix_socket.sun_path)
		return FAIL(error, "%s has no module port: give it --de-listen, --de-socket or -c",
			    port->vehicle);
	return set_chunk_size(port, flags[CHUNK], file, error) &&
	       set_identity(port, flags, config, error);
}

static bool resolve_port(const struct settings *settings, struct port_settings *port,
			 struct error *error)
{
	const char *flags[SETTINGS_FLAG_COUNT] = { 0 };
	struct de_config config;

	for (size_t i = 0; i < settings->given_count; i++) {
		const struct settings_given *given = &settings->given[i];
		const char *name = options[given->option].name;

		if (!given->vehicle && settings->port_count > 1)
			return FAIL(error,
				    "there are several vehicles, so end --%s %s with =VEHICLE",
				    name, given->value);
		if (given->vehicle && strcmp(given->vehicle, port->vehicle) != 0)
			continue;
		if (flags[given->option])
			return FAIL(error, "--%s is given twice for %s; end each with its =VEHICLE",
				    name, port->vehicle);
		flags[given->option] = given->value;
	}
	if (!de_config_read(&config, flags[CONFIG], flags[STATE], error))
		return false;

	bool merged = merge(port, flags, &config, error);

	de_config_free(&config);
	return merged;
}

static void add_port(struct settings *settings, const char *vehicle)
{
	for (size_t i = 0; i < settings->port_count; i++)
		if (strcmp(settings->ports[i].vehicle, vehicle) == 0)
			return;
	TEXT_SET(settings->ports[settings->port_count].vehicle, "%s", vehicle);
	settings->port_count++;
}

static bool check_apart(const struct port_settings *a, const struct port_settings *b,
			struct error *error)
{
	const char *path = a->unix_socket.sun_path;
	char text[ADDRESS_TEXT_SIZE];

	if (*path && strcmp(path, b->unix_socket.sun_path) == 0)
		return FAIL(error, "%s and %s both want %s; give one another --de-socket, or none",
			    b->vehicle, a->vehicle, path);
	if (address_equal(&a->listen, &b->listen) &&
	    strcmp(strrchr(address_format(&a->listen, text), ':'), ":0") != 0)
		return FAIL(error, "%s and %s both want %s; give one another --de-listen",
			    b->vehicle, a->vehicle, text);
	return true;
}

bool settings_resolve(struct settings *settings, struct error *error)
{
	if (!settings->given_count)
		return true;
	settings->ports = xcalloc(settings->given_count, sizeof(*settings->ports));
	for (size_t i = 0; i < settings->given_count; i++)
		if (settings->given[i].vehicle)
			add_port(settings, settings->given[i].vehicle);
	if (!settings->port_count)
		add_port(settings, DE_DEFAULT_VEHICLE);
	if (settings->port_count > SETTINGS_MAX_PORTS)
		return FAIL(error, "at most %d vehicles can have a port", SETTINGS_MAX_PORTS);
	for (size_t i = 0; i < settings->port_count; i++) {
		if (!resolve_port(settings, &settings->ports[i], error))
			return false;
		for (size_t k = 0; k < i; k++)
			if (!check_apart(&settings->ports[i], &settings->ports[k], error))
				return false;
	}
	return true;
}

void settings_print(const struct settings *settings, FILE *out)
{
	for (size_t i = 0; i < settings->port_count; i++) {
		const struct port_settings *port = &settings->ports[i];
		char address[ADDRESS_TEXT_SIZE], chunk_size[16];
		const char *const values[SETTINGS_FLAG_COUNT] = {
			[LISTEN] =
				port->listen.length ? address_format(&port->listen, address) : NULL,
			[SOCKET] =
				*port->unix_socket.sun_path ? port->unix_socket.sun_path : "none",
			[CHUNK] = chunk_size,
			[MODULE_ID] = port->identity.module_id,
			[PARTY] = port->identity.party_id,
			[GROUP] = port->identity.group,
		};

		TEXT_SET(chunk_size, "%zu", port->chunk_size);
		fprintf(out, "# in force for %s:", port->vehicle);
		for (size_t k = 0; k < SETTINGS_FLAG_COUNT; k++)
			if (values[k])
				fprintf(out, " --%s %s", options[k].name, values[k]);
		fputc('\n', out);
	}
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->given_count; i++)
		free(settings->given[i].value);
	free(settings->given);
	free(settings->ports);
}
