#include "libcommon/daemon/saver.h"

#include "libcommon/base/file.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct change {
	char *path, *text;
	saver_done *done;
	void *context;
	bool stored;
	struct error error;
};

/* While any change waits, a thread has the first. */
struct saver {
	struct change queue[SAVER_QUEUE_LIMIT];
	size_t count;
	pthread_t thread;
	bool threaded;
	int finished_fd;
	struct event *finished;
};

static void *store_first(void *context)
{
	struct saver *saver = context;
	struct change *change = saver->queue;

	if (change->text)
		change->stored = file_replace(change->path, change->text, strlen(change->text),
					      &change->error);
	else
		change->stored = unlink(change->path) == 0 || errno == ENOENT ||
				 FAIL(&change->error, "%s: %m", change->path);
	eventfd_write(saver->finished_fd, 1);
	return NULL;
}

static void start_first(struct saver *saver)
{
	saver->threaded = pthread_create(&saver->thread, NULL, store_first, saver) == 0;
	if (saver->threaded)
		return;
	error_set(&saver->queue->error, "%s: no thread can be started", saver->queue->path);
	eventfd_write(saver->finished_fd, 1);
}

static void finish_first(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct saver *saver = context;
	eventfd_t count;

	if (saver->threaded)
		pthread_join(saver->thread, NULL);
	eventfd_read(saver->finished_fd, &count);

	struct change change = *saver->queue;

	memmove(saver->queue, saver->queue + 1, --saver->count * sizeof(change));
	if (saver->count)
		start_first(saver);
	change.done(change.context, change.stored ? NULL : &change.error);
	free(change.path);
	free(change.text);
}

struct saver *saver_new(struct event_base *base)
{
	struct saver *saver = NEW(struct saver);

	saver->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	must(saver->finished_fd >= 0 ? saver : NULL);
	saver->finished = must(
		event_new(base, saver->finished_fd, EV_READ | EV_PERSIST, finish_first, saver));
	event_add(saver->finished, NULL);
	return saver;
}

bool saver_put(struct saver *saver, const char *path, char *text, saver_done *done, void *context,
	       struct error *error)
{
	if (saver->count == SAVER_QUEUE_LIMIT) {
		free(text);
		return FAIL(error, "the disk is too slow: %d changes are waiting for it",
			    SAVER_QUEUE_LIMIT);
	}
	saver->queue[saver->count++] = (struct change){
		.path = xstrdup(path), .text = text, .done = done, .context = context
	};
	if (saver->count == 1)
		start_first(saver);
	return true;
}

void saver_drain(struct saver *saver)
{
	while (saver->count)
		finish_first(-1, 0, saver);
}

void saver_free(struct saver *saver)
{
	saver_drain(saver);
	event_free(saver->finished);
	close(saver->finished_fd);
	free(saver);
}
