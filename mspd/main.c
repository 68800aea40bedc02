#include "libcommon/base/clock.h"
#include "libcommon/link/service.h"
#include "mspd/doctor.h"
#include "mspd/inav/inav.h"
#include "mspd/transport/transport.h"

#include <math.h>

static struct mspd {
	struct link link;
	struct inav inav;
	struct link_service *service;
	struct doctor *doctor;
	struct transport *transport;
} mspd;

static bool on_bytes(UNUSED void *context, const uint8_t *bytes, size_t length)
{
	bool heard = scheduler_receive(&mspd.inav.scheduler, bytes, length, clock_now_ms());

	if (heard)
		link_service_wake(mspd.service);
	return heard;
}

static void on_restart(UNUSED void *context)
{
	scheduler_restart(&mspd.inav.scheduler, clock_now_ms());
}

static int64_t step(UNUSED void *context, int64_t now_ms)
{
	struct scheduler_step next = scheduler_step(&mspd.inav.scheduler, now_ms);

	if (next.length)
		transport_send(mspd.transport, next.bytes, next.length);
	return next.due_ms;
}

int main(int argc, char **argv)
{
	struct link_service_options options = { .step = step };
	struct transport_options way = { 0 };
	int authority;
	double pilot_wait_s;
	const struct flag flags[] = {
		{ "name", "NAME", "the aircraft's name in the fleet", flag_name, &options.name,
		  .required = true },
		{ "udp", "[HOST]:PORT", "reach it through a UDP bridge", flag_text, &way.udp,
		  .required = false },
		{ "bind", "ADDR:PORT", "the local end of --udp", flag_text, &way.bind,
		  .required = false },
		{ "tcp", "HOST:PORT", "reach it over TCP", flag_text, &way.tcp, .required = false },
		{ "authority", "LEVEL", "what mspd may do", flag_choice, &authority,
		  .fallback = "observe", .choices = authority_names },
		{ "pilot-wait", "SECONDS", "how long a start waits for the pilot", flag_number,
		  &pilot_wait_s, .fallback = "120", .min = 1, .max = 3600 },
		{ 0 },
	};
	const struct transport_events events = { on_bytes, on_restart, NULL };
	struct daemon daemon;
	struct error error;

	daemon_parse(&daemon, "mspd", "Links one iNAV aircraft to the fleet.", flags, argc, argv);
	if (!transport_check(&way, &error))
		usage_error("mspd", "%s", error.text);
	daemon_start(&daemon);

	options.authority = authority_names[authority];
	options.pilot_wait_ms = llround(pilot_wait_s * 1000);
	options.driver = inav_init(&mspd.inav, &mspd.link);
	mspd.service = link_service_open(&daemon, &mspd.link, &options);
	mspd.doctor = doctor_open(daemon.base, mspd.service, &mspd.inav.helm.survey);
	mspd.transport = transport_open(daemon.base, &way, &events, &error);
	if (!mspd.transport)
		log_fatal("%s", error.text);
	daemon_ready("%s by %s", options.name, mspd.transport->description);
	daemon_run(&daemon);

	transport_close(mspd.transport);
	doctor_close(mspd.doctor);
	link_service_close(mspd.service);
	daemon_finish(&daemon);
	return 0;
}
