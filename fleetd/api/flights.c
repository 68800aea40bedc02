/* Flight logs, which each link keeps and is asked for piece by piece. */
#include "fleetd/api/ended_job.h"
#include "fleetd/api/relay.h"
#include "libcommon/flightlog/export.h"
#include "libcommon/flightlog/keeper.h"
#include "libcommon/flightlog/store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINK_TIMEOUT_MS = 15000, MAX_EXPORTS = 4 };

static const struct param list_params[] = {
	{ .name = "job", .type = PARAM_TEXT, .max = JOB_ID_SIZE - 1 },
	{ .name = "before", .type = PARAM_TEXT, .max = FLIGHT_ID_SIZE - 1 },
	{ "limit", PARAM_INTEGER, .fallback = "50", .min = 1, .max = FLIGHTS_MAX_LISTED },
	{ 0 },
};

static const struct param export_params[] = {
	{ .name = "format", .type = PARAM_TEXT, .fallback = "\"json\"" },
	{ .name = "every", .type = PARAM_NUMBER, .fallback = "0", .max = 3600 },
	{ 0 },
};

/* Whether the link gave a usable reply. If not, the HTTP request has been answered. A busy link
 * says so in JSON. */
static bool link_served(struct http_request *request, const struct fleet_answer *answer)
{
	bool served = answer->reply ? json_get_bool(answer->reply, "ok") : answer->length > 0;

	if (!served)
		http_reply_error(request, answer->reply ? 503 : answer->status,
				 "no flight logs: %s", answer->message);
	return served;
}

/* Lists */

struct listing {
	struct http_request *request;
	char vehicle[NAME_SIZE]; /* its name */
};

static void on_list(void *context, const struct fleet_answer *answer)
{
	struct listing *listing = context;
	json_t *flights = json_object_get(answer->reply, "flights"), *flight;
	size_t i;

	if (link_served(listing->request, answer)) {
		json_array_foreach(flights, i, flight)
			json_object_set_new(flight, "drone", json_string(listing->vehicle));
		http_reply_json(listing->request, 200, json_incref(flights));
	}
	free(listing);
}

static void list(struct fleetd *fleetd, struct http_request *request, const char *vehicle,
		 json_t *question)
{
	struct listing *listing = NEW(struct listing);

	listing->request = request;
	site_split_address(vehicle, listing->vehicle);
	fleet_ask_link(fleetd->fleet,
		       &(struct fleet_question){ .verb = FLIGHTS_VERB_LIST,
						 .vehicle = vehicle,
						 .body = question,
						 .timeout_ms = LINK_TIMEOUT_MS },
		       on_list, listing);
}

void api_flights(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	json_t *query = drone ? http_checked_query(request, list_params) : NULL;

	if (query)
		list(context, request, drone->address, json_incref(query));
}

static void list_for_job(struct fleetd *fleetd, struct http_request *request, json_t *job)
{
	char address[ADDRESS_SIZE];

	list(fleetd, request,
	     site_address(json_get_text(job, "drone"), json_get_text(job, "site"), address),
	     json_pack("{ss}", "job", json_get_text(job, "id")));
}

void api_job_flights(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const char *id = http_request_param(request, "id");
	const struct drone *drone = fleet_find_job(fleetd->fleet, auth_scope(request), id);

	if (drone)
		list(fleetd, request, drone->address, json_pack("{ss}", "job", id));
	else
		ended_job_find(fleetd, request, id, list_for_job);
}

/* Exports */

struct download {
	struct fleetd *fleetd;
	struct http_request *request;
	char vehicle[NAME_SIZE], address[ADDRESS_SIZE], id[FLIGHT_ID_SIZE];
	enum flight_format format;
	struct flight_export *export;
	int64_t offset;
};

/* The exports in progress. Each keeps its whole output in memory until it is done. */
static size_t exports;

/* Unless it is `whole`, the request has been answered. */
static void end_download(struct download *download, bool whole)
{
	size_t length;
	char *text = flight_export_finish(download->export, &length);
	struct http_blob *blob = http_blob_new(text, length);
	char disposition[96];

	if (whole) {
		TEXT_SET(disposition, "attachment; filename=\"%s-%s.%s\"", download->vehicle,
			 download->id, flight_format_names[download->format]);
		http_reply_header(download->request, "Content-Disposition", disposition);
		http_reply_blob(download->request, 200, flight_format_media_types[download->format],
				blob);
	}
	http_blob_release(blob);
	exports--;
	free(download);
}

static bool take_piece(struct download *download, const struct fleet_answer *answer)
{
	const uint8_t *bytes = answer->bytes;
	struct error error = { "the log is larger than any that Muster writes" };

	if (!link_served(download->request, answer))
		return false;
	if (!bytes[0]) {
		http_reply_error(download->request, 404, "%s has no flight %s", download->vehicle,
				 download->id);
		return false;
	}
	download->offset += (int64_t)answer->length - 1;
	if (download->offset <= FLIGHT_MAX_BYTES &&
	    flight_export_feed(download->export, bytes + 1, answer->length - 1, &error))
		return true;
	http_reply_error(download->request, 502, "%s", error.text);
	return false;
}

static void ask_for_piece(struct download *download);

static void on_piece(void *context, const struct fleet_answer *answer)
{
	if (!take_piece(context, answer))
		end_download(context, false);
	else if (answer->length - 1 < FLIGHT_PIECE_BYTES)
		end_download(context, true);
	else
		ask_for_piece(context);
}

static void ask_for_piece(struct download *download)
{
	const struct fleet_question question = {
		.verb = FLIGHTS_VERB_READ,
		.vehicle = download->address,
		.body = json_pack("{ss sI}", "id", download->id, "offset",
				  (json_int_t)download->offset),
		.timeout_ms = LINK_TIMEOUT_MS,
	};

	fleet_ask_link(download->fleetd->fleet, &question, on_piece, download);
}

void api_flight(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	const json_t *query = drone ? http_checked_query(request, export_params) : NULL;

	if (!query)
		return;

	const char *id = http_request_param(request, "flight");
	int format = text_index(flight_format_names, json_get_text(query, "format"));

	if (!flight_id_is_valid(id)) {
		http_reply_error(request, 404, "no such flight: an id is like 20270131-120000");
	} else if (format < 0) {
		http_reply_error(request, 422, "format must be json, gpx, kml or csv");
	} else if (exports == MAX_EXPORTS) {
		http_reply_error(request, 503, "%d exports are under way; try again", MAX_EXPORTS);
	} else {
		struct download *download = NEW(struct download);

		*download = (struct download){ .fleetd = context,
					       .request = request,
					       .format = format };
		TEXT_SET(download->vehicle, "%s", drone->name);
		TEXT_SET(download->address, "%s", drone->address);
		TEXT_SET(download->id, "%s", id);
		download->export = flight_export_new(
			format, id, llround(json_get_number(query, "every") * 1000));
		exports++;
		ask_for_piece(download);
	}
}
