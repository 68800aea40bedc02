#include "mspd/inav/override.h"

#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	/* iNAV takes the stream up after 0.7 s without a gap of 200 ms, which must survive a lost
	 * frame. It then keeps it through far longer gaps. */
	EAGER_PERIOD_MS = 66,
	EAGER_MS = 3000,
	PERIOD_MS = 100,
	NEUTRAL_FRAMES = 6,

	CHANGE_GAP_MS = 1000,
	HOLD_GAP_MS = 2000, /* five entries into NAV POSHOLD in 4 s start an emergency landing */

	READ_PERIOD_MS = 400,
	READ_SHARE = 6, /* on a slow radio, reading the channels takes one request in this many */
	LAPSE_MARGIN_MS = 700, /* on top of failsafe_delay, until a silent override has lapsed */
	CENTRE_US = 1500,
	DEFLECTED_US = 100,
	DEFLECTIONS = 2,
	RC_ROLL = 0, /* in MSP_RC */
	RC_PITCH = 1,
	RC_THROTTLE = 3,
};

static const struct setup *setup_of(const struct override *override)
{
	return &override->aircraft->setup;
}

void override_select(struct override *override, enum ground_mode mode)
{
	override->streams = true;
	override->wanted = mode;
}

/* iNAV keeps the last frame for a while, and consent given again would bring it back. */
void override_release(struct override *override)
{
	if (override->streams)
		override->neutral_frames = NEUTRAL_FRAMES;
	override->streams = false;
	override->wanted = GROUND_NEUTRAL;
}

bool override_is_commanding(const struct override *override)
{
	return override->wanted != GROUND_NEUTRAL;
}

bool override_has_sent(const struct override *override, enum ground_mode mode, int64_t report_ms)
{
	return override->wanted == mode && override->sent == mode &&
	       report_ms > override->changed_ms;
}

/* The stream */

static enum ground_mode mode_to_send(const struct override *override, int64_t now_ms)
{
	enum ground_mode wanted = override->wanted;
	bool too_soon = (override->sent != GROUND_NEUTRAL &&
			 now_ms - override->changed_ms < CHANGE_GAP_MS) ||
			(wanted == GROUND_HOLD && now_ms - override->hold_ms < HOLD_GAP_MS);

	return too_soon && (wanted == GROUND_HOLD || wanted == GROUND_MISSION) ? override->sent
									       : wanted;
}

static bool next_frame(void *context, int64_t now_ms, struct request *out, int64_t *due_ms)
{
	const struct override *override = context;
	const struct setup *setup = setup_of(override);
	enum ground_mode mode = mode_to_send(override, now_ms);
	int64_t period_ms = now_ms - override->changed_ms < EAGER_MS ? EAGER_PERIOD_MS : PERIOD_MS;

	if ((!override->streams && !override->neutral_frames) || !override->knows_pilot_value ||
	    override->muted || setup_obstacle(setup, AUTHORITY_MODES))
		return false;
	if (mode == override->sent && now_ms < override->frame_ms + period_ms) {
		*due_ms = override->frame_ms + period_ms;
		return false;
	}

	/* The sticks are not overridden, but a frame counts only if they are valid pulses. */
	struct msp_channels frame = override->channels;
	struct writer writer = writer_of(out->payload, sizeof(out->payload));

	for (int i = 0; i < MSP_STICKS; i++)
		frame.us[i] = CENTRE_US;
	if (mode != GROUND_NEUTRAL)
		frame.us[setup->channel] = setup->pulses_us[mode];
	frame.count = setup->channel + 1;
	msp_channels_encode(&frame, &writer);
	out->function = MSP_SET_RAW_RC;
	out->length = writer.length;
	return true;
}

static void frame_sent(void *context, UNUSED const struct request *request, int64_t now_ms)
{
	struct override *override = context;
	enum ground_mode mode = mode_to_send(override, now_ms);

	if (mode != override->sent)
		override->changed_ms = now_ms;
	if (mode != override->sent && mode == GROUND_HOLD)
		override->hold_ms = now_ms;
	override->sent = mode;
	override->frame_ms = now_ms;
	if (override->neutral_frames)
		override->neutral_frames--;
}

/* The pilot's channels */

static bool next_read(void *context, int64_t now_ms, struct request *out, int64_t *due_ms)
{
	const struct override *override = context;
	int64_t period_ms = MAX(READ_PERIOD_MS, READ_SHARE * override->trip_ms);

	*due_ms = override->reads ? override->asked_ms + period_ms : NEVER;
	*out = request_of(MSP_RC);
	return now_ms >= *due_ms;
}

static void read_sent(void *context, UNUSED const struct request *request, int64_t now_ms)
{
	struct override *override = context;

	override->asked_ms = now_ms;
}

static void read_done(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct override *override = context;

	override->trip_ms = reply ? now_ms - override->asked_ms : 0;
}

/* MSP_RC shows the channels after the override, an earlier mspd's too. */
static bool shows_pilot_value(const struct override *override, int64_t now_ms)
{
	int64_t delay = setup_of(override)->configuration.settings[SETTING_FAILSAFE_DELAY];

	return now_ms - override->frame_ms > LAPSE_MARGIN_MS + 100 * (delay < 0 ? 200 : delay);
}

static bool is_deflected(const struct msp_channels *channels)
{
	return abs(channels->us[RC_ROLL] - CENTRE_US) > DEFLECTED_US ||
	       abs(channels->us[RC_PITCH] - CENTRE_US) > DEFLECTED_US;
}

bool override_sees_sticks(const struct override *override, int64_t now_ms)
{
	return override->deflections == DEFLECTIONS &&
	       reported_within(override->asked_ms, now_ms, AGE_FRESH_MS);
}

static void on_any_reply(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct override *override = context;
	const struct setup *setup = setup_of(override);
	struct msp_channels channels;

	if (!override->frame_ms)
		override->frame_ms = now_ms;
	if (reply->function != MSP_RC || override->aircraft->filter.held_back ||
	    !msp_channels_decode(reply, &channels) || channels.count < MSP_STICKS)
		return;
	override->deflections =
		is_deflected(&channels) ? MIN(override->deflections + 1, DEFLECTIONS) : 0;
	if (setup_obstacle(setup, AUTHORITY_MODES) || channels.count <= (size_t)setup->channel)
		return;

	/* While our stream is neutral it only repeats the pilot's value, so the reading can be
	 * believed. */
	bool stale = now_ms - override->channels_ms > AGE_STALE_MS && !override->streams;

	if (shows_pilot_value(override, now_ms) ||
	    (override->sent == GROUND_NEUTRAL && !override->neutral_frames && override->streams &&
	     override->knows_pilot_value))
		override->knows_pilot_value = true;
	else if (stale)
		override->knows_pilot_value = false;
	else
		channels.us[setup->channel] = override->channels.us[setup->channel];
	override->channels = channels;
	override->channels_ms = now_ms;
}

bool override_fallback(const struct override *override, enum ground_mode *out)
{
	const struct setup *setup = setup_of(override);
	const struct msp_channels *channels = &override->channels;

	if (setup_selects(setup, channels, MSP_BOX_NAV_RTH))
		*out = GROUND_RETURN;
	else if (setup_selects(setup, channels, MSP_BOX_MANUAL))
		*out = GROUND_NEUTRAL;
	else if (setup_selects(setup, channels, MSP_BOX_NAV_WP))
		*out = GROUND_MISSION;
	else
		*out = setup_selects(setup, channels, MSP_BOX_NAV_POSHOLD) ? GROUND_HOLD
									   : GROUND_NEUTRAL;
	return override->knows_pilot_value &&
	       override->aircraft->status_ms - override->channels_ms < AGE_STALE_MS;
}

int override_throttle_us(const struct override *override)
{
	return override->channels.us[RC_THROTTLE];
}

void override_init(struct override *override, struct aircraft *aircraft,
		   struct scheduler *scheduler)
{
	*override = (struct override){
		.aircraft = aircraft,
		.stream = { .rank = SOURCE_STREAM,
			    .next = next_frame,
			    .sent = frame_sent,
			    .context = override },
		.reader = { .rank = SOURCE_WORK,
			    .next = next_read,
			    .sent = read_sent,
			    .take = read_done,
			    .on_any_reply = on_any_reply,
			    .context = override },
		.wanted = GROUND_NEUTRAL,
		.sent = GROUND_NEUTRAL,
	};
	scheduler_add(scheduler, &override->stream);
	scheduler_add(scheduler, &override->reader);
}
