#include "mspd/doctor.h"

#include "libcommon/base/clock.h"

#include <stdlib.h>

enum { MAX_CALLS = 16, LOOK_MS = 50, PATIENCE_MS = 20000 };

struct doctor {
	struct link_service *service;
	struct settings_reader *settings_reader;
	struct event *timer;
	struct bus_call *calls[MAX_CALLS];
	size_t count;
	uint64_t completed; /* readings, when the first call came */
	int64_t give_up_ms;
};

static void refuse(struct bus_call *call, const char *message)
{
	bus_answer_json(call, json_pack("{sb ss}", "ok", false, "message", message));
}

static void refuse_all(struct doctor *doctor, const char *message)
{
	while (doctor->count)
		refuse(doctor->calls[--doctor->count], message);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct doctor *doctor = context;
	const struct aircraft *aircraft = doctor->settings_reader->aircraft;
	int64_t now_ms = clock_now_ms();

	if (doctor->settings_reader->completed != doctor->completed && aircraft->setup.known) {
		while (doctor->count)
			bus_answer_json(doctor->calls[--doctor->count],
					json_pack("{sb so}", "ok", true, "report",
						  setup_to_json(&aircraft->setup,
								&aircraft->link->status)));
	} else if (!vehicle_is_online(&aircraft->link->status, now_ms)) {
		refuse_all(doctor, "the aircraft is offline");
	} else if (now_ms >= doctor->give_up_ms) {
		refuse_all(doctor, "the aircraft did not answer about its settings");
	} else {
		timer_after(doctor->timer, LOOK_MS);
	}
}

static void on_call(void *context, struct bus_call *call)
{
	struct doctor *doctor = context;

	if (doctor->count == MAX_CALLS) {
		refuse(call, "too many are asking at once");
		return;
	}
	if (!doctor->count) {
		doctor->completed = doctor->settings_reader->completed;
		doctor->give_up_ms = clock_now_ms() + PATIENCE_MS;
		settings_reader_start(doctor->settings_reader);
		link_service_wake(doctor->service);
		timer_after(doctor->timer, 0);
	}
	doctor->calls[doctor->count++] = call;
}

struct doctor *doctor_open(struct event_base *base, struct link_service *service,
			   struct settings_reader *settings_reader)
{
	struct doctor *doctor = NEW(struct doctor);

	doctor->service = service;
	doctor->settings_reader = settings_reader;
	doctor->timer = must(evtimer_new(base, on_timer, doctor));
	bus_serve(link_service_bus(service), "doctor", on_call, doctor);
	return doctor;
}

void doctor_close(struct doctor *doctor)
{
	refuse_all(doctor, "its link is stopping");
	event_free(doctor->timer);
	free(doctor);
}
