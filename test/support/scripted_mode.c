#include "test/support/scripted_mode.h"

#include <math.h>

struct scripted_mode scripted_mode_of(const struct geo_point *points, int count)
{
	return (struct scripted_mode){
		.beat = { .process = "first",
			  .name = "TOUR",
			  .version = "1.2",
			  .target = { { NAN, NAN }, NAN, NAN, NAN },
			  .text = "" },
		.points = points,
		.count = count,
	};
}

bool scripted_mode_step(struct scripted_mode *mode, struct link *link, int64_t now_ms)
{
	struct onboard_beat *beat = &mode->beat;

	if (mode->dead || now_ms < mode->due_ms)
		return false;
	mode->due_ms = now_ms + 100;
	if (onboard_is_selected(link, beat->name) && onboard_reached(link) == beat->offer) {
		beat->task = link->status.task.id;
		if (beat->offer < mode->count) {
			beat->progress = (double)beat->offer / mode->count;
			beat->target.point = mode->points[beat->offer++];
		} else if (beat->state == ONBOARD_WORKING) {
			beat->state = ONBOARD_FINISHED;
		}
	}
	if (onboard_hear(link, beat, now_ms, &mode->refusal))
		*mode->refusal.text = '\0';
	return true;
}

struct command scripted_mode_command(void)
{
	struct command command = command_of(COMMAND_PATROL);

	command.task = 1;
	command.height = 15;
	TEXT_SET(command.job, "job");
	TEXT_SET(command.mode, "TOUR");
	return command;
}
