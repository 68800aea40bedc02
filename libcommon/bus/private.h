/* What the parts of the client share. Programs use client.h. */
#pragma once

#include "libcommon/bus/channel.h"

struct bus {
	struct event_base *base;
	char *dir, *name, *hello;
	void (*on_state)(void *context, enum bus_state state, const char *reason);
	void *context;
	bool quiet;

	struct channel *commands, *telemetry;
	struct event *timer; /* the next beat, or without a connection the next attempt */
	int64_t beat_ms;
	uint64_t failures; /* to connect, in a row */
	bool connected, reported, refused;
	enum bus_state state;	      /* as last reported */
	struct error farewell, cause; /* brokerd's reason, and why the last attempt failed */

	TAILQ_HEAD(, bus_subscription) subscriptions;
	uint64_t last_subscription_id;
	bool delivering, unsubscribed; /* a subscription is freed only between deliveries */
	struct table retained;	       /* topic to struct frame */

	TAILQ_HEAD(, bus_pending) pending;
	uint64_t last_request_id;
	LIST_HEAD(, open_call) calls;
	struct table handlers;
	struct bus_collector *collectors;
	size_t collector_count;

	bus_peer_fn *on_peer;
	void *peer_context;
	struct table peers; /* name to its announcement */
};

void bus_topics_resume(struct bus *bus);
void bus_topics_deliver(struct bus *bus, const struct frame *frame);
void bus_topics_free(struct bus *bus);

void bus_requests_resume(struct bus *bus);
void bus_requests_take_reply(struct bus *bus, const struct frame *frame);
void bus_requests_fail(struct bus *bus);
void bus_requests_free(struct bus *bus);

void bus_calls_take(struct bus *bus, const struct frame *frame);
void bus_calls_detach(struct bus *bus);

void bus_metrics_serve(struct bus *bus);

void bus_peers_lose_all(struct bus *bus);
void bus_peers_free(struct bus *bus);

/* The text of a value that it takes over, for free(). NULL yields "". */
char *bus_take_json(json_t *value) NEVER_NULL;
