#include "broker/mavlink/rtk/ntrip.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/http/tls.h"
#include "libcommon/net/lookup.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
	USUAL_PORT = 2101,
	MAX_LOGIN_BYTES = 256,
	MAX_STATUS_LINE = 256,
	TICK_MS = 1000,
	SILENCE_MS = 20000,
	POSITION_PERIOD_MS = 10000,
	FIRST_PAUSE_MS = 1000,
	LONGEST_PAUSE_MS = 30000,
};

struct ntrip {
	const struct ntrip_caster *caster;
	struct ntrip_events events;
	char authority[HTTP_AUTHORITY_SIZE];
	struct tls *tls;
	struct event *timer;
	struct lookup *lookup;
	struct bufferevent *stream;

	enum { WAITING, CONNECTING, ASKED, ACCEPTED, RECEIVING } state;
	int64_t due_ms; /* of the next attempt, or of giving this one up */
	int64_t position_due_ms;
	uint64_t failures;
	struct error problem; /* the last that was logged */
};

/* Settings */

bool ntrip_parse(const char *text, struct ntrip_caster *caster, struct error *error)
{
	static const char scheme[] = "ntrip://";
	const char *rest =
		strncmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : NULL;

	if (strchr(text, '@'))
		return FAIL(error, "put the user and the password in the file of --ntrip-login");

	char *as_http = rest ? xasprintf("http://%s", rest) : NULL;
	bool ok = http_url_parse(as_http ?: text, &caster->url, error);

	free(as_http);
	if (!ok || !*caster->url.prefix)
		return FAIL(error, "expected ntrip://HOST[:PORT]/MOUNT");
	if (rest && !strstr(rest, ":80/") && caster->url.port == 80)
		caster->url.port = USUAL_PORT;
	return true;
}

bool ntrip_load_login(const char *path, struct ntrip_caster *caster, struct error *error)
{
	size_t length;
	char *text = file_read_text(path, MAX_LOGIN_BYTES, &length, error);

	if (!text)
		return false;

	size_t line = strcspn(text, "\r\n");
	bool ok = memchr(text, ':', line) != NULL;

	sodium_bin2base64(caster->login, sizeof(caster->login), (const uint8_t *)text, line,
			  sodium_base64_VARIANT_ORIGINAL);
	sodium_memzero(text, length);
	free(text);
	return ok || FAIL(error, "%s must hold USER:PASSWORD", path);
}

void ntrip_format_gga(struct geo_point point, double altitude, int64_t wall_ms,
		      char out[NTRIP_GGA_SIZE])
{
	/* In whole thousandths of a minute, so that rounding cannot give 60 minutes. */
	long lat = lround(fabs(point.lat) * 60000), lon = lround(fabs(point.lon) * 60000);
	int second = (int)(wall_ms / 1000 % 86400);
	char body[NTRIP_GGA_SIZE - 6];
	uint8_t checksum = 0;

	TEXT_SET(body,
		 "GPGGA,%02d%02d%02d.00,%02ld%06.3f,%c,%03ld%06.3f,%c,1,12,1.0,%.1f,M,0.0,M,,",
		 second / 3600, second / 60 % 60, second % 60, lat / 60000,
		 (double)(lat % 60000) / 1000, point.lat < 0 ? 'S' : 'N', lon / 60000,
		 (double)(lon % 60000) / 1000, point.lon < 0 ? 'W' : 'E',
		 isfinite(altitude) ? altitude : 0);
	for (const char *each = body; *each; each++)
		checksum ^= (uint8_t)*each;
	text_format(out, NTRIP_GGA_SIZE, "$%s*%02X\r\n", body, checksum);
}

/* The connection */

static void hang_up(struct ntrip *ntrip)
{
	lookup_cancel(ntrip->lookup);
	if (ntrip->stream)
		bufferevent_free(ntrip->stream);
	ntrip->lookup = NULL;
	ntrip->stream = NULL;
}

static void fail(struct ntrip *ntrip, const char *problem)
{
	if (strcmp(problem, ntrip->problem.text) != 0)
		log_warning("no corrections from %s: %s", ntrip->authority, problem);
	error_set(&ntrip->problem, "%s", problem);
	hang_up(ntrip);
	ntrip->state = WAITING;
	ntrip->due_ms =
		clock_now_ms() + backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, ntrip->failures++);
}

/* NULL if the caster has accepted. */
static const char *refusal_in(const char *status_line)
{
	const char *code = strchr(status_line, ' ') ?: "";

	if (strncmp(status_line, "SOURCETABLE", strlen("SOURCETABLE")) == 0 ||
	    strncmp(code, " 404", 4) == 0)
		return "the caster has no such mount point";
	if (strncmp(code, " 401", 4) == 0 || strncmp(code, " 403", 4) == 0)
		return "the caster refuses the login; see --ntrip-login";
	return strncmp(code, " 200", 4) == 0 ? NULL : status_line;
}

static void read_status(struct ntrip *ntrip, struct evbuffer *input)
{
	char *line = evbuffer_readln(input, NULL, EVBUFFER_EOL_CRLF);

	if (line && refusal_in(line)) {
		fail(ntrip, refusal_in(line));
	} else if (line) {
		ntrip->state = ACCEPTED;
		if (!ntrip->failures)
			log_info("the caster %s has accepted", ntrip->authority);
	} else if (evbuffer_get_length(input) > MAX_STATUS_LINE) {
		fail(ntrip, "what answers there is no NTRIP caster");
	}
	free(line);
}

/* Any header lines count as noise before the first message. */
static void on_read(struct bufferevent *stream, void *context)
{
	struct ntrip *ntrip = context;
	struct evbuffer *input = bufferevent_get_input(stream);
	uint8_t bytes[4096];
	int length;

	if (ntrip->state == ASKED)
		read_status(ntrip, input);
	while (ntrip->state >= ACCEPTED &&
	       (length = evbuffer_remove(input, bytes, sizeof(bytes))) > 0) {
		if (!ntrip->events.on_bytes(ntrip->events.context, bytes, (size_t)length))
			continue;
		if (ntrip->state != RECEIVING)
			log_info("corrections arrive from %s", ntrip->authority);
		ntrip->state = RECEIVING;
		ntrip->due_ms = clock_now_ms() + SILENCE_MS;
		ntrip->failures = 0;
		*ntrip->problem.text = '\0';
	}
}

static void ask(struct ntrip *ntrip)
{
	struct evbuffer *output = bufferevent_get_output(ntrip->stream);

	evbuffer_add_printf(output,
			    "GET %s HTTP/1.0\r\nHost: %s\r\nUser-Agent: NTRIP Muster/%s\r\n",
			    ntrip->caster->url.prefix, ntrip->authority, muster_version);
	if (*ntrip->caster->login)
		evbuffer_add_printf(output, "Authorization: Basic %s\r\n", ntrip->caster->login);
	evbuffer_add(output, "\r\n", 2);
	ntrip->state = ASKED;
	ntrip->position_due_ms = 0;
}

static void on_change(struct bufferevent *stream, short what, void *context)
{
	struct ntrip *ntrip = context;

	if (what & BEV_EVENT_CONNECTED)
		ask(ntrip);
	else if (ntrip->state == CONNECTING)
		fail(ntrip, tls_problem(stream) ?: "nothing answers there");
	else
		fail(ntrip, "the caster closed the connection");
}

static void on_lookup(const struct address *address, const char *problem, void *context)
{
	struct ntrip *ntrip = context;
	struct event_base *base = event_get_base(ntrip->timer);

	ntrip->lookup = NULL;
	if (!address) {
		fail(ntrip, problem);
		return;
	}
	ntrip->stream = ntrip->tls ? tls_connect(ntrip->tls, base, ntrip->caster->url.host)
				   : must(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(ntrip->stream, on_read, NULL, on_change, ntrip);
	if (bufferevent_socket_connect(ntrip->stream, &address->any, (int)address->length) == 0)
		bufferevent_enable(ntrip->stream, EV_READ | EV_WRITE);
	else
		fail(ntrip, "there is no route to it");
}

static void call(struct ntrip *ntrip, int64_t now_ms)
{
	struct endpoint endpoint = { .port = ntrip->caster->url.port };

	TEXT_SET(endpoint.host, "%s", ntrip->caster->url.host);
	ntrip->state = CONNECTING;
	ntrip->due_ms = now_ms + SILENCE_MS;
	ntrip->lookup = lookup_start(event_get_base(ntrip->timer), &endpoint, on_lookup, ntrip);
	if (!ntrip->lookup)
		fail(ntrip, "could not start to look up the host");
}

static void tell_position(struct ntrip *ntrip, int64_t now_ms)
{
	char sentence[NTRIP_GGA_SIZE];
	struct geo_point point;
	double altitude;

	if (now_ms < ntrip->position_due_ms || !ntrip->events.locate ||
	    !ntrip->events.locate(ntrip->events.context, &point, &altitude))
		return;
	ntrip->position_due_ms = now_ms + POSITION_PERIOD_MS;
	ntrip_format_gga(point, altitude, clock_wall_ms(), sentence);
	bufferevent_write(ntrip->stream, sentence, strlen(sentence));
}

static const char *explain_silence(const struct ntrip *ntrip)
{
	if (ntrip->state < ACCEPTED)
		return "it does not answer";
	if (ntrip->state == ACCEPTED && !ntrip->events.locate)
		return "it sends no RTCM 3; a network mount point needs --ntrip-position";
	return "it sends no RTCM 3";
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct ntrip *ntrip = context;
	int64_t now_ms = clock_now_ms();

	if (now_ms >= ntrip->due_ms && ntrip->state == WAITING)
		call(ntrip, now_ms);
	else if (now_ms >= ntrip->due_ms)
		fail(ntrip, explain_silence(ntrip));
	else if (ntrip->state >= ACCEPTED)
		tell_position(ntrip, now_ms);
	timer_after(ntrip->timer, TICK_MS);
}

struct ntrip *ntrip_open(struct event_base *base, const struct ntrip_caster *caster,
			 const struct ntrip_events *events, struct error *error)
{
	struct tls *tls = caster->url.tls ? tls_client_new(&(struct tls_trust){ 0 }, error) : NULL;

	if (caster->url.tls && !tls)
		return NULL;

	struct ntrip *ntrip = NEW(struct ntrip);

	*ntrip = (struct ntrip){ .caster = caster, .events = *events, .tls = tls };
	http_url_authority(&caster->url, ntrip->authority);
	ntrip->timer = must(evtimer_new(base, on_timer, ntrip));
	timer_after(ntrip->timer, 0);
	return ntrip;
}

void ntrip_close(struct ntrip *ntrip)
{
	hang_up(ntrip);
	tls_free(ntrip->tls);
	event_free(ntrip->timer);
	free(ntrip);
}
