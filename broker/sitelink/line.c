#include "broker/sitelink/line.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
	MAX_QUEUED_BYTES = 32 << 20, /* each way */
	CONNECT_TIMEOUT_MS = 8000,
	STALLED_MS = 10000, /* an attempt that outlasts the library's own timeout */
	STOP_PATIENCE_MS = 250,
	RETRY_MS = 500,
	PING_MS = 3000,
	MISSED_PINGS = 3,
	WRITE_TIMEOUT_MS = 10000,
};

struct queued_message {
	STAILQ_ENTRY(queued_message) link;
	natsMsg *message;
};

struct message_queue {
	STAILQ_HEAD(, queued_message) list;
	size_t bytes;
};

struct line {
	const struct line_access *access;
	struct line_options options;
	pthread_t thread;
	struct event *wake, *watchdog;
	_Atomic int64_t stalled_ms; /* when the attempt to connect is interrupted, or NEVER */
	atomic_bool interrupted;
	atomic_bool up, newly_up;
	atomic_size_t max_bytes;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct message_queue in, out;
	natsConnection *connection; /* NULL once it has closed */
	bool stopping;
};

static size_t weight_of(const natsMsg *message)
{
	return (size_t)natsMsg_GetDataLength(message) + 256;
}

/* Takes over the message. */
static bool queue_add(struct message_queue *queue, natsMsg *message)
{
	if (queue->bytes + weight_of(message) > MAX_QUEUED_BYTES) {
		natsMsg_Destroy(message);
		return false;
	}

	struct queued_message *entry = NEW(struct queued_message);

	entry->message = message;
	queue->bytes += weight_of(message);
	STAILQ_INSERT_TAIL(&queue->list, entry, link);
	return true;
}

static natsMsg *queue_take(struct message_queue *queue)
{
	struct queued_message *entry = STAILQ_FIRST(&queue->list);
	natsMsg *message = entry ? entry->message : NULL;

	if (entry) {
		STAILQ_REMOVE_HEAD(&queue->list, link);
		queue->bytes -= weight_of(message);
		free(entry);
	}
	return message;
}

static void queue_clear(struct message_queue *queue)
{
	for (natsMsg *message; (message = queue_take(queue));)
		natsMsg_Destroy(message);
}

/* On the library's threads */

static void on_delivery(natsConnection *connection UNUSED, natsSubscription *subscription UNUSED,
			natsMsg *message, void *context)
{
	struct line *line = context;

	pthread_mutex_lock(&line->lock);
	queue_add(&line->in, message);
	pthread_mutex_unlock(&line->lock);
	eventfd_write(event_get_fd(line->wake), 1);
}

static void on_closed(natsConnection *connection, void *context)
{
	struct line *line = context;

	pthread_mutex_lock(&line->lock);
	if (line->connection == connection)
		line->connection = NULL;
	pthread_cond_signal(&line->changed);
	pthread_mutex_unlock(&line->lock);
}

/* A server that refuses a subject refuses every beat, so this is said only now and then. */
static void on_refusal(natsConnection *connection, natsSubscription *subscription UNUSED,
		       natsStatus status, void *context UNUSED)
{
	enum { QUIET_MS = 30000 };
	static int64_t next_ms;
	const char *text = NULL;

	if (clock_now_ms() < next_ms)
		return;
	next_ms = clock_now_ms() + QUIET_MS;
	natsConnection_GetLastError(connection, &text);
	log_error("NATS: %s", text && *text ? text : natsStatus_GetText(status));
}

/* On the line's thread */

/* Made once, because reading the system's authorities is slow. The library's own reconnection is
 * off, because it would send afterwards what it had kept. */
static natsOptions *make_options(struct line *line)
{
	natsOptions *options = NULL;
	struct error error;

	if (!line_explain(natsOptions_Create(&options), &error) ||
	    !line_access_apply(options, line->access, &error))
		log_fatal("%s", error.text);
	natsOptions_SetName(options, line->options.name);
	natsOptions_SetAllowReconnect(options, false);
	natsOptions_SetTimeout(options, CONNECT_TIMEOUT_MS);
	natsOptions_SetPingInterval(options, PING_MS);
	natsOptions_SetMaxPingsOut(options, MISSED_PINGS);
	natsOptions_SetWriteDeadline(options, WRITE_TIMEOUT_MS);
	natsOptions_SetSendAsap(options, true);
	natsOptions_SetClosedCB(options, on_closed, line);
	natsOptions_SetErrorHandler(options, on_refusal, line);
	return options;
}

static void send_until_closed(struct line *line, natsConnection *connection)
{
	natsStatus status = NATS_OK;

	pthread_mutex_lock(&line->lock);
	line->connection = connection;
	pthread_mutex_unlock(&line->lock);
	if (natsConnection_IsClosed(connection))
		return;
	line->max_bytes = (size_t)natsConnection_GetMaxPayload(connection);
	line->up = line->newly_up = true;
	eventfd_write(event_get_fd(line->wake), 1);

	pthread_mutex_lock(&line->lock);
	while (status == NATS_OK && line->connection && !line->stopping) {
		natsMsg *message = queue_take(&line->out);

		if (!message) {
			pthread_cond_wait(&line->changed, &line->lock);
			continue;
		}
		pthread_mutex_unlock(&line->lock);
		status = natsConnection_PublishMsg(connection, message);
		natsMsg_Destroy(message);
		pthread_mutex_lock(&line->lock);
	}
	line->up = false;
	queue_clear(&line->out);
	pthread_mutex_unlock(&line->lock);
}

static void serve(struct line *line, natsConnection *connection)
{
	natsSubscription *subscriptions[ARRAY_LEN(line->options.subjects)] = { 0 };
	natsStatus status = NATS_OK;

	for (size_t i = 0; !status && i < ARRAY_LEN(subscriptions) && line->options.subjects[i];
	     i++)
		status = natsConnection_Subscribe(&subscriptions[i], connection,
						  line->options.subjects[i], on_delivery, line);
	if (!status)
		send_until_closed(line, connection);
	natsConnection_Close(connection);
	for (size_t i = 0; i < ARRAY_LEN(subscriptions); i++)
		natsSubscription_Destroy(subscriptions[i]);
	natsConnection_Destroy(connection);
}

/* False if the line is to stop. */
static bool pause_before_retry(struct line *line)
{
	const struct timespec until = clock_deadline(RETRY_MS + arc4random_uniform(RETRY_MS));

	pthread_mutex_lock(&line->lock);
	while (!line->stopping &&
	       pthread_cond_clockwait(&line->changed, &line->lock, CLOCK_MONOTONIC, &until) == 0)
		;

	bool goes_on = !line->stopping;

	pthread_mutex_unlock(&line->lock);
	return goes_on;
}

static bool connect_once(struct line *line, natsOptions *options, natsConnection **connection,
			 struct error *error)
{
	line->interrupted = false;
	line->stalled_ms = clock_now_ms() + STALLED_MS;

	natsStatus status = natsConnection_Connect(connection, options);

	line->stalled_ms = NEVER;
	if (status != NATS_OK && line->interrupted)
		return FAIL(error, "the server did not answer in time");
	return line_explain(status, error);
}

static void *keep_connected(void *context)
{
	struct line *line = context;
	struct error error, said = { "" };
	natsOptions *options = make_options(line);

	do {
		natsConnection *connection = NULL;

		if (connect_once(line, options, &connection, &error)) {
			log_info("%s: connected to NATS", line->options.name);
			said.text[0] = '\0';
			serve(line, connection);
			log_info("%s: no longer connected to NATS", line->options.name);
		} else if (strcmp(error.text, said.text) != 0) {
			log_warning("%s: cannot connect to %s: %s", line->options.name,
				    line->access->urls, error.text);
			said = error;
		}
	} while (pause_before_retry(line));
	natsOptions_Destroy(options);
	nats_ReleaseThreadMemory();
	return NULL;
}

/* On the loop */

static void on_interruption(UNUSED int number)
{
}

/* libnats 3.4 makes the TLS handshake on a blocking socket, with no deadline and no way to reach
 * that socket. A signal makes the read fail, and the library then goes on to the next server. */
static void interrupt(struct line *line)
{
	line->interrupted = true;
	pthread_kill(line->thread, SIGUSR2);
}

static void on_watchdog(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct line *line = context;
	int64_t now_ms = clock_now_ms(), stalled_ms = line->stalled_ms;

	if (now_ms >= stalled_ms &&
	    atomic_compare_exchange_strong(&line->stalled_ms, &stalled_ms, now_ms + STALLED_MS))
		interrupt(line);
	timer_at(line->watchdog, MIN(line->stalled_ms, now_ms + STALLED_MS));
}

/* One message a turn, so that a flood on one line does not hold up the other. */
static void on_wake(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct line *line = context;
	eventfd_t ignored;

	pthread_mutex_lock(&line->lock);

	natsMsg *message = queue_take(&line->in);

	if (STAILQ_EMPTY(&line->in.list))
		eventfd_read(fd, &ignored);
	pthread_mutex_unlock(&line->lock);
	if (atomic_exchange(&line->newly_up, false) && line->options.on_connected)
		line->options.on_connected(line->options.context);
	if (!message)
		return;

	const struct line_message heard = { natsMsg_GetSubject(message),
					    natsMsg_GetReply(message) ?: "",
					    natsMsg_GetData(message) ?: "",
					    (size_t)natsMsg_GetDataLength(message) };

	line->options.on_message(line->options.context, &heard);
	natsMsg_Destroy(message);
}

struct line *line_open(struct event_base *base, const struct line_access *access,
		       const struct line_options *options)
{
	struct line *line = NEW(struct line);
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		log_fatal("eventfd: %m");
	line->access = access;
	line->options = *options;
	line->options.name = xstrdup(options->name);
	for (size_t i = 0; i < ARRAY_LEN(options->subjects) && options->subjects[i]; i++)
		line->options.subjects[i] = xstrdup(options->subjects[i]);
	STAILQ_INIT(&line->in.list);
	STAILQ_INIT(&line->out.list);
	pthread_mutex_init(&line->lock, NULL);
	pthread_cond_init(&line->changed, NULL);
	line->wake = must(event_new(base, fd, EV_READ | EV_PERSIST, on_wake, line));
	event_add(line->wake, NULL);
	line->stalled_ms = NEVER;
	line->watchdog = must(evtimer_new(base, on_watchdog, line));
	timer_after(line->watchdog, STALLED_MS);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_interruption }, NULL);
	if (pthread_create(&line->thread, NULL, keep_connected, line) != 0)
		log_fatal("cannot start a thread");
	return line;
}

void line_stop(struct line *line)
{
	pthread_mutex_lock(&line->lock);
	line->stopping = true;
	pthread_cond_signal(&line->changed);
	pthread_mutex_unlock(&line->lock);
	for (;;) {
		const struct timespec until = clock_deadline(STOP_PATIENCE_MS);

		if (pthread_clockjoin_np(line->thread, NULL, CLOCK_MONOTONIC, &until) == 0)
			return;
		interrupt(line);
	}
}

/* Closing waits for the last callback, but not for its thread. A closed library would free its
 * locks at exit while that thread still uses them, so it is left open. */
void line_finish_library(void)
{
	nats_CloseAndWait(0);
	nats_Open(-1);
}

void line_free(struct line *line)
{
	int fd = event_get_fd(line->wake);

	event_free(line->watchdog);
	event_free(line->wake);
	close(fd);
	queue_clear(&line->in);
	for (size_t i = 0; i < ARRAY_LEN(line->options.subjects); i++)
		free((char *)line->options.subjects[i]);
	free((char *)line->options.name);
	free(line);
}

bool line_is_up(const struct line *line)
{
	return line->up;
}

bool line_send(struct line *line, const char *subject, const char *reply, const void *bytes,
	       size_t length)
{
	natsMsg *message;
	bool queued = false;

	if (line->up && length > line->max_bytes)
		log_error("%zu bytes for %s are over the NATS server's max_payload", length,
			  subject);
	if (length > line->max_bytes ||
	    natsMsg_Create(&message, subject, reply, bytes, (int)length) != NATS_OK)
		return false;
	pthread_mutex_lock(&line->lock);
	if (line->up)
		queued = queue_add(&line->out, message);
	else
		natsMsg_Destroy(message);
	pthread_mutex_unlock(&line->lock);
	pthread_cond_signal(&line->changed);
	return queued;
}

bool line_send_wire(struct line *line, const char *subject, const struct wire_message *message)
{
	size_t length;
	uint8_t *bytes = wire_encode(message, &length);
	bool queued = line_send(line, subject, NULL, bytes, length);

	free(bytes);
	return queued;
}
