#include "fleetd/metrics/exposition.h"
#include "libcommon/bus/metrics.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

static void collect(void *context UNUSED, struct metrics *metrics)
{
	metrics_counter(metrics, "bytes_total", "Bytes\\\nread.", 123456789012345.0);
	metrics_gauge(metrics, "unknown", "Left out.", NAN);
	metrics_label(metrics, "stray", "label");
	metrics_gauge(metrics, "volts", "Volts.", 11.5);
	metrics_label(metrics, "board", "a\"} 1\nup 0");
	metrics_gauge(metrics, "bad name", "Left out.", 1);
	metrics_gauge(metrics, "bad_label", "Left out.", 1);
	metrics_label(metrics, "client", "another");
}

START_TEST(samples_stand_together_and_text_stays_text)
{
	json_t *page = json_object(), *report = metrics_report(collect, NULL), *figure;
	size_t index, length;

	json_array_foreach(json_object_get(report, "own"), index, figure)
		exposition_add(page, "one", figure);
	exposition_add(page, "two", json_array_get(json_object_get(report, "own"), 0));

	char *text = exposition_text(page, &length);

	ck_assert_str_eq(text, "# HELP muster_bytes_total Bytes\\\\\\nread.\n"
			       "# TYPE muster_bytes_total counter\n"
			       "muster_bytes_total{client=\"one\"} 123456789012345\n"
			       "muster_bytes_total{client=\"two\"} 123456789012345\n"
			       "# HELP muster_volts Volts.\n"
			       "# TYPE muster_volts gauge\n"
			       "muster_volts{client=\"one\",board=\"a\\\"} 1\\nup 0\"} 11.5\n");
	free(text);
	json_decref(report);
	json_decref(page);
}
END_TEST

TEST_MAIN(30, ONCE(samples_stand_together_and_text_stays_text))
