#include "test/system/broker/mav_rig.h"

#include <fcntl.h>
#include <stdlib.h>

struct mav_rig mav_rig;

void mav_rig_start(const char *const *flags)
{
	const char *argv[24] = { "mavlinkd", "--udp", "127.0.0.1:0", "--vehicle", "1=quad" };

	for (size_t i = 0; flags && flags[i]; i++)
		argv[5 + i] = flags[i];
	mav_rig.stack = stack_start(NULL);
	mav_rig.mavlinkd = process_start(mav_rig.stack.dir, argv);
}

void mav_rig_stop(void)
{
	process_stop_all();
	while (mav_rig.peer_count)
		mav_peer_close(mav_rig.peers[--mav_rig.peer_count]);
}

struct mav_peer *mav_rig_add(struct mav_peer *peer)
{
	ck_assert_uint_lt(mav_rig.peer_count, ARRAY_LEN(mav_rig.peers));
	return mav_rig.peers[mav_rig.peer_count++] = peer;
}

struct mav_peer *mav_rig_add_vehicle(uint8_t sysid)
{
	return mav_rig_add(mav_peer_vehicle(mav_rig.mavlinkd->address, sysid));
}

const char *mav_rig_plug_serial(int *far_end)
{
	*far_end = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (*far_end < 0 || unlockpt(*far_end) != 0)
		test_skip("cannot make a pseudo-terminal: %m");
	return test_text("%s", ptsname(*far_end));
}

void mav_rig_step(void)
{
	for (size_t i = 0; i < mav_rig.peer_count; i++)
		mav_peer_step(mav_rig.peers[i]);
	usleep(20000);
}

const char *mav_rig_get(const char *path)
{
	return api_call(&mav_rig.stack.admin, "GET", path, NULL).text;
}

bool mav_rig_shows(const char *path, const char *part)
{
	return strstr(mav_rig_get(path), test_requote(part)) != NULL;
}

bool mav_rig_is_online(const char *name)
{
	return json_get_bool(
		api_call(&mav_rig.stack.admin, "GET", test_text("/drones/%s", name), NULL).json,
		"online");
}

int64_t mav_rig_count(const char *name, const char *count)
{
	const json_t *link =
		api_call(&mav_rig.stack.admin, "GET", test_text("/drones/%s/link", name), NULL)
			.json;

	return json_get_integer(json_object_get(link, "counts"), count);
}
