#include "broker/mavlink/daemon/options.h"

#include "libcommon/transport/serial.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool flag_port(const struct flag *flag, const char *text, struct error *error)
{
	struct mavlinkd_options *options = flag->target;
	struct transport_options port = { 0 };
	struct endpoint local;

	if (options->port_count == MAV_MAX_PORTS)
		return FAIL(error, "one mavlinkd takes at most %d ports", MAV_MAX_PORTS);
	if (strcmp(flag->name, "tcp") == 0)
		port.tcp = text;
	else if (strcmp(flag->name, "serial") == 0)
		port.serial = text;
	else if (endpoint_parse(text, &local, error))
		port = (struct transport_options){ .udp = strrchr(text, ':'), .bind = text };
	else
		return false;
	options->ports[options->port_count++] = port;
	return true;
}

static bool flag_vehicle(const struct flag *flag, const char *text, struct error *error)
{
	struct mavlinkd_options *options = flag->target;
	char *end;
	long sysid = strtol(text, &end, 10);
	const char *name = end + 1;

	if (*end != '=' || sysid < 1 || sysid >= MAV_SYSIDS)
		return FAIL(error, "expected SYSID=NAME, with a SYSID of 1 to 255");
	if (!name_is_valid(name))
		return FAIL(error, "a vehicle's name is " NAME_RULE);
	if (options->names[sysid])
		return FAIL(error, "system %ld is already named %s", sysid, options->names[sysid]);
	for (int other = 1; other < MAV_SYSIDS; other++) {
		char usual[NAME_SIZE];

		TEXT_SET(usual, "mav-%d", other);
		if (other != sysid &&
		    (strcmp(name, options->names[other] ?: "") == 0 || strcmp(name, usual) == 0))
			return FAIL(error, "%s is the name of system %d", name, other);
	}
	options->names[sysid] = name;
	return true;
}

static bool flag_forward(const struct flag *flag, const char *text, struct error *error)
{
	struct mavlinkd_options *options = flag->target;
	struct endpoint station;

	if (options->forward_count == MAV_MAX_FORWARDS)
		return FAIL(error, "one mavlinkd forwards to at most %d", MAV_MAX_FORWARDS);
	return endpoint_parse(text, &station, error) &&
	       (station.port || FAIL(error, "the port must be 1 to 65535")) &&
	       endpoint_resolve(&station, "127.0.0.1", &options->forwards[options->forward_count++],
				error);
}

static bool flag_key(const struct flag *flag, const char *text, struct error *error)
{
	struct mavlinkd_options *options = flag->target;

	options->signs = true;
	return mav_key_load(text, &options->key, error);
}

static bool flag_caster(const struct flag *flag, const char *text, struct error *error)
{
	return ntrip_parse(text, flag->target, error);
}

static bool flag_login(const struct flag *flag, const char *text, struct error *error)
{
	return ntrip_load_login(text, flag->target, error);
}

static bool flag_receiver(const struct flag *flag, const char *text, struct error *error)
{
	struct serial_line line;

	if (!serial_parse(text, &line, error))
		return FAIL(error, "expected a device and a standard baud rate, such as 115200");
	return flag_text(flag, text, error);
}

/* Only this machine's addresses and its networks' broadcast addresses can be bound. */
static bool reaches_this_machine(const char *host)
{
	struct endpoint endpoint = { .port = 0 };
	struct address address;
	struct error ignored;

	TEXT_SET(endpoint.host, "%s", host);
	if (!endpoint_resolve(&endpoint, "", &address, &ignored))
		return false;

	int fd = address_listen(&address, SOCK_DGRAM, &ignored);

	return fd >= 0 && close(fd) == 0;
}

/* Every frame would go round for ever. */
static bool comes_back(const char *forward, const char *bind)
{
	struct endpoint to, local;
	struct address to_address, local_address;
	struct error ignored;

	if (!endpoint_parse(forward, &to, &ignored) || !endpoint_parse(bind, &local, &ignored) ||
	    to.port != local.port)
		return false;
	if (text_index((const char *const[]){ "", "0.0.0.0", "::", NULL }, local.host) >= 0)
		return reaches_this_machine(to.host);
	return endpoint_resolve(&to, "", &to_address, &ignored) &&
	       endpoint_resolve(&local, "", &local_address, &ignored) &&
	       address_equal(&to_address, &local_address);
}

static bool check_port(const struct mavlinkd_options *options, const struct transport_options *port,
		       struct error *error)
{
	char forward[ADDRESS_TEXT_SIZE];

	for (size_t i = 0; port->bind && i < options->forward_count; i++)
		if (comes_back(address_format(&options->forwards[i], forward), port->bind))
			return FAIL(error, "--forward %s would send to mavlinkd's own --udp %s",
				    forward, port->bind);
	return transport_check(port, error);
}

static bool check(const struct mavlinkd_options *options, struct error *error)
{
	if (!options->port_count)
		return FAIL(error, "give at least one of --udp, --tcp and --serial");
	if (options->names[options->sysid])
		return FAIL(error, "%s has mavlinkd's own system id; choose another with --sysid",
			    options->names[options->sysid]);
	if (options->sharing != SHARING_READ && !options->forward_count)
		return FAIL(error, "--forward-allow goes with --forward");
	if (!*options->caster.url.host && (*options->caster.login || options->tells_position))
		return FAIL(error, "--ntrip-login and --ntrip-position go with --ntrip");
	if (*options->caster.url.host && options->base_receiver.serial)
		return FAIL(error,
			    "a receiver can use only one base: give --ntrip or --rtk-serial");
	for (size_t i = 0; i < options->port_count; i++)
		if (!check_port(options, &options->ports[i], error))
			return false;
	return true;
}

void mavlinkd_parse(struct mavlinkd_options *options, struct daemon *daemon, int argc, char **argv)
{
	const struct flag flags[] = {
		{ "udp", "[ADDR]:PORT", "listen for vehicles here", flag_port, options,
		  .repeatable = true },
		{ "tcp", "HOST:PORT", "reach vehicles over TCP", flag_port, options,
		  .repeatable = true },
		{ "serial", "DEVICE[:BAUD]", "reach vehicles through a serial port", flag_port,
		  options, .repeatable = true },
		{ "vehicle", "SYSID=NAME", "a vehicle's name in the fleet", flag_vehicle, options,
		  .repeatable = true },
		{ "authority", "LEVEL", "what mavlinkd may do with named vehicles", flag_choice,
		  &options->authority, .fallback = "observe", .choices = mav_authority_names },
		{ "forward", "ADDR:PORT", "send to another ground station, and hear it",
		  flag_forward, options, .repeatable = true },
		{ "forward-allow", "LEVEL", "what those stations may do", flag_choice,
		  &options->sharing, .fallback = "read", .choices = sharing_level_names },
		{ "signing-key", "FILE", "sign with this key, and believe only what it has signed",
		  flag_key, .target = options },
		{ "sysid", "NUMBER", "mavlinkd's own system id", flag_integer, &options->sysid,
		  .fallback = "255", .min = 1, .max = 255 },
		{ "radio-baud", "BAUD", "what the radio carries, if less than its port",
		  flag_integer, &options->radio_baud, .min = 1200, .max = 100000000 },
		{ "ntrip", "URL", "take RTK corrections from ntrip://HOST[:PORT]/MOUNT",
		  flag_caster, .target = &options->caster },
		{ "ntrip-login", "FILE", "a file with USER:PASSWORD for the caster", flag_login,
		  .target = &options->caster },
		{ "ntrip-position", NULL, "tell the caster where the vehicles are",
		  .target = &options->tells_position },
		{ "rtk-serial", "DEVICE[:BAUD]", "take RTK corrections from a base receiver",
		  flag_receiver, .target = &options->base_receiver.serial },
		{ "log-budget", "MIB", "disk space for each vehicle's flight logs and raw logs",
		  flag_integer, &options->log_budget_mib, .fallback = "256", .min = 2,
		  .max = 1 << 20 },
		{ "pilot-wait", "SECONDS", "how long a start waits for the pilot", flag_number,
		  &options->pilot_wait_s, .fallback = "120", .min = 1, .max = 3600 },
		{ 0 },
	};
	struct error error;

	daemon_parse(daemon, "mavlinkd", "Links ArduPilot and PX4 vehicles to the fleet.", flags,
		     argc, argv);
	if (!check(options, &error))
		usage_error("mavlinkd", "%s", error.text);
}
