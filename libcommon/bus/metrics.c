#include "libcommon/bus/metrics.h"

#include "libcommon/base/file.h"
#include "libcommon/bus/private.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct metrics {
	json_t *figures;
	json_t *labels; /* of the last figure; NULL if that was left out */
};

struct bus_collector {
	metrics_collector *collect;
	void *context;
};

static void add(struct metrics *metrics, const char *type, const char *name, const char *help,
		double value)
{
	metrics->labels = NULL;
	if (!isfinite(value))
		return;

	/* The bus keeps ten digits of a real, which a count of bytes outgrows. */
	bool whole = fabs(value) < 0x1p62 && value == (double)(json_int_t)value;
	json_t *number = whole ? json_integer((json_int_t)value) : json_real(value);

	metrics->labels = json_object();
	json_array_append_new(metrics->figures,
			      must(json_pack("{ss ss ss so so}", "name", name, "type", type, "help",
					     help, "value", number, "labels", metrics->labels)));
}

void metrics_counter(struct metrics *metrics, const char *name, const char *help, double value)
{
	add(metrics, "counter", name, help, value);
}

void metrics_gauge(struct metrics *metrics, const char *name, const char *help, double value)
{
	add(metrics, "gauge", name, help, value);
}

void metrics_label(struct metrics *metrics, const char *label, const char *value)
{
	if (metrics->labels)
		json_object_set_new(metrics->labels, label, json_foreign_text(value));
}

static double resident_bytes(void)
{
	struct error ignored;
	char *text = file_read_text("/proc/self/statm", 256, NULL, &ignored);
	const char *second = text ? strchr(text, ' ') : NULL;
	double pages = second ? strtod(second, NULL) : NAN;

	free(text);
	return pages * getpagesize();
}

static double open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	if (!folder)
		return NAN;
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count - 1;
}

static json_t *report(metrics_collector *collect, void *context, bool with_process)
{
	struct metrics process = { .figures = json_array() };
	struct metrics own = { .figures = json_array() };

	if (with_process) {
		metrics_counter(&process, "process_cpu_seconds_total", "Processor time used.",
				(double)clock() / CLOCKS_PER_SEC);
		metrics_gauge(&process, "process_resident_memory_bytes", "Resident memory.",
			      resident_bytes());
		metrics_gauge(&process, "process_open_fds", "Open file descriptors.",
			      open_descriptors());
		metrics_gauge(&process, "process_max_fds", "The limit on open file descriptors.",
			      (double)sysconf(_SC_OPEN_MAX));
	}
	if (collect)
		collect(context, &own);
	return must(json_pack("{si so so}", "pid", getpid(), "process", process.figures, "own",
			      own.figures));
}

json_t *metrics_report(metrics_collector *collect, void *context)
{
	return report(collect, context, true);
}

void bus_offer_metrics(struct bus *bus, metrics_collector *collect, void *context)
{
	bus->collectors =
		xreallocarray(bus->collectors, bus->collector_count + 1, sizeof(*bus->collectors));
	bus->collectors[bus->collector_count++] = (struct bus_collector){ collect, context };
}

static void collect_all(void *context, struct metrics *metrics)
{
	const struct bus *bus = context;

	for (size_t i = 0; i < bus->collector_count; i++)
		bus->collectors[i].collect(bus->collectors[i].context, metrics);
}

static void on_call(void *bus, struct bus_call *call)
{
	bus_answer_json(call,
			report(collect_all, bus, !json_get_bool(bus_call_json(call), "only_own")));
}

void bus_metrics_serve(struct bus *bus)
{
	bus_serve(bus, BUS_VERB_METRICS, on_call, bus);
}
