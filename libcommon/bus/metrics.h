/* Figures for fleetd's /metrics. Every bus client answers the verb BUS_VERB_METRICS with those of
 * its process, and with whatever its collectors add. A collector runs only when somebody asks, so
 * counting costs no more than the increment of a plain variable. */
#pragma once

#include "libcommon/bus/client.h"

#define BUS_VERB_METRICS "metrics"

struct metrics;

typedef void metrics_collector(void *context, struct metrics *metrics);

/* Adds a collector, which stays until bus_close(). */
void bus_offer_metrics(struct bus *bus, metrics_collector *collect, void *context);

/* Names are of a-z, 0-9 and _, with the base unit last and _total for a counter, such as
 * "bad_frames_total". fleetd puts muster_ in front and adds the label client, with the name on
 * the bus. A value of NAN is left out. */
void metrics_counter(struct metrics *metrics, const char *name, const char *help, double value);
void metrics_gauge(struct metrics *metrics, const char *name, const char *help, double value);

/* Puts a label on the figure that was added last. */
void metrics_label(struct metrics *metrics, const char *label, const char *value);

/* A new answer to the verb: {"pid": N, "process": [FIGURE], "own": [FIGURE]}, where a figure is
 * {name, type, help, value, labels}. `collect` may be NULL. */
json_t *metrics_report(metrics_collector *collect, void *context) NEVER_NULL;
