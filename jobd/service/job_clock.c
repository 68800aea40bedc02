/* A job's length is measured on the steady clock. When the date is set while a job runs, as on a
 * machine without a battery clock, its `started` moves with it, so `ended` less `started` is true.
 */
#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"

#include <stdlib.h>

/* A smaller change is the clock being kept in step. */
enum { STEP_MS = 2000 };

/* "" if it is unknown. */
static const char *boot_id(void)
{
	static char id[64];

	if (!*id) {
		char *text = file_read_text("/proc/sys/kernel/random/boot_id", sizeof(id), NULL,
					    &(struct error){ 0 });

		TEXT_SET(id, "%s", text_trim(text) ?: "");
		free(text);
	}
	return id;
}

void job_clock_start(struct vehicle *vehicle)
{
	vehicle->job_began_ms = clock_now_ms();
	vehicle->job_began_wall_ms = clock_wall_ms();
}

bool job_clock_follow_date(struct vehicle *vehicle)
{
	int64_t began_wall_ms = clock_wall_ms() - (clock_now_ms() - vehicle->job_began_ms);

	if (!vehicle->job || llabs(began_wall_ms - vehicle->job_began_wall_ms) < STEP_MS)
		return false;
	vehicle->job_began_wall_ms = began_wall_ms;
	json_object_set_new(vehicle->job, "started", json_time(began_wall_ms));
	return true;
}

void job_clock_write(const struct vehicle *vehicle, struct json_writer *out)
{
	json_begin_object(out, "job_clock");
	json_write_text(out, "boot", boot_id());
	json_write_integer(out, "began_ms", vehicle->job_began_ms);
	json_write_integer(out, "age_ms", clock_now_ms() - vehicle->job_began_ms);
	json_end_object(out);
}

/* After a reboot only the date tells how long the machine was off, if it can be believed. */
void job_clock_load(struct vehicle *vehicle, const json_t *state)
{
	const json_t *stored = json_object_get(state, "job_clock");

	clock_parse(json_get_text(vehicle->job, "started"), &vehicle->job_began_wall_ms);
	if (*boot_id() && json_has_text(stored, "boot", boot_id()))
		vehicle->job_began_ms = json_get_integer(stored, "began_ms");
	else
		vehicle->job_began_ms =
			clock_now_ms() - clock_age_ms(vehicle->job_began_wall_ms,
						      json_get_integer(stored, "age_ms"));
}
