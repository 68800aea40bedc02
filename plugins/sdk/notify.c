#include "plugins/sdk/notify.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct notifier {
	int fd;
	struct event *event;
	void (*on_trigger)(void *context);
	void *context;
};

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	const struct notifier *notifier = context;
	eventfd_t count;

	if (eventfd_read(fd, &count) == 0)
		notifier->on_trigger(notifier->context);
}

struct notifier *notifier_new(struct event_base *base, void (*on_trigger)(void *context),
			      void *context)
{
	struct notifier *notifier = NEW(struct notifier);

	notifier->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (notifier->fd < 0)
		log_fatal("cannot open an event descriptor: %m");
	notifier->event =
		must(event_new(base, notifier->fd, EV_READ | EV_PERSIST, on_readable, notifier));
	notifier->on_trigger = on_trigger;
	notifier->context = context;
	event_add(notifier->event, NULL);
	return notifier;
}

void notifier_trigger(struct notifier *notifier)
{
	eventfd_write(notifier->fd, 1);
}

void notifier_free(struct notifier *notifier)
{
	event_free(notifier->event);
	close(notifier->fd);
	free(notifier);
}

void semaphore_wait(sem_t *semaphore, int64_t delay_ms)
{
	const struct timespec until = clock_deadline(delay_ms);

	while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) != 0 && errno == EINTR)
		;
}
