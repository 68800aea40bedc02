#include "broker/mavlink/daemon/raw_log.h"

#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/daemon/worker.h"
#include "libcommon/flightlog/record.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	FIRST_CHUNK_BYTES = 2 << 10,
	MAX_CHUNK_BYTES = 64 << 10,
	MAX_WAITING_BYTES = 1 << 20,
	MAX_FILE_BYTES = 16 << 20,
	FILES_IN_BUDGET = 8,
	BLOCK_BYTES = 4096,
	WRITE_PERIOD_MS = 1000,
};

struct chunk {
	struct raw_log *log;
	bool is_flight;
	size_t length, size;
	uint8_t bytes[];
};

struct raw_log {
	struct worker *disk;
	char *folder;
	int64_t budget_bytes;
	atomic_size_t waiting_bytes;

	/* The loop's. */
	struct chunk *chunk;
	bool is_armed, is_dropping;
	int64_t write_due_ms;

	/* The worker's. */
	int file;
	int64_t file_bytes;
	bool file_is_flight, is_failing;
};

/* On the worker */

static int64_t file_limit(const struct raw_log *log)
{
	return MIN(log->budget_bytes / FILES_IN_BUDGET, MAX_FILE_BYTES);
}

static int is_log(const struct dirent *entry)
{
	return fnmatch("[0-9]*-*-*-flight.tlog", entry->d_name, 0) == 0 ||
	       fnmatch("[0-9]*-*-*-ground.tlog", entry->d_name, 0) == 0;
}

static int64_t footprint(int folder, const char *name)
{
	struct stat about;

	return fstatat(folder, name, &about, 0) == 0 ? roundup(about.st_size, BLOCK_BYTES) : 0;
}

/* Makes room for one more file. Returns the newest one's number, which orders the files whatever
 * the clock has done. */
static long make_room(const struct raw_log *log, int folder)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, is_log, versionsort);
	long newest = count > 0 ? strtol(entries[count - 1]->d_name, NULL, 10) : 0;
	int64_t total = file_limit(log);

	for (int i = 0; i < count; i++)
		total += footprint(folder, entries[i]->d_name);
	for (int flights_too = 0; flights_too <= 1; flights_too++) {
		for (int i = 0; i < count && total > log->budget_bytes; i++) {
			if (!flights_too && strstr(entries[i]->d_name, "-flight."))
				continue;
			total -= footprint(folder, entries[i]->d_name);
			unlinkat(folder, entries[i]->d_name, 0);
		}
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return newest;
}

static void close_file(struct raw_log *log)
{
	if (log->file >= 0)
		close(log->file);
	log->file = -1;
}

static bool start_file(struct raw_log *log, const struct chunk *first)
{
	char time[FLIGHT_ID_SIZE], name[64];
	struct error ignored;
	uint64_t stamp;

	close_file(log);
	file_make_folders(log->folder, &ignored);

	int folder = open(log->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return false;
	memcpy(&stamp, first->bytes, sizeof(stamp));
	flight_id_format((int64_t)(be64toh(stamp) / 1000), time);
	TEXT_SET(name, "%06lu-%s-%s.tlog", (unsigned long)make_room(log, folder) + 1, time,
		 first->is_flight ? "flight" : "ground");
	log->file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	log->file_bytes = 0;
	log->file_is_flight = first->is_flight;
	close(folder);
	return log->file >= 0;
}

static bool append(struct raw_log *log, const struct chunk *chunk)
{
	if ((log->file < 0 || chunk->is_flight != log->file_is_flight ||
	     log->file_bytes + (int64_t)chunk->length > file_limit(log)) &&
	    !start_file(log, chunk))
		return false;
	if (pwrite(log->file, chunk->bytes, chunk->length, log->file_bytes) ==
	    (ssize_t)chunk->length) {
		log->file_bytes += (int64_t)chunk->length;
		return true;
	}
	/* Readers stop at half a frame. */
	if (ftruncate(log->file, log->file_bytes) != 0)
		close_file(log);
	return false;
}

static void write_chunk(void *context)
{
	struct chunk *chunk = context;
	struct raw_log *log = chunk->log;
	bool ok = append(log, chunk);

	if (!ok && !log->is_failing)
		log_error("cannot write raw logs in %s; is the disk full?", log->folder);
	log->is_failing = !ok;
	log->waiting_bytes -= chunk->size;
	free(chunk);
}

static void finish(void *context)
{
	struct raw_log *log = context;

	close_file(log);
	free(log->folder);
	free(log);
}

/* On the loop */

static void hand_over(struct raw_log *log)
{
	struct chunk *chunk = log->chunk;
	bool has_room = log->waiting_bytes < MAX_WAITING_BYTES;

	if (!chunk)
		return;
	log->chunk = NULL;
	if (!has_room && !log->is_dropping)
		log_warning("the disk is too slow: the raw log in %s will have a gap", log->folder);
	log->is_dropping = !has_room;
	if (!has_room) {
		free(chunk);
		return;
	}
	chunk->is_flight = log->is_armed;
	log->waiting_bytes += chunk->size;
	worker_submit(log->disk, write_chunk, NULL, chunk);
}

static struct chunk *chunk_with_room(struct raw_log *log, size_t needed)
{
	if (log->chunk && log->chunk->length + needed > MAX_CHUNK_BYTES)
		hand_over(log);

	struct chunk head = log->chunk ? *log->chunk : (struct chunk){ .log = log };

	if (head.length + needed > head.size) {
		head.size = MAX(2 * head.size, FIRST_CHUNK_BYTES);
		log->chunk = xreallocarray(log->chunk, 1, sizeof(head) + head.size);
		*log->chunk = head;
	}
	return log->chunk;
}

void raw_log_add(struct raw_log *log, const uint8_t *frame, size_t length)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	uint64_t stamp = htobe64((uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000);
	struct chunk *chunk = chunk_with_room(log, sizeof(stamp) + length);

	memcpy(chunk->bytes + chunk->length, &stamp, sizeof(stamp));
	memcpy(chunk->bytes + chunk->length + sizeof(stamp), frame, length);
	chunk->length += sizeof(stamp) + length;
}

/* The moments of arming and of disarming both belong to the flight. */
void raw_log_step(struct raw_log *log, bool is_armed, int64_t now_ms)
{
	log->is_armed |= is_armed;
	if (now_ms < log->write_due_ms)
		return;
	hand_over(log);
	log->is_armed = is_armed;
	log->write_due_ms = now_ms + WRITE_PERIOD_MS;
}

struct raw_log *raw_log_open(struct worker *disk, const char *dir, const char *vehicle,
			     int64_t budget_bytes)
{
	struct raw_log *log = NEW(struct raw_log);

	log->disk = disk;
	log->folder = xasprintf("%s/tlogs/%s", dir, vehicle);
	log->budget_bytes = budget_bytes;
	log->file = -1;
	return log;
}

void raw_log_close(struct raw_log *log)
{
	hand_over(log);
	worker_submit(log->disk, finish, NULL, log);
}
