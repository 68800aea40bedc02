#include "mspd/inav/survey.h"

enum { RANGES_STEP = SETTING_COUNT, RANGES_EXTRA_MS = 500 };

/* A setting's reply does not name it. Replies keep their order, so after a timeout another question
 * is asked first, and whatever was late has come before its answer. */
static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct survey *survey = context;

	if (survey->in_doubt) {
		*out = request_of(MSP_FC_VARIANT);
	} else if (survey->step == RANGES_STEP) {
		*out = request_of(MSP_MODE_RANGES);
		out->extra_ms = RANGES_EXTRA_MS;
	} else {
		*out = request_for_setting(setting_names[survey->step]);
	}
	return survey->busy;
}

static void take(void *context, const struct msp_frame *reply, UNUSED int64_t now_ms)
{
	struct survey *survey = context;
	struct configuration *configuration = &survey->configuration;
	struct msp_setting setting;

	if (!reply || survey->in_doubt) {
		survey->in_doubt = !reply;
	} else if (survey->step < RANGES_STEP) {
		configuration->settings[survey->step++] =
			reply->direction == MSP_REPLY && msp_setting_decode(reply, &setting)
				? (int64_t)setting.value
				: SETTING_UNKNOWN;
	} else {
		if (!msp_mode_ranges_decode(reply, &configuration->ranges))
			configuration->ranges.count = 0;
		setup_judge(&survey->aircraft->setup, &survey->aircraft->identity, configuration);
		survey->busy = false;
		survey->completed++;
	}
}

static void rewind_survey(struct survey *survey)
{
	survey->step = 0;
	survey->in_doubt = true;
}

/* Another program may have changed anything meanwhile. */
static void reset(void *context)
{
	struct survey *survey = context;

	survey->busy |= survey->aircraft->setup.known;
	rewind_survey(survey);
}

void survey_start(struct survey *survey)
{
	if (!survey->busy)
		rewind_survey(survey);
	survey->busy = true;
}

void survey_init(struct survey *survey, struct aircraft *aircraft, struct scheduler *scheduler)
{
	*survey = (struct survey){
		.aircraft = aircraft,
		.source = { .rank = SOURCE_WORK,
			    .next = next,
			    .take = take,
			    .reset = reset,
			    .context = survey },
	};
	scheduler_add(scheduler, &survey->source);
}
