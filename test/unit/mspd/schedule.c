#include "test/unit/mspd/schedule.h"

#include "mspd/inav/inav.h"
#include "test/support/test.h"

#include <stdlib.h>
#include <sys/param.h>

enum { WARM_UP_MS = 60000, MWP_TIMEOUT_MS = 900, MWP_POWER_MS = 2500, AGE_LIMIT_MS = 20000 };

struct trial {
	enum schedule schedule;
	struct sim *sim;
	int64_t now_ms, due_ms;
	struct msp_decoder decoder;
	struct link link;
	struct inav inav;
	struct request open;
	size_t mwp_turn;
	int64_t mwp_power_ms, position_ms, status_ms;

	struct tally {
		int positions, attitudes, heights, navigations, powers, statuses, overlaps;
		int ages[AGE_LIMIT_MS];
	} tally;
};

static void on_status(UNUSED void *context, UNUSED const struct vehicle_status *status,
		      UNUSED int64_t now_ms)
{
}

static void on_telemetry(void *context, const struct telemetry *telemetry, UNUSED int64_t now_ms)
{
	struct trial *trial = context;

	trial->tally.positions += telemetry->position.at_ms != trial->position_ms;
	trial->position_ms = telemetry->position.at_ms;
}

static void count(struct trial *trial, const struct msp_frame *reply)
{
	struct tally *tally = &trial->tally;

	tally->positions += trial->schedule == SCHEDULE_MWP && reply->function == MSP_RAW_GPS;
	tally->attitudes += reply->function == MSP_ATTITUDE;
	tally->heights += reply->function == MSP_ALTITUDE;
	tally->navigations += reply->function == MSP_NAV_STATUS;
	tally->powers += reply->function == MSP2_INAV_ANALOG;
	tally->statuses += reply->function == MSP2_INAV_STATUS;
	if (reply->function == MSP2_INAV_STATUS)
		trial->status_ms = trial->now_ms;
	if (reply->function == trial->open.function)
		trial->due_ms = 0;
	else
		tally->overlaps++;
}

static void send_request(struct trial *trial, const uint8_t *bytes, size_t length)
{
	if (length)
		sim_send(trial->sim, bytes, length, trial->now_ms);
}

static void step_mwp(struct trial *trial)
{
	static const enum msp_function round[] = {
		MSP2_INAV_STATUS, MSP_NAV_STATUS, MSP_RAW_GPS,	MSP_COMP_GPS,
		MSP_WP,		  MSP_ATTITUDE,	  MSP_ALTITUDE,
	};
	uint8_t bytes[SCHEDULER_MAX_FRAME];
	bool power = trial->now_ms - trial->mwp_power_ms >= MWP_POWER_MS;

	trial->open =
		request_of(power ? MSP2_INAV_ANALOG : round[trial->mwp_turn++ % ARRAY_LEN(round)]);
	if (power)
		trial->mwp_power_ms = trial->now_ms;

	const struct msp_frame frame = { .direction = MSP_REQUEST,
					 .function = trial->open.function,
					 .payload = trial->open.payload,
					 .length = trial->open.function == MSP_WP };

	send_request(trial, bytes, msp_encode(&frame, bytes, sizeof(bytes)));
	trial->due_ms = trial->now_ms + MWP_TIMEOUT_MS;
}

static void step_mspd(struct trial *trial)
{
	struct scheduler_step step = scheduler_step(&trial->inav.scheduler, trial->now_ms);
	int64_t link_due_ms = link_step(&trial->link, trial->now_ms);

	if (step.length)
		trial->open = trial->inav.scheduler.request;
	send_request(trial, step.bytes, step.length);
	trial->due_ms = MIN(step.due_ms, link_due_ms);
}

static void tick(struct trial *trial)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	sim_advance(trial->sim, ++trial->now_ms);
	while ((length = sim_receive(trial->sim, bytes, sizeof(bytes)))) {
		struct reader input = reader_of(bytes, length);
		struct msp_frame reply;

		while (msp_decode(&trial->decoder, &input, &reply))
			count(trial, &reply);
		if (trial->schedule == SCHEDULE_MSPD &&
		    scheduler_receive(&trial->inav.scheduler, bytes, length, trial->now_ms))
			trial->due_ms = 0;
	}
	if (trial->now_ms >= trial->due_ms)
		(trial->schedule == SCHEDULE_MWP ? step_mwp : step_mspd)(trial);
	trial->tally.ages[MIN(trial->now_ms - trial->status_ms, AGE_LIMIT_MS - 1)]++;
}

static struct schedule_yield sum_up(const struct tally *tally, double seconds)
{
	struct schedule_yield yield = {
		tally->positions / seconds,   tally->attitudes / seconds, tally->heights / seconds,
		tally->navigations / seconds, tally->powers / seconds,	  tally->statuses / seconds,
		.overlaps = tally->overlaps,
	};
	double below = 0;

	for (int age = 0; age < AGE_LIMIT_MS; age++) {
		double part = tally->ages[age] / (seconds * 1000);

		yield.status_mean_ms += age * part;
		if (below < 0.99)
			yield.status_p99_ms = age;
		below += part;
	}
	return yield;
}

struct schedule_yield schedule_measure(enum schedule schedule, struct sim_config config,
				       int seconds)
{
	static const char *const flight[] = { "arm", "takeoff 15", "mode hold" };
	struct trial *trial = NEW(struct trial);
	struct link_driver driver = inav_init(&trial->inav, &trial->link);
	struct error error;

	trial->schedule = schedule;
	trial->sim = sim_new(&config, 0);
	link_init(&trial->link, &(struct link_options){ "boot", "observe", 120000 }, &driver,
		  &(struct link_output){
			  .status = on_status, .telemetry = on_telemetry, .context = trial });
	for (size_t i = 0; i < ARRAY_LEN(flight); i++)
		ck_assert_msg(sim_say(trial->sim, flight[i], &error), "%s", error.text);
	while (trial->now_ms < WARM_UP_MS)
		tick(trial);
	memset(&trial->tally, 0, sizeof(trial->tally));
	for (int ms = 0; ms < seconds * 1000; ms++)
		tick(trial);
	ck_assert(sim_truth(trial->sim).armed && sim_truth(trial->sim).nav.mode);

	struct schedule_yield yield = sum_up(&trial->tally, seconds);

	sim_free(trial->sim);
	free(trial);
	return yield;
}
