#include "test/system/jobd/site.h"

#include "libcommon/jobs/messages.h"

#include <event2/event.h>
#include <stdlib.h>

enum { PATIENCE_S = 30 };

static void on_control(void *context, const struct bus_message *message)
{
	struct site *site = context;
	struct error error;

	if (!message->orphaned)
		json_object_set_new(site->controls, message->topic,
				    json_parse(message->payload, message->length, &error));
}

static void on_head(void *context, const struct bus_message *message)
{
	struct site *site = context;

	if (!message->orphaned && !message->cleared)
		site->controls_before_head = json_object_size(site->controls);
}

static void on_entries(void *context, const struct bus_message *message)
{
	struct site *site = context;
	struct error error;
	json_t *json = json_parse(message->payload, message->length, &error);

	ck_assert_int_eq(json_array_extend(site->live, json_object_get(json, "entries")), 0);
	json_decref(json);
}

static void on_peer(void *context, const struct bus_peer *peer)
{
	struct site *site = context;

	if (strcmp(peer->name, "jobd") == 0)
		site->jobd_present = peer->present;
}

void site_open(struct site *site)
{
	*site = (struct site){
		.dir = test_folder(),
		.base = must(event_base_new()),
		.controls = json_object(),
		.live = json_array(),
		.kept = json_array(),
		.timeout_ms = 200000,
	};
	site->broker = process_start(site->dir, ARGS("brokerd", "--silence", "600"));
	site->jobd = process_start(site->dir, ARGS("jobd"));
	site->bus = bus_open(
		site->base,
		&(struct bus_options){ .dir = site->dir, .class_name = "test", .quiet = true });
	bus_subscribe(site->bus, "vehicle.*.control", on_control, site);
	bus_subscribe(site->bus, "jobd.*.entries", on_entries, site);
	bus_subscribe(site->bus, "jobd.*.head", on_head, site);
	bus_watch_named(site->bus, ">", on_peer, site);
	LOOP_UNTIL(site->base, site->jobd_present, PATIENCE_S);
}

void site_close(struct site *site)
{
	bus_close(site->bus);
	event_base_free(site->base);
	json_decref(site->controls);
	json_decref(site->live);
	json_decref(site->kept);
	process_stop_all();
}

static json_t *control_of(const struct site *site, const char *vehicle)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.control", vehicle);
	return json_object_get(site->controls, topic);
}

struct scripted_link *site_add(struct site *site, const char *name)
{
	struct scripted_link *link = scripted_link_start(site->dir, name);

	LOOP_UNTIL(site->base, control_of(site, name), PATIENCE_S);
	return link;
}

void site_restart_jobd(struct site *site)
{
	LOOP_UNTIL(site->base, !site->jobd_present, PATIENCE_S);
	process_restart(site->jobd);
	LOOP_UNTIL(site->base, site->jobd_present, PATIENCE_S);
}

struct asking {
	struct site *site;
	json_t **reply;
};

static void on_reply(void *context, const struct bus_reply *reply)
{
	struct asking *asking = context;
	struct error error;

	*asking->reply = reply->outcome == BUS_ANSWERED
				 ? must(json_parse(reply->payload, reply->length, &error))
				 : json_pack("{ss}", "message", bus_outcome_text(reply->outcome));
	json_array_append_new(asking->site->kept, *asking->reply);
	free(asking);
}

void site_send(struct site *site, json_t **reply, const char *verb, const char *members)
{
	struct asking *asking = NEW(struct asking);
	const char *text = test_requote(test_text("{%s}", members));

	*asking = (struct asking){ site, reply };
	*reply = NULL;
	bus_request(site->bus,
		    &(struct bus_request){ .to = "jobd",
					   .verb = verb,
					   .timeout_ms = site->timeout_ms,
					   .urgent = site->urgent,
					   .on_reply = on_reply,
					   .context = asking },
		    text, strlen(text));
}

json_t *site_ask(struct site *site, const char *verb, const char *format, ...)
{
	json_t *reply;
	char *members;
	va_list args;

	va_start(args, format);
	ck_assert_int_ge(vasprintf(&members, format, args), 0);
	va_end(args);
	site_send(site, &reply, verb, members);
	free(members);
	while (!reply)
		event_base_loop(site->base, EVLOOP_ONCE);
	return reply;
}

const char *site_command_text(const char *who, const char *vehicle, const char *command)
{
	return test_text("%s,'vehicle':'%s','command':{'command':'%s','lat':47.001,'lon':8.002,"
			 "'loops':2,'points':[[47.001,8],[47.001,8.001]]}",
			 who, vehicle, command);
}

json_t *site_command(struct site *site, const char *who, const char *vehicle, const char *command)
{
	return site_ask(site, "command", "%s", site_command_text(who, vehicle, command));
}

const char *site_start(struct site *site, const char *vehicle, const char *kind)
{
	json_t *reply =
		site_ask(site, "start", AS_ADA ",'vehicle':'%s',%s,'args':{'n':1}", vehicle, kind);

	ASSERT_STATUS(reply, 200);
	return json_get_text(json_object_get(reply, "job"), "id");
}

json_t *site_job(const struct site *site, const char *vehicle)
{
	json_t *job = json_object_get(control_of(site, vehicle), "job");

	return json_is_object(job) ? job : NULL;
}

json_t *site_journal(struct site *site)
{
	json_t *all = json_array();
	json_t *page;

	json_array_append_new(site->kept, all);
	do {
		page = site_ask(site, "read", "'after':%zu", json_array_size(all));
		ASSERT_STATUS(page, 200);
		json_array_extend(all, json_object_get(page, "entries"));
	} while ((int64_t)json_array_size(all) < json_get_integer(page, "number"));
	for (size_t i = 0; i < json_array_size(all); i++)
		ck_assert_int_eq(json_get_integer(json_array_get(all, i), "number"), i + 1);
	return all;
}

static json_t *find_end(struct site *site, const char *id)
{
	json_t *journal = site_journal(site);

	for (size_t i = 0; i < json_array_size(journal); i++) {
		json_t *job = json_object_get(json_array_get(journal, i), "job");

		if (strcmp(json_get_text(job, "id"), id) == 0 && *json_get_text(job, "result"))
			return job;
	}
	return NULL;
}

json_t *site_ended(struct site *site, const char *id)
{
	WAIT_UNTIL(find_end(site, id), PATIENCE_S);
	return find_end(site, id);
}

int site_status(const json_t *reply)
{
	struct jobs_reply read;

	jobs_read_reply(reply, &read);
	return jobs_reply_status(&read);
}

void site_assert_status(const json_t *reply, int status, const char *file, int line)
{
	ck_assert_msg(site_status(reply) == status, "%s:%d: wanted %d, got %d: %s", file, line,
		      status, site_status(reply), json_get_text(reply, "message"));
}
