#include "libcommon/daemon/saver.h"

#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/daemon/worker.h"

#include <stdlib.h>
#include <string.h>

struct saver {
	struct worker *worker;
	bool owns_worker;
	size_t outstanding;
};

struct change {
	struct saver *saver;
	char *path, *text;
	saver_done *done;
	void *context;
	bool stored;
	struct error error;
};

static void store(void *context)
{
	struct change *change = context;

	if (change->text)
		change->stored = file_replace(change->path, change->text, strlen(change->text),
					      &change->error);
	else
		change->stored = file_remove(change->path, &change->error);
}

static void on_stored(void *context)
{
	struct change *change = context;

	change->saver->outstanding--;
	change->done(change->context, change->stored ? NULL : &change->error);
	free(change->path);
	free(change->text);
	free(change);
}

struct saver *saver_new_on(struct worker *worker)
{
	struct saver *saver = NEW(struct saver);

	saver->worker = worker;
	return saver;
}

struct saver *saver_new(struct event_base *base)
{
	struct error error;
	struct saver *saver = saver_new_on(worker_new(base, &error));

	if (!saver->worker)
		log_fatal("%s", error.text);
	saver->owns_worker = true;
	return saver;
}

bool saver_put(struct saver *saver, const char *path, char *text, saver_done *done, void *context,
	       struct error *error)
{
	if (saver->outstanding == SAVER_QUEUE_LIMIT) {
		free(text);
		return FAIL(error, "the disk is too slow: %d changes are waiting for it",
			    SAVER_QUEUE_LIMIT);
	}

	struct change *change = NEW(struct change);

	*change = (struct change){ .saver = saver,
				   .path = xstrdup(path),
				   .text = text,
				   .done = done,
				   .context = context };
	saver->outstanding++;
	worker_submit(saver->worker, store, on_stored, change);
	return true;
}

void saver_drain(struct saver *saver)
{
	if (saver->outstanding)
		worker_drain(saver->worker);
}

void saver_free(struct saver *saver)
{
	saver_drain(saver);
	if (saver->owns_worker)
		worker_free(saver->worker);
	free(saver);
}
