#include "test/fuzz/fuzz.h"

#include "libcommon/daemon/log.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

/* NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl*) */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	signal(SIGPIPE, SIG_IGN);
	log_set_level(LOG_LEVEL_ERROR);
	fuzz_start();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}

/* Check's assertions come to these two, and Check's own need its runner. */
void _mark_point(const char *file UNUSED, int line UNUSED)
{
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
	va_list args;

	va_start(args, msg);
	fprintf(stderr, "%s:%d: %s: ", file, line, expr);
	if (msg)
		vfprintf(stderr, msg, args);
	fputc('\n', stderr);
	va_end(args);
	abort();
}
/* NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl*) */

const char *tcase_name(void)
{
	return "fuzzing";
}

__attribute__((weak)) void fuzz_start(void)
{
}

bool fuzz_next_piece(struct reader *input, struct reader *piece)
{
	static const char mark[] = "\n--\n";
	static uint8_t *copy;
	size_t left = input->left;

	free(copy);
	copy = NULL;
	if (!left)
		return false;

	const uint8_t *start = input->at;
	const uint8_t *end = memmem(start, left, mark, strlen(mark));
	size_t size = end ? (size_t)(end - start) : left;

	read_bytes(input, end ? size + strlen(mark) : size);
	copy = xmemdup(start, size);
	*piece = reader_of(copy, size);
	return true;
}

char *fuzz_text(const void *data, size_t size)
{
	return memcpy(xcalloc(size + 1, 1), data, size);
}

const char *fuzz_file(const void *data, size_t size)
{
	static char path[32];
	static int file;

	if (!*path) {
		file = memfd_create("input", MFD_CLOEXEC);
		TEXT_SET(path, "/proc/self/fd/%d", file);
	}
	ck_assert(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
	return path;
}

void fuzz_expect_reason(const struct error *error)
{
	ck_assert_msg(*error->text, "a refusal gives no reason");
}

int fuzz_connect(const struct address *address)
{
	static const struct linger reset = { .l_onoff = 1 };
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	/* libFuzzer's alarm interrupts calls. */
	ck_assert_msg(TEMP_FAILURE_RETRY(connect(fd, &address->any, address->length)) == 0 ||
			      errno == EISCONN,
		      "cannot connect: %m");
	return fd;
}
