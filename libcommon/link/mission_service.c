#include "libcommon/link/mission_service.h"

#include "libcommon/base/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_READERS = 16, ANSWER_MARGIN_MS = 2000 };

struct mission_service {
	struct link_service *link_service;
	struct mission_driver driver;
	struct bus_call *writer, *readers[MAX_READERS];
	size_t reader_count;
};

static void answer(const struct mission_service *service, struct bus_call *call, bool ok,
		   const char *message)
{
	json_t *json = service->driver.describe(service->driver.context, clock_now_ms());

	json_object_update_new(
		json, json_pack("{sb so}", "ok", ok, "message", json_foreign_text(message)));
	bus_answer_json(call, json);
}

void mission_service_done(struct mission_service *service, bool changed, bool ok,
			  const char *message)
{
	if (changed)
		log_info("%s: mission: %s", link_service_name(service->link_service), message);
	if (changed && service->writer) {
		answer(service, service->writer, ok, message);
		service->writer = NULL;
	}

	/* After a change that failed, the mission is read for those who wait for it. */
	struct error reason;

	if (changed && !ok && service->reader_count &&
	    service->driver.read(service->driver.context, clock_now_ms(), &reason))
		return;
	while (service->reader_count)
		answer(service, service->readers[--service->reader_count], ok, message);
}

static void on_read(void *context, struct bus_call *call)
{
	struct mission_service *service = context;
	struct error reason;

	if (json_get_bool(bus_call_json(call), "cached"))
		answer(service, call, true, "as last known");
	else if (service->reader_count == MAX_READERS)
		answer(service, call, false, "too many are waiting for the mission");
	else if (service->driver.read(service->driver.context, clock_now_ms(), &reason))
		service->readers[service->reader_count++] = call;
	else
		answer(service, call, false, reason.text);
	link_service_wake(service->link_service);
}

static void change(struct mission_service *service, struct bus_call *call,
		   struct mission_file *upload, bool save)
{
	struct error reason;

	if (service->driver.change(service->driver.context, upload, save,
				   call->deadline_ms - ANSWER_MARGIN_MS, clock_now_ms(), &reason))
		service->writer = call;
	else
		answer(service, call, false, reason.text);
}

static void on_upload(void *context, struct bus_call *call)
{
	json_t *payload = json_object_get(bus_call_json(call), "payload");
	struct mission_file file;
	struct error error;

	if (mission_file_from_json(payload, &file, &error))
		change(context, call, &file, json_get_bool(payload, "save"));
	else
		answer(context, call, false, error.text);
	mission_file_clear(&file);
}

static void on_save(void *context, struct bus_call *call)
{
	change(context, call, NULL, true);
}

static bool read_checked_file(struct bus_call *call, struct mission_file *out, struct error *error)
{
	const char *text = json_get_text(bus_call_json(call), "file");
	size_t length = strlen(text);
	unsigned char *bytes = xmalloc(length + 1);
	bool ok = sodium_base642bin(bytes, length, text, length, NULL, &length, NULL,
				    sodium_base64_VARIANT_ORIGINAL) == 0
			  ? mission_file_parse(bytes, length, out, error)
			  : FAIL(error, "file must be in base64");

	free(bytes);
	return ok;
}

static void on_check(void *context, struct bus_call *call)
{
	const struct mission_service *service = context;
	struct mission_file file = { 0 };
	struct error problem = { "" };
	json_t *json = json_object();
	bool ok = read_checked_file(call, &file, &problem) &&
		  service->driver.check(service->driver.context, &file, clock_now_ms(), json,
					&problem);

	json_object_update_new(json, json_pack("{sb so sO* sO*}", "ok", ok, "message",
					       json_foreign_text(problem.text), "omitted",
					       file.omitted, "notes", file.notes));
	bus_answer_json(call, json);
	mission_file_clear(&file);
}

struct mission_service *mission_service_open(struct link_service *link_service,
					     const struct mission_driver *driver)
{
	struct mission_service *service = NEW(struct mission_service);

	service->link_service = link_service;
	service->driver = *driver;
	bus_serve(link_service_bus(link_service), "mission", on_read, service);
	bus_serve(link_service_bus(link_service), "mission_check", on_check, service);
	link_service_serve(link_service, "mission_upload", on_upload, service);
	link_service_serve(link_service, "mission_save", on_save, service);
	return service;
}

void mission_service_close(struct mission_service *service)
{
	static const char cause[] = "its link is stopping";

	if (service->writer)
		answer(service, service->writer, false, cause);
	mission_service_done(service, false, false, cause);
	free(service);
}
