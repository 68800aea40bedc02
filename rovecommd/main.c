/* rovecommd's main(): reads the flags and the manifest, and runs the event loop. */
#include "libcommon/flightlog/keeper.h"
#include "rovecommd/manifest/options.h"
#include "rovecommd/service/rovecommd.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_UNLOCKED = 32 };

struct names {
	const char *list[MAX_UNLOCKED];
	size_t count;
};

static bool flag_unlock(const struct flag *flag, const char *text, struct error *error)
{
	struct names *names = flag->target;

	if (names->count == MAX_UNLOCKED)
		return FAIL(error, "given more than %d times", MAX_UNLOCKED);
	names->list[names->count++] = text;
	return true;
}

static bool *find_unlocked(const struct manifest *manifest, const struct names *names)
{
	bool *unlocked = xcalloc(manifest->entry_count + 1, sizeof(*unlocked));
	struct error error;

	for (size_t i = 0; i < names->count; i++) {
		const struct entry *entry = manifest_find(manifest, names->list[i], &error);

		if (!entry)
			log_fatal("--unlock: %s", error.text);
		unlocked[entry->index] = true;
	}
	return unlocked;
}

/* If the boards are on loopback, as a simulator's are, it listens only on loopback. */
static struct in_addr default_address(const struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->board_count; i++)
		if (!ipv4_is_loopback(manifest->boards[i].address))
			return (struct in_addr){ htonl(INADDR_ANY) };
	return (struct in_addr){ htonl(INADDR_LOOPBACK) };
}

int main(int argc, char **argv)
{
	static const char *const kills[] = { "motors", "estop", NULL };
	static struct manifest_options manifest_options;
	struct rovecommd_options options = { .address = { INADDR_NONE },
					     .home = { NAN, NAN },
					     .top_speed = NAN,
					     .effort = AUTONOMY_DEFAULT_EFFORT };
	struct names unlock = { 0 };
	int64_t port = 0;
	int kill;
	const struct flag flags[] = {
		{ "name", "NAME", "the rover's name in the fleet", flag_name, &options.name,
		  .required = true },
		MANIFEST_FLAGS(&manifest_options),
		{ "bind", "ADDR", "this node's own address", flag_ipv4, &options.address,
		  .required = false },
		{ "port", "PORT", "its own port, if the manifest's are taken", flag_integer, &port,
		  .min = 1, .max = UINT16_MAX },
		{ "home", "LAT,LON", "where it returns to (else its first fix)", flag_place,
		  &options.home, .required = false },
		{ "top-speed", "M/S", "its speed at full power, so that it can be given a speed",
		  flag_number, &options.top_speed, .min = 0.1, .max = 50 },
		{ "effort", "SHARE",
		  "with --top-speed: its power when no speed is given (else 0.5)", flag_number,
		  &options.effort, .min = 0.05, .max = 1 },
		FLIGHTS_BUDGET_FLAG(&options.log_budget_mib),
		{ "kill", "WHAT", "what a kill switches off", flag_choice, &kill,
		  .fallback = "motors", .choices = kills },
		{ "unlock", "PACKET", "let operators send this dangerous command", flag_unlock,
		  &unlock, .repeatable = true },
		{ 0 },
	};
	struct daemon daemon;

	daemon_parse(&daemon, "rovecommd", "Links one RoveComm rover to the fleet.", flags, argc,
		     argv);

	struct manifest *manifest = manifest_open(&manifest_options);
	bool *unlocked = find_unlocked(manifest, &unlock);

	options.manifest = manifest;
	options.unlocked = unlocked;
	options.kills_by_estop = kill;
	options.port = (uint16_t)port;
	if (options.address.s_addr == INADDR_NONE)
		options.address = default_address(manifest);
	daemon_start(&daemon);

	struct rovecommd *rovecommd = rovecommd_open(&daemon, &options);

	daemon_ready("%s, with %zu boards and %zu packets, on %s:%u", options.name,
		     manifest->board_count, manifest->entry_count, inet_ntoa(options.address),
		     options.port ?: manifest->udp_port);
	daemon_run(&daemon);

	rovecommd_close(rovecommd);
	free(unlocked);
	manifest_free(manifest);
	daemon_finish(&daemon);
	return 0;
}
