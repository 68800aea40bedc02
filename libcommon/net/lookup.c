#include "libcommon/net/lookup.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* The two sides share only a socket, so either may end first. */
struct question {
	struct endpoint endpoint;
	int fd;
};

struct answer {
	struct address address;
	struct error error;
};

struct lookup {
	struct event *answered;
	lookup_handler *done;
	void *context;
};

static void *resolve(void *context)
{
	struct question question = *(struct question *)context;
	struct answer answer = { 0 };

	free(context);
	endpoint_resolve(&question.endpoint, "127.0.0.1", &answer.address, &answer.error);
	send(question.fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(question.fd);
	return NULL;
}

static void on_answer(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct lookup lookup = *(struct lookup *)context;
	struct answer answer = { .error.text = "the lookup gave no answer" };

	recv(fd, &answer, sizeof(answer), MSG_DONTWAIT);
	lookup_cancel(context);
	lookup.done(answer.address.length ? &answer.address : NULL, answer.error.text,
		    lookup.context);
}

struct lookup *lookup_start(struct event_base *base, const struct endpoint *endpoint,
			    lookup_handler *done, void *context)
{
	int fds[2];
	pthread_t thread;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) != 0)
		return NULL;

	struct question *question = NEW(struct question);

	*question = (struct question){ *endpoint, fds[1] };
	if (pthread_create(&thread, NULL, resolve, question) != 0) {
		free(question);
		close(fds[0]);
		close(fds[1]);
		return NULL;
	}
	pthread_detach(thread);

	struct lookup *lookup = NEW(struct lookup);

	lookup->answered = must(event_new(base, fds[0], EV_READ, on_answer, lookup));
	lookup->done = done;
	lookup->context = context;
	event_add(lookup->answered, NULL);
	return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
	if (!lookup)
		return;

	int fd = event_get_fd(lookup->answered);

	event_free(lookup->answered);
	close(fd);
	free(lookup);
}
