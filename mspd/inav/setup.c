#include "mspd/inav/setup.h"

#include <assert.h>

const char *const authority_names[] = { "observe", "guided", "modes", NULL };

const char *const setting_names[SETTING_COUNT] = {
	[SETTING_RECEIVER] = "receiver_type",
	[SETTING_OVERRIDE_MASK] = "msp_override_channels",
	[SETTING_MISSION_RESTART] = "nav_wp_mission_restart",
	[SETTING_RANGE_LOGIC] = "mode_range_logic_operator",
	[SETTING_RTH_LANDING] = "nav_rth_allow_landing",
	[SETTING_DISARM_ON_LANDING] = "nav_disarm_on_landing",
	[SETTING_FAILSAFE_PROCEDURE] = "failsafe_procedure",
	[SETTING_FAILSAFE_DELAY] = "failsafe_delay",
	[SETTING_LOITER_RADIUS] = "nav_fw_loiter_radius",
};

enum {
	CHANNELS = 16,
	STEPS = 48, /* of a mode range, from 900 to 2100 us */
	LOGIC_AND = 1,
	NO_CHANNEL = -1,
};
#define BOX(name) (UINT64_C(1) << MSP_BOX_##name)
#define GUIDED_BOXES (BOX(NAV_POSHOLD) | BOX(GCS_NAV))
#define NAV_BOXES (GUIDED_BOXES | BOX(NAV_WP) | BOX(NAV_RTH))
#define HARMLESS_BOXES (NAV_BOXES | BOX(ANGLE) | BOX(NAV_ALTHOLD))

/* The configuration as it would be with the lines so far. */
struct review {
	struct setup *setup;
	const struct identity *identity;
	struct msp_mode_ranges ranges;
	const int64_t *settings;
	struct finding *finding;
};

/* Mode ranges */

static bool is_used(const struct msp_mode_range *range)
{
	return range->start < range->end;
}

/* Any step if it is negative. Boxes beyond the mask all count as its last. */
static uint64_t boxes_at(const struct msp_mode_ranges *ranges, int channel, int step)
{
	uint64_t boxes = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		const struct msp_mode_range *range = &ranges->slots[i];

		if (is_used(range) && range->aux + MSP_STICKS == channel &&
		    (step < 0 || (step >= range->start && step < range->end)))
			boxes |= UINT64_C(1) << (range->box < 64 ? range->box : 63);
	}
	return boxes;
}

/* The middle of the first stretch that selects `wanted` and none of `unwanted`, or 0. */
static uint16_t pulse_for(const struct msp_mode_ranges *ranges, int channel, uint64_t wanted,
			  uint64_t unwanted)
{
	int first = -1;

	for (int step = 0; step <= STEPS; step++) {
		bool fits = step < STEPS &&
			    (boxes_at(ranges, channel, step) & (wanted | unwanted)) == wanted;

		if (fits && first < 0)
			first = step;
		if (!fits && first >= 0)
			return (msp_step_us(first) + msp_step_us(step)) / 2;
	}
	return 0;
}

static bool find_pulses(const struct msp_mode_ranges *ranges, int channel, uint16_t *us)
{
	us[GROUND_HOLD] = pulse_for(ranges, channel, GUIDED_BOXES, BOX(NAV_WP) | BOX(NAV_RTH));
	us[GROUND_MISSION] = pulse_for(ranges, channel, BOX(NAV_WP), BOX(NAV_RTH));
	us[GROUND_RETURN] = pulse_for(ranges, channel, BOX(NAV_RTH), BOX(NAV_WP));
	return us[GROUND_HOLD] && us[GROUND_MISSION] && us[GROUND_RETURN];
}

static const struct msp_mode_range *range_of(const struct msp_mode_ranges *ranges, enum msp_box box)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (is_used(&ranges->slots[i]) && ranges->slots[i].box == box)
			return &ranges->slots[i];
	return NULL;
}

static int free_channel(const struct review *review)
{
	for (int channel = MSP_STICKS; channel < CHANNELS; channel++)
		if (!boxes_at(&review->ranges, channel, -1) &&
		    review->settings[SETTING_OVERRIDE_MASK] != 1 << channel)
			return channel;
	return NO_CHANNEL;
}

bool setup_selects(const struct setup *setup, const struct msp_channels *channels, enum msp_box box)
{
	const struct msp_mode_ranges *ranges = &setup->configuration.ranges;

	for (size_t i = 0; i < ranges->count; i++) {
		const struct msp_mode_range *range = &ranges->slots[i];
		size_t channel = range->aux + MSP_STICKS;

		if (range->box == box && channel < channels->count &&
		    msp_mode_range_covers(range, channels->us[channel]))
			return true;
	}
	return false;
}

/* Findings */

static void find(struct review *review, enum authority level, bool blocks, const char *problem)
{
	struct setup *setup = review->setup;

	assert(setup->finding_count < SETUP_MAX_FINDINGS);
	review->finding = &setup->findings[setup->finding_count++];
	*review->finding = (struct finding){ .level = level, .blocks = blocks };
	TEXT_SET(review->finding->problem, "%s", problem);
}

static void suggest_setting(struct review *review, enum setting setting, const char *value)
{
	struct finding *finding = review->finding;
	size_t line = finding->line_count++;

	TEXT_SET(finding->lines[line], "set %s = %s", setting_names[setting], value);
}

static void suggest_range(struct review *review, enum msp_box box, int channel, int start_us,
			  int end_us)
{
	struct finding *finding = review->finding;
	int step_us = msp_step_us(1) - msp_step_us(0);

	for (size_t i = 0; i < review->ranges.count && channel != NO_CHANNEL; i++) {
		struct msp_mode_range *range = &review->ranges.slots[i];
		size_t line = finding->line_count;

		if (is_used(range))
			continue;
		*range = (struct msp_mode_range){ box, channel - MSP_STICKS,
						  (start_us - msp_step_us(0)) / step_us,
						  (end_us - msp_step_us(0)) / step_us };
		TEXT_SET(finding->lines[line], "aux %zu %d %d %d %d", i, box, range->aux, start_us,
			 end_us);
		finding->line_count++;
		return;
	}
}

static bool has_box(const struct review *review, enum msp_box box)
{
	return msp_box_index(&review->identity->boxes, box) >= 0;
}

static void review_guided(struct review *review)
{
	const struct msp_mode_range *hold = range_of(&review->ranges, MSP_BOX_NAV_POSHOLD);

	if (!has_box(review, MSP_BOX_NAV_POSHOLD) || !has_box(review, MSP_BOX_GCS_NAV)) {
		find(review, AUTHORITY_GUIDED, true,
		     "iNAV offers no NAV POSHOLD or GCS NAV: it needs a GPS and its other sensors");
		return;
	}
	if (!hold) {
		find(review, AUTHORITY_GUIDED, true, "no switch selects NAV POSHOLD");
		suggest_range(review, MSP_BOX_NAV_POSHOLD, free_channel(review), 1700, 2100);
		hold = range_of(&review->ranges, MSP_BOX_NAV_POSHOLD);
	}
	if (range_of(&review->ranges, MSP_BOX_GCS_NAV))
		return;
	find(review, AUTHORITY_GUIDED, true, "no switch selects GCS NAV");
	if (hold)
		suggest_range(review, MSP_BOX_GCS_NAV, hold->aux + MSP_STICKS,
			      msp_step_us(hold->start), msp_step_us(hold->end));
}

static void review_consent(struct review *review)
{
	const struct msp_mode_range *consent = range_of(&review->ranges, MSP_BOX_MSP_RC_OVERRIDE);

	if (!consent) {
		find(review, AUTHORITY_MODES, true,
		     "no switch selects MSP RC OVERRIDE, which is the pilot's consent");
		suggest_range(review, MSP_BOX_MSP_RC_OVERRIDE, free_channel(review), 1700, 2100);
	} else if (!pulse_for(&review->ranges, consent->aux + MSP_STICKS, BOX(ARM),
			      BOX(MSP_RC_OVERRIDE)) &&
		   (boxes_at(&review->ranges, consent->aux + MSP_STICKS, -1) & BOX(ARM))) {
		find(review, AUTHORITY_MODES, true,
		     "arming also selects MSP RC OVERRIDE: the consent needs a switch of its own");
	}
}

/* NULL if it is one channel that the ground may have. */
static const char *fault_of_mask(const struct review *review, int *channel)
{
	int64_t mask = review->settings[SETTING_OVERRIDE_MASK];
	uint64_t boxes = 0;

	if (mask <= 0)
		return "msp_override_channels gives the ground no channel";
	for (int i = 0; i < CHANNELS; i++) {
		if (mask >> i & 1) {
			boxes |= boxes_at(&review->ranges, i, -1);
			*channel = i;
		}
	}
	if (mask & ((1 << MSP_STICKS) - 1))
		return "msp_override_channels covers a stick";
	if (boxes & BOX(ARM))
		return "msp_override_channels covers the arm channel";
	if (mask != 1 << *channel)
		return "msp_override_channels covers more than one channel";
	if (boxes & ~HARMLESS_BOXES)
		return "msp_override_channels covers a channel that also switches other things";
	return NULL;
}

static void suggest_channel(struct review *review, int channel)
{
	char mask[8];

	if (channel == NO_CHANNEL)
		return;
	suggest_range(review, MSP_BOX_NAV_POSHOLD, channel, 1125, 1375);
	suggest_range(review, MSP_BOX_GCS_NAV, channel, 1125, 1375);
	suggest_range(review, MSP_BOX_NAV_WP, channel, 1375, 1625);
	suggest_range(review, MSP_BOX_NAV_RTH, channel, 1625, 1875);
	TEXT_SET(mask, "%d", 1 << channel);
	suggest_setting(review, SETTING_OVERRIDE_MASK, mask);
}

static void review_channel(struct review *review)
{
	struct setup *setup = review->setup;
	const char *fault = fault_of_mask(review, &setup->channel);
	bool is_blank = !fault && !boxes_at(&review->ranges, setup->channel, -1);

	if (!fault && find_pulses(&review->ranges, setup->channel, setup->pulses_us))
		return;
	find(review, AUTHORITY_MODES, true,
	     fault ? fault
		   : "the ground's channel lacks NAV POSHOLD with GCS NAV, NAV WP or NAV RTH");
	suggest_channel(review, is_blank ? setup->channel : free_channel(review));
}

static void review_modes(struct review *review)
{
	const int64_t *settings = review->settings;

	if (settings[SETTING_RECEIVER] != MSP_RECEIVER_SERIAL)
		find(review, AUTHORITY_MODES, true,
		     settings[SETTING_RECEIVER] == MSP_RECEIVER_MSP
			     ? "its receiver_type is MSP, so frames from the ground would "
			       "fight the pilot's sticks"
			     : "its receiver_type is not known to be SERIAL");
	if (!has_box(review, MSP_BOX_MSP_RC_OVERRIDE) || review->identity->version.major < 8) {
		find(review, AUTHORITY_MODES, true,
		     "it takes iNAV 8 or later, built with MSP RC OVERRIDE");
		return;
	}
	review_consent(review);
	review_channel(review);
	if (settings[SETTING_MISSION_RESTART] != MSP_RESTART_START) {
		find(review, AUTHORITY_MODES, true,
		     "nav_wp_mission_restart is not START, so a new mission could begin midway");
		suggest_setting(review, SETTING_MISSION_RESTART, "START");
	}
	if (settings[SETTING_RANGE_LOGIC] == LOGIC_AND) {
		find(review, AUTHORITY_MODES, true,
		     "mode_range_logic_operator is AND, so no one channel selects a mode");
		suggest_setting(review, SETTING_RANGE_LOGIC, "OR");
	}
}

bool setup_lands_on_return(const struct setup *setup)
{
	return setup->configuration.settings[SETTING_RTH_LANDING] == MSP_RTH_LAND_ALWAYS;
}

static void advise(struct review *review)
{
	const int64_t *settings = review->settings;

	if (settings[SETTING_FAILSAFE_PROCEDURE] != MSP_FAILSAFE_RTH) {
		find(review, AUTHORITY_OBSERVE, false,
		     "it will not come home when the pilot's radio is lost");
		suggest_setting(review, SETTING_FAILSAFE_PROCEDURE, "RTH");
	}
	if (settings[SETTING_DISARM_ON_LANDING] == 0) {
		find(review, AUTHORITY_OBSERVE, false,
		     "it stays armed after landing, so a job ends only when the pilot disarms");
		suggest_setting(review, SETTING_DISARM_ON_LANDING, "ON");
	}
	if (!setup_lands_on_return(review->setup) &&
	    review->identity->platform != MSP_PLATFORM_AIRPLANE) {
		find(review, AUTHORITY_MODES, false, "a return ends above home, without landing");
		suggest_setting(review, SETTING_RTH_LANDING, "ALWAYS");
	}
}

void setup_judge(struct setup *out, const struct identity *identity,
		 const struct configuration *configuration)
{
	struct review review = { .setup = out,
				 .identity = identity,
				 .ranges = configuration->ranges,
				 .settings = configuration->settings };

	*out = (struct setup){ .known = true, .configuration = *configuration };
	review_guided(&review);
	review_modes(&review);
	advise(&review);
}

const char *setup_obstacle(const struct setup *setup, enum authority level)
{
	if (!setup->known)
		return "its settings are still being read";
	for (size_t i = 0; i < setup->finding_count; i++)
		if (setup->findings[i].blocks && setup->findings[i].level <= level)
			return setup->findings[i].problem;
	return NULL;
}

json_t *setup_to_json(const struct setup *setup, const struct vehicle_status *status)
{
	json_t *findings = json_array();
	enum authority ready = AUTHORITY_MODES;

	while (ready > AUTHORITY_OBSERVE && setup_obstacle(setup, ready))
		ready--;
	for (size_t i = 0; i < setup->finding_count; i++) {
		const struct finding *finding = &setup->findings[i];
		json_t *lines = json_array();

		for (size_t line = 0; line < finding->line_count; line++)
			json_array_append_new(lines, json_string(finding->lines[line]));
		json_array_append_new(findings, json_pack("{ss sb ss so}", "level",
							  authority_names[finding->level], "blocks",
							  finding->blocks, "problem",
							  finding->problem, "lines", lines));
	}
	return json_pack("{ss ss ss so}", "model", status->model, "authority", status->authority,
			 "ready_for", authority_names[ready], "findings", findings);
}
