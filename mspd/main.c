#include "libcommon/flightlog/keeper.h"
#include "mspd/doctor.h"
#include "mspd/inav/inav.h"
#include "mspd/missions.h"
#include "mspd/station/station.h"

#include <math.h>

static struct mspd {
	struct link link;
	struct inav inav;
	struct link_host *host;
	struct link_service *service;
	struct missions missions;
	struct doctor *doctor;
	struct station *station;
} mspd;

static int64_t step(UNUSED void *context, int64_t now_ms)
{
	return station_step(mspd.station, now_ms);
}

int main(int argc, char **argv)
{
	struct link_service_options options = { .step = step };
	struct station_options station = { 0 };
	int authority;
	double pilot_wait_s;
	const struct flag flags[] = {
		{ "name", "NAME", "the aircraft's name in the fleet", flag_name, &options.name,
		  .required = true },
		{ "udp", "[HOST]:PORT", "reach it through a UDP bridge", flag_text,
		  &station.way.udp, .required = false },
		{ "bind", "ADDR:PORT", "the local end of --udp", flag_text, &station.way.bind,
		  .required = false },
		{ "tcp", "HOST:PORT", "reach it over TCP", flag_text, &station.way.tcp,
		  .required = false },
		{ "interface", "NAME", "use only this network interface", flag_text,
		  .target = &station.way.interface },
		{ "serial", "DEVICE[:BAUD]", "reach it through a serial port", flag_text,
		  .target = &station.way.serial },
		{ "share", "ADDR:PORT", "let other MSP programs read it here", flag_listen,
		  .target = &station.share },
		{ "share-write", NULL, "and write, while it is disarmed and has no job",
		  .target = &station.share_writes },
		{ "authority", "LEVEL", "what mspd may do", flag_choice, &authority,
		  .fallback = "observe", .choices = authority_names },
		FLIGHTS_BUDGET_FLAG(&options.log_budget_mib),
		{ "pilot-wait", "SECONDS", "how long a start waits for the pilot", flag_number,
		  &pilot_wait_s, .fallback = "120", .min = 1, .max = 3600 },
		{ 0 },
	};
	struct daemon daemon;
	struct error error;

	daemon_parse(&daemon, "mspd", "Links one iNAV aircraft to the fleet.", flags, argc, argv);
	if (!station_check(&station, &error))
		usage_error("mspd", "%s", error.text);
	daemon_start(&daemon);

	options.authority = authority_names[authority];
	options.pilot_wait_ms = llround(pilot_wait_s * 1000);
	options.driver = inav_init(&mspd.inav, &mspd.link);
	mspd.host = link_host_new(daemon.base, daemon.dir);
	mspd.service = link_service_open(mspd.host, &mspd.link, &options, &error);
	if (!mspd.service)
		log_fatal("%s", error.text);
	missions_open(&mspd.missions, mspd.service, &mspd.inav.scheduler);
	mspd.doctor = doctor_open(daemon.base, mspd.service, &mspd.inav.control.settings_reader);
	mspd.station = station_open(mspd.service, &mspd.inav.scheduler, &station);
	daemon_ready("%s by %s", options.name, station_description(mspd.station));
	daemon_run(&daemon);

	station_close(mspd.station);
	doctor_close(mspd.doctor);
	mission_service_close(mspd.missions.service);
	link_service_close(mspd.service);
	link_host_free(mspd.host);
	daemon_finish(&daemon);
	return 0;
}
