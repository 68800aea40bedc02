#include "fleetd/ctl/poll_timer.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { FIRST_POLL_MS = 5 };

static volatile sig_atomic_t interrupted;

struct poll_timer poll_timer_growing(int64_t longest_ms)
{
	return (struct poll_timer){ clock_now_ms(), FIRST_POLL_MS, longest_ms };
}

struct poll_timer poll_timer_fixed(int64_t period_ms)
{
	return (struct poll_timer){ clock_now_ms(), period_ms, period_ms };
}

double poll_timer_seconds(const struct poll_timer *timer)
{
	return (double)(clock_now_ms() - timer->began_ms) / 1000;
}

bool poll_timer_sleep(struct poll_timer *timer, double limit_s)
{
	double left_s = fmax(limit_s - poll_timer_seconds(timer), 0);

	fflush(stdout);
	if (!interrupted)
		usleep((useconds_t)fmin(1e3 * (double)timer->pause_ms, 1e6 * left_s));
	timer->pause_ms = backoff_ms(timer->pause_ms, timer->longest_ms, 1);
	return !interrupted && poll_timer_seconds(timer) < limit_s;
}

static void on_signal(int number UNUSED)
{
	interrupted = true;
}

void poll_timer_end_on_signal(int signal_number)
{
	signal(signal_number, on_signal);
}
