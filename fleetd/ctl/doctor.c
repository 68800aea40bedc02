/* fleetctl doctor. All but the remedies is printed as comments, so the whole can be pasted. */
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"

#include <stdlib.h>

static size_t print_finding(const json_t *finding)
{
	const json_t *lines = json_object_get(finding, "lines");
	const char *problem = json_get_text(finding, "problem");

	if (json_get_bool(finding, "blocks"))
		screen_line(STYLE_AMBER, "# For %s: %s", json_get_text(finding, "level"), problem);
	else
		screen_line(STYLE_DIM, "# Advice: %s", problem);
	for (size_t i = 0; i < json_array_size(lines); i++)
		if (json_is_string(json_array_get(lines, i)))
			screen_line(STYLE_PLAIN, "%s", json_string_value(json_array_get(lines, i)));
	return json_array_size(lines);
}

static void print_report(const json_t *report)
{
	const json_t *findings = json_object_get(report, "findings");
	bool is_inav = !json_has_text(report, "daemon", "mavlinkd");
	size_t lines = 0;

	screen_line(STYLE_BOLD, "# %s is set up for %s; its %s runs at %s",
		    json_get_text(report, "model"), json_get_text(report, "ready_for"),
		    is_inav ? "mspd" : "mavlinkd", json_get_text(report, "authority"));
	for (size_t i = 0; i < json_array_size(findings); i++)
		lines += print_finding(json_array_get(findings, i));
	if (lines && is_inav)
		screen_line(STYLE_PLAIN, "save");
	else if (!json_array_size(findings))
		screen_line(STYLE_GREEN, "# It needs nothing more");
}

static bool is_ready(const json_t *report)
{
	static const char *const levels[] = { "observe", "guided", "modes", "arm", NULL };

	return text_index(levels, json_get_text(report, "ready_for")) >=
	       text_index(levels, json_get_text(report, "authority"));
}

int ctl_doctor(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);

	json_t *report = ctl_get(ctl, "/drones/%s/doctor", ctl_vehicle(ctl, ctl->operands[0]));
	bool ready = is_ready(report);

	ctl_show(ctl, report, print_report);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
