#include "mspd/inav/settings_reader.h"

enum { RANGES_STEP = SETTING_COUNT, RANGES_EXTRA_MS = 500 };

/* A setting's reply does not name it. Replies keep their order, so after a timeout another question
 * is asked first, and whatever was late has come before its answer. */
static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct settings_reader *settings_reader = context;

	if (settings_reader->in_doubt) {
		*out = request_of(MSP_FC_VARIANT);
	} else if (settings_reader->step == RANGES_STEP) {
		*out = request_of(MSP_MODE_RANGES);
		out->extra_ms = RANGES_EXTRA_MS;
	} else {
		*out = request_for_setting(setting_names[settings_reader->step]);
	}
	return settings_reader->busy;
}

static void take(void *context, const struct msp_frame *reply, UNUSED int64_t now_ms)
{
	struct settings_reader *settings_reader = context;
	struct configuration *configuration = &settings_reader->configuration;
	struct msp_setting setting;

	if (!reply || settings_reader->in_doubt) {
		settings_reader->in_doubt = !reply;
	} else if (settings_reader->step < RANGES_STEP) {
		configuration->settings[settings_reader->step++] =
			reply->direction == MSP_REPLY && msp_setting_decode(reply, &setting)
				? (int64_t)setting.value
				: SETTING_UNKNOWN;
	} else {
		if (!msp_mode_ranges_decode(reply, &configuration->ranges))
			configuration->ranges.count = 0;
		setup_judge(&settings_reader->aircraft->setup, &settings_reader->aircraft->identity,
			    configuration);
		settings_reader->busy = false;
		settings_reader->completed++;
	}
}

static void rewind_reading(struct settings_reader *settings_reader)
{
	settings_reader->step = 0;
	settings_reader->in_doubt = true;
}

/* Another program may have changed anything meanwhile. */
static void reset(void *context)
{
	struct settings_reader *settings_reader = context;

	settings_reader->busy |= settings_reader->aircraft->setup.known;
	rewind_reading(settings_reader);
}

void settings_reader_start(struct settings_reader *settings_reader)
{
	if (!settings_reader->busy)
		rewind_reading(settings_reader);
	settings_reader->busy = true;
}

void settings_reader_init(struct settings_reader *settings_reader, struct aircraft *aircraft,
			  struct scheduler *scheduler)
{
	*settings_reader = (struct settings_reader){
		.aircraft = aircraft,
		.source = { .rank = SOURCE_WORK,
			    .next = next,
			    .take = take,
			    .reset = reset,
			    .context = settings_reader },
	};
	scheduler_add(scheduler, &settings_reader->source);
}
