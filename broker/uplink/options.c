#include "broker/uplink/options.h"

#include "libcommon/base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	AUTHENTICATOR_PORT = 19408,
	DEFAULT_PING_MS = 2000,
	MAX_PING_MS = 60000,
	LEAST_SILENCE_MS = 10000,
};

/* The flags that need converting before they become settings. */
struct given {
	const char *config, *state, *code_file, *party, *name, *description;
	bool no_cloud;
	double login_gap_s;
};

static void parse(struct uplink_options *options, struct given *given, struct daemon *daemon,
		  int argc, char **argv)
{
	struct unit_settings *set = &options->settings;
	const struct flag flags[] = {
		{ "name", "VEHICLE", "the vehicle, as its link and module port name it", flag_name,
		  &set->vehicle, .fallback = DE_DEFAULT_VEHICLE },
		{ "de-config", "FILE", "de_comm's configuration", flag_text, &given->config,
		  .letter = 'c' },
		{ "de-state", "FILE", "de_comm's state file", flag_text, &given->state,
		  .letter = 'b' },
		{ "auth", "HOST:PORT", "the authenticator", flag_endpoint,
		  .target = &set->authenticator },
		{ "server", "HOST:PORT", "a local server, which needs no login", flag_endpoint,
		  .target = &set->local_server },
		{ "no-cloud", NULL, "serve the modules alone, whatever the file names",
		  .target = &given->no_cloud },
		{ "account", "NAME", "the account", flag_text, .target = &set->account },
		{ "access-code-file", "FILE", "its access code", flag_text,
		  .target = &given->code_file },
		{ "ca-file", "FILE", "authorities to trust beside the system's", flag_text,
		  .target = &options->trust.ca_file },
		{ "pin", "sha256//BASE64", "trust this public key alone", flag_text,
		  .target = &options->trust.pin },
		{ "skip-certificate-check", NULL, "trust any server",
		  .target = &options->trust.anyone },
		{ "de-party", "ID", "the unit's party id", flag_text, .target = &given->party },
		{ "de-group", "ID", "its group", flag_text, .target = &set->group },
		{ "unit-name", "TEXT", "its name", flag_text, .target = &given->name },
		{ "unit-description", "TEXT", "its description", flag_text,
		  .target = &given->description },
		{ "ping-ms", "MS", "the time between pings", flag_integer, &set->ping_ms,
		  .min = UNIT_TICK_MS, .max = MAX_PING_MS },
		{ "silence-ms", "MS", "the silence that means a dead line", flag_integer,
		  &set->silence_ms, .min = LEAST_SILENCE_MS, .max = INT32_MAX },
		{ "login-gap", "SECONDS", "the least time between logins", flag_number,
		  &given->login_gap_s, "10", .min = 0.1, .max = 3600 },
		{ "commands-as", "OPERATOR", "take ground stations' commands, as this pilot",
		  flag_name, .target = &set->operator_name },
		{ "power-off-command", "PROGRAM", "what a ground station's power-off runs",
		  flag_text, .target = &set->power_programs[UNIT_POWER_OFF] },
		{ "reboot-command", "PROGRAM", "what a ground station's reboot runs", flag_text,
		  .target = &set->power_programs[UNIT_REBOOT] },
		{ 0 },
	};

	daemon_parse(daemon, "uplinkd", "A vehicle's place in the DroneEngage cloud.", flags, argc,
		     argv);
	if (!set->authenticator.port != !*set->authenticator.host ||
	    !set->local_server.port != !*set->local_server.host)
		usage_error("uplinkd", "--auth and --server need a host and a port");
	if (!!*set->authenticator.host + !!*set->local_server.host + given->no_cloud > 1)
		usage_error("uplinkd", "give only one of --auth, --server and --no-cloud");
	if (!!options->trust.ca_file + !!options->trust.pin + options->trust.anyone > 1)
		usage_error("uplinkd",
			    "give only one of --ca-file, --pin and --skip-certificate-check");
}

static void read_files(struct uplink_options *options, const struct given *given, const char *dir)
{
	char *own_state = xasprintf("%s/uplink.%s.json", dir, options->settings.vehicle);
	struct error error;

	if (!de_config_read(&options->config, given->config,
			    given->state || given->config ? given->state : own_state, &error))
		log_fatal("%s", error.text);
	free(own_state);

	const char *state = options->config.state_path;

	/* Units whose state files share a folder must not share a plan. */
	options->plan_path = strcmp(basename(state), DE_STATE_FILE) == 0
				     ? file_beside(state, "de_plan.json")
				     : xasprintf("%s.plan", state);
	if (access(options->plan_path, F_OK) != 0)
		return;
	options->plan =
		json_parse_file(options->plan_path, (size_t)2 * UNIT_MAX_PLAN_BYTES, &error);
	if (!options->plan)
		log_warning("%s; going on without a plan", error.text);
}

static void choose_server(struct unit_settings *set, const json_t *file, const char *path)
{
	bool local = json_get_bool(file, "use_local_comm_server");
	struct endpoint *chosen = local ? &set->local_server : &set->authenticator;

	TEXT_SET(chosen->host, "%s",
		 json_get_text(file, local ? "local_comm_server_ip" : "auth_ip"));
	chosen->port = local ? json_get_integer(file, "local_comm_server_port")
			     : json_get_integer(file, "auth_port") ?: AUTHENTICATOR_PORT;
	if (local && (!*chosen->host || !chosen->port))
		log_fatal("%s: use_local_comm_server needs local_comm_server_ip and "
			  "local_comm_server_port",
			  path);
}

static void choose_account(struct uplink_options *options, const struct given *given)
{
	struct unit_settings *set = &options->settings;
	const json_t *file = options->config.settings;
	struct error error;

	set->account = set->account ?: json_get_text(file, "userName");
	set->access_code = json_get_text(file, "accessCode");
	if (given->code_file) {
		options->access_code = file_read_text(given->code_file, 4096, NULL, &error);
		if (!options->access_code)
			log_fatal("%s", error.text);

		char *code = options->access_code + strspn(options->access_code, " \t\r\n");

		for (char *end = strchr(code, '\0'); end > code && strchr(" \t\r\n", end[-1]);)
			*--end = '\0';
		set->access_code = code;
	}
	if (*set->authenticator.host && (!*set->account || !*set->access_code))
		log_fatal("a login needs userName and accessCode in the file, or --account and "
			  "--access-code-file");
}

static void choose_trust(struct uplink_options *options, const char *path)
{
	const json_t *file = options->config.settings;
	const char *root = json_get_text(file, "root_certificate_path");
	struct tls_trust *trust = &options->trust;
	struct error error;

	if (trust->anyone)
		log_warning(
			"certificates are not checked, as --skip-certificate-check asks: whoever "
			"is on the way can read the access code and speak as a ground station");
	else if (json_is_false(json_object_get(file, "auth_verify_ssl")))
		log_warning(
			"%s asks to skip certificate checks, which only a flag may: checking them. "
			"For a private server, see --ca-file, --pin and --skip-certificate-check",
			path);
	if (path && *root && !trust->ca_file && !trust->pin && !trust->anyone) {
		options->ca_file = file_beside(path, root);
		if (access(options->ca_file, F_OK) == 0)
			trust->ca_file = options->ca_file;
		else
			log_warning(
				"%s: root_certificate_path: there is no %s, so only the system's "
				"authorities are trusted",
				path, options->ca_file);
	}
	trust->system_too = true;
	if (trust->pin && (strncmp(trust->pin, "sha256//", strlen("sha256//")) != 0 ||
			   strlen(trust->pin) != strlen("sha256//") + 44))
		usage_error("uplinkd", "--pin is sha256// and 44 characters of base64");

	struct tls *trial = tls_client_new(trust, &error);

	if (!trial)
		log_fatal("%s", error.text);
	tls_free(trial);
}

static void set_text(char *out, size_t size, const char *what, const char *text)
{
	if (strlen(text) >= size)
		log_fatal("the unit's %s has up to %zu bytes", what, size - 1);
	text_format(out, size, "%s", text);
}

static void describe_unit(struct uplink_options *options, const struct given *given)
{
	const struct de_config *config = &options->config;
	const json_t *file = config->settings;
	struct unit_settings *set = &options->settings;
	struct unit_identity *own = &options->identity;

	set_text(own->party_id, sizeof(own->party_id), "party id",
		 given->party ?: json_get_text(config->state, "party_id"));
	set_text(own->name, sizeof(own->name), "name",
		 given->name ?: de_config_text(config, "unitID", set->vehicle));
	set_text(own->description, sizeof(own->description), "description",
		 given->description ?: de_config_text(config, "unitDescription", ""));
	set->group = set->group ?: de_config_text(config, "groupID", "1");
	set->control_unit = strcasecmp(json_get_text(file, "unit_type"), "control_unit") == 0;
	set->location = json_object_get(file, "location");
	set->base_location = json_object_get(file, "baselocation");
}

static void choose_times(struct unit_settings *set, const json_t *file, const struct given *given)
{
	int64_t ping_ms = set->ping_ms ?: json_get_integer(file, "ping_server_rate_in_ms") ?: DEFAULT_PING_MS;
	int64_t silence_ms =
		set->silence_ms ?: json_get_integer(file, "max_allowed_ping_delay_in_ms");

	set->ping_ms = MAX(ping_ms, UNIT_TICK_MS);
	set->silence_ms = MAX(silence_ms, MAX(LEAST_SILENCE_MS, 2 * set->ping_ms));
	set->login_gap_ms = (int64_t)(given->login_gap_s * 1000);
	set->spread = arc4random_uniform(1000) / 1000.0;
}

static void print_in_force(const struct uplink_options *options)
{
	const struct unit_settings *set = &options->settings;

	printf("# in force for %s:", set->vehicle);
	if (*set->authenticator.host)
		printf(" --auth %s:%u --account %s", set->authenticator.host,
		       set->authenticator.port, set->account);
	else if (*set->local_server.host)
		printf(" --server %s:%u", set->local_server.host, set->local_server.port);
	else
		printf(" --no-cloud");
	if (options->trust.ca_file)
		printf(" --ca-file %s", options->trust.ca_file);
	if (*options->identity.party_id)
		printf(" --de-party %s", options->identity.party_id);
	printf(" --de-group %s --unit-name '%s' --unit-description '%s' --ping-ms %lld "
	       "--silence-ms %lld\n",
	       set->group, options->identity.name, options->identity.description,
	       (long long)set->ping_ms, (long long)set->silence_ms);
}

void uplink_options_read(struct uplink_options *options, struct daemon *daemon, int argc,
			 char **argv)
{
	struct unit_settings *set = &options->settings;
	struct given given = { 0 };

	*options = (struct uplink_options){ 0 };
	parse(options, &given, daemon, argc, argv);
	read_files(options, &given, daemon->dir);
	if (!given.no_cloud && !*set->authenticator.host && !*set->local_server.host)
		choose_server(set, options->config.settings, given.config);
	choose_account(options, &given);
	if (*set->authenticator.host || *set->local_server.host)
		choose_trust(options, given.config);
	describe_unit(options, &given);
	choose_times(set, options->config.settings, &given);
	for (size_t i = 0; i < UNIT_POWER_KINDS; i++)
		if (set->power_programs[i] && access(set->power_programs[i], X_OK) != 0)
			log_fatal("--%s-command %s: %m; give the path of a program, with no "
				  "arguments",
				  unit_power_names[i], set->power_programs[i]);
	if (daemon->check_only)
		print_in_force(options);
}

void uplink_options_free(struct uplink_options *options)
{
	de_config_free(&options->config);
	json_decref(options->plan);
	free(options->plan_path);
	free(options->access_code);
	free(options->ca_file);
}
