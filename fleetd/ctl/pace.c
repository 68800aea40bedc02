#include "fleetd/ctl/pace.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { FIRST_POLL_MS = 5 };

static volatile sig_atomic_t interrupted;

struct pace pace_of_polls(int64_t longest_ms)
{
	return (struct pace){ clock_now_ms(), FIRST_POLL_MS, longest_ms };
}

struct pace pace_of_beats(int64_t period_ms)
{
	return (struct pace){ clock_now_ms(), period_ms, period_ms };
}

double pace_seconds(const struct pace *pace)
{
	return (double)(clock_now_ms() - pace->began_ms) / 1000;
}

bool pace_rest(struct pace *pace, double limit_s)
{
	double left_s = fmax(limit_s - pace_seconds(pace), 0);

	fflush(stdout);
	if (!interrupted)
		usleep((useconds_t)fmin(1e3 * (double)pace->pause_ms, 1e6 * left_s));
	pace->pause_ms = backoff_ms(pace->pause_ms, pace->longest_ms, 1);
	return !interrupted && pace_seconds(pace) < limit_s;
}

static void on_signal(int number UNUSED)
{
	interrupted = true;
}

void pace_catch(int signal_number)
{
	signal(signal_number, on_signal);
}
