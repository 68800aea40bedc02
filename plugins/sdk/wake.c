#include "plugins/sdk/wake.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct doorbell {
	int fd;
	struct event *event;
	void (*rung)(void *context);
	void *context;
};

static void on_ring(evutil_socket_t fd, short what UNUSED, void *context)
{
	const struct doorbell *bell = context;
	eventfd_t rings;

	if (eventfd_read(fd, &rings) == 0)
		bell->rung(bell->context);
}

struct doorbell *doorbell_new(struct event_base *base, void (*rung)(void *context), void *context)
{
	struct doorbell *bell = NEW(struct doorbell);

	bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bell->fd < 0)
		log_fatal("cannot open an event descriptor: %m");
	bell->event = must(event_new(base, bell->fd, EV_READ | EV_PERSIST, on_ring, bell));
	bell->rung = rung;
	bell->context = context;
	event_add(bell->event, NULL);
	return bell;
}

void doorbell_ring(struct doorbell *bell)
{
	eventfd_write(bell->fd, 1);
}

void doorbell_free(struct doorbell *bell)
{
	event_free(bell->event);
	close(bell->fd);
	free(bell);
}

void wake_sleep(sem_t *wake, int64_t delay_ms)
{
	const struct timespec until = clock_deadline(delay_ms);

	while (sem_clockwait(wake, CLOCK_MONOTONIC, &until) != 0 && errno == EINTR)
		;
}
