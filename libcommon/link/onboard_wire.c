/* A mode's heartbeat and its answer, as muster-mode(7) gives them. */
#include "libcommon/link/link.h"

static struct onboard_beat beat_of(const char *process, const json_t *request)
{
	const json_t *target = json_object_get(request, "target");
	const char *word = json_get_text(request, "state");
	int state = *word ? text_index(onboard_state_names, word) : ONBOARD_WORKING;

	return (struct onboard_beat){
		.process = process,
		.name = json_get_text(request, "name"),
		.version = json_get_text(request, "version"),
		.task = json_get_integer(request, "task"),
		.offer = json_get_integer(target, "offer"),
		.target = { { json_get_number(target, "lat"), json_get_number(target, "lon") },
			    json_get_number(target, "height"),
			    json_get_number(target, "speed"),
			    geo_wrap_heading(json_get_number(target, "heading")) },
		.progress = json_get_number(request, "progress"),
		.state = state < 0 ? ONBOARD_FAILED : (enum onboard_state)state,
		.text = state < 0 ? "its state is not working, finished or failed"
				  : json_get_text(request, "text"),
	};
}

static json_t *selection_to_json(const struct link *link, int64_t now_ms)
{
	const struct onboard_run *run = &link->onboard.run;
	const struct task *task = &link->status.task;
	bool leads =
		link->by_targets && task->phase == PHASE_RUNNING && link->change == LINK_STEADY;

	return json_pack(
		"{sI ss so? sb sI sI so ss sb sf so}", "task", (json_int_t)task->id, "job",
		task->job, "args", json_loads(run->args, 0, NULL), "leads", leads, "reached",
		(json_int_t)onboard_reached(link), "refused", (json_int_t)run->refused, "refusal",
		json_foreign_text(run->refused > run->accepted ? run->refusal.text : ""), "kind",
		vehicle_kind_names[link->status.kind], "hovers", link->status.hovers, "reach",
		link->handling.reach, "telemetry", telemetry_to_json(&link->telemetry, now_ms));
}

json_t *onboard_answer(struct link *link, const char *process, const json_t *request,
		       int64_t now_ms)
{
	struct onboard_beat beat = beat_of(process, request);
	struct error reason;

	if (!onboard_hear(link, &beat, now_ms, &reason))
		return json_pack("{sb so}", "ok", false, "message", json_foreign_text(reason.text));
	return json_pack("{sb so?}", "ok", true, "selected",
			 onboard_is_selected(link, beat.name) ? selection_to_json(link, now_ms)
							      : NULL);
}
