/* Writes, lists and reads flight log files, and removes the oldest when over budget. */
#include "libcommon/flightlog/store.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/flightlog/position.h"
#include "libcommon/flightlog/summary.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 4096,
	MAX_SUMMARY_BYTES = 1 << 20,
};

struct log {
	char id[FLIGHT_ID_SIZE];
	int64_t bytes;
};

struct flight_store {
	int folder;
	char *path;
	int64_t budget_bytes;
	struct log *logs; /* the oldest first */
	size_t count;
	bool failing;

	/* The flight under way, whose file is the last log once it has been made. */
	bool flying, unsynced;
	int file;
	struct flight_summary summary;
	struct flight_record told[FLIGHT_END]; /* the last event of each type */

	struct position_file position;
};

struct file_name {
	char text[FLIGHT_ID_SIZE + 8];
};

static struct file_name name_of(const char *id, const char *suffix)
{
	struct file_name name;

	TEXT_SET(name.text, "%s.%s", id, suffix);
	return name;
}

static int open_in(const struct flight_store *store, const char *name, int flags)
{
	return openat(store->folder, name, flags | O_CLOEXEC, 0600);
}

static bool succeeded(struct flight_store *store, bool ok)
{
	if (!ok && !store->failing)
		log_error("cannot write flight logs in %s: %m", store->path);
	if (ok && store->failing)
		log_info("writing flight logs again");
	store->failing = !ok;
	return ok;
}

/* Reading */

int64_t flight_store_read(const struct flight_store *store, const char *id, int64_t offset,
			  uint8_t *out)
{
	int file =
		flight_id_is_valid(id) ? open_in(store, name_of(id, "flight").text, O_RDONLY) : -1;

	if (file < 0)
		return -1;

	int64_t length = pread(file, out, FLIGHT_PIECE_BYTES, offset);

	close(file);
	return length < 0 ? -1 : length - length % FLIGHT_RECORD_SIZE;
}

/* False if the log is not one that this version can read. `told` may be NULL. */
static bool scan(const struct flight_store *store, const char *id, struct flight_summary *summary,
		 struct flight_record *told)
{
	uint8_t *piece = xmalloc(FLIGHT_PIECE_BYTES);
	struct flight_record record;
	bool readable = true;
	int64_t length;

	for (int64_t offset = 0; (length = flight_store_read(store, id, offset, piece)) > 0;
	     offset += length) {
		for (int64_t at = 0; at < length; at += FLIGHT_RECORD_SIZE) {
			if (!flight_record_decode(piece + at, &record))
				continue;
			readable &= record.version <= FLIGHT_VERSION;
			flight_summary_add(summary, &record);
			if (told && record.type != FLIGHT_END)
				told[record.type] = record;
		}
	}
	free(piece);
	return readable && length == 0;
}

/* The summary file is only a cache: one that is missing or damaged is made again from the log. */
static json_t *keep_summary(const struct flight_store *store, const char *id,
			    const struct flight_summary *summary)
{
	json_t *json = flight_summary_to_json(summary, id);
	int file = open_in(store, name_of(id, "json").text, O_WRONLY | O_CREAT | O_TRUNC);

	if (file >= 0) {
		char *text = json_to_text(json);

		dprintf(file, "%s", text);
		free(text);
		close(file);
	}
	return json;
}

static json_t *summary_of(const struct flight_store *store, const struct log *log)
{
	if (store->file >= 0 && log == &store->logs[store->count - 1])
		return flight_summary_to_json(&store->summary, log->id);

	char *path = xasprintf("%s/%s.json", store->path, log->id);
	struct flight_summary summary = { 0 };
	struct error ignored;
	json_t *json = json_parse_file(path, MAX_SUMMARY_BYTES, &ignored);

	free(path);
	if (strcmp(json_get_text(json, "id"), log->id) == 0)
		return json;
	json_decref(json);
	json = NULL;
	if (scan(store, log->id, &summary, NULL) && summary.samples) {
		if (!*summary.end)
			TEXT_SET(summary.end, "unseen");
		json = keep_summary(store, log->id, &summary);
	}
	flight_summary_clear(&summary);
	return json;
}

static bool has_job(const json_t *summary, const char *job)
{
	const json_t *jobs = json_object_get(summary, "jobs");

	for (size_t i = 0; i < json_array_size(jobs); i++)
		if (strcmp(json_string_value(json_array_get(jobs, i)) ?: "", job) == 0)
			return true;
	return false;
}

/* One at a time: a summary's tree is ten times its text, and this thread's heap never shrinks. */
void flight_store_list(struct flight_store *store, const char *job, const char *before,
		       size_t limit, struct json_writer *out)
{
	size_t listed = 0;

	for (size_t i = store->count; i-- && listed < limit;) {
		const struct log *log = &store->logs[i];

		if ((*before && strcmp(log->id, before) >= 0) ||
		    faccessat(store->folder, name_of(log->id, "flight").text, F_OK, 0) != 0)
			continue;

		json_t *summary = summary_of(store, log);

		if (summary && (!*job || has_job(summary, job))) {
			json_write_value(out, NULL, summary);
			listed++;
		}
		json_decref(summary);
	}
}

/* Writing */

static void add_log(struct flight_store *store, const char *id, int64_t bytes)
{
	store->logs = xreallocarray(store->logs, store->count + 1, sizeof(*store->logs));
	store->logs[store->count] = (struct log){ .bytes = bytes };
	TEXT_SET(store->logs[store->count].id, "%s", id);
	store->count++;
}

/* In whole blocks, with one for its summary. */
static int64_t footprint(const struct log *log)
{
	return roundup(log->bytes, BLOCK_BYTES) + BLOCK_BYTES;
}

static void keep_to_budget(struct flight_store *store)
{
	int64_t total = 0;
	size_t gone = 0;

	for (size_t i = 0; i < store->count; i++)
		total += footprint(&store->logs[i]);
	for (; total > store->budget_bytes && gone + 1 < store->count; gone++) {
		const char *id = store->logs[gone].id;

		log_info("removing flight %s, to keep the logs within their budget", id);
		unlinkat(store->folder, name_of(id, "json").text, 0);
		unlinkat(store->folder, name_of(id, "flight").text, 0);
		total -= footprint(&store->logs[gone]);
	}
	store->count -= gone;
	if (gone)
		memmove(store->logs, store->logs + gone, store->count * sizeof(*store->logs));
}

static void write_record(struct flight_store *store, const struct flight_record *record)
{
	struct log *log = &store->logs[store->count - 1];

	if (!succeeded(store, flight_record_write(record, store->file, log->bytes)))
		return;
	log->bytes += FLIGHT_RECORD_SIZE;
	store->unsynced = true;
	flight_summary_add(&store->summary, record);
	if (log->bytes % BLOCK_BYTES == FLIGHT_RECORD_SIZE)
		keep_to_budget(store);
}

/* Ids always rise, even if the clock has gone back, so that the newest log is never the first to
 * be removed. */
static void choose_id(const struct flight_store *store, int64_t wall_ms, char id[FLIGHT_ID_SIZE])
{
	const char *newest = store->count ? store->logs[store->count - 1].id : "";
	struct tm time = { 0 };

	if (strptime(newest, "%Y%m%d-%H%M%S", &time))
		wall_ms = MAX(wall_ms, ((int64_t)timegm(&time) + 1) * 1000);
	flight_id_format(wall_ms, id);
}

/* A new file starts with the latest event of each type, so that it can be read by itself. */
static bool make_file(struct flight_store *store, int64_t wall_ms)
{
	char id[FLIGHT_ID_SIZE];

	choose_id(store, wall_ms, id);

	struct file_name name = name_of(id, "flight");
	struct flight_record header =
		flight_event_of(FLIGHT_HEADER, store->told[FLIGHT_HEADER].text, wall_ms);

	store->file = open_in(store, name.text, O_WRONLY | O_CREAT | O_EXCL);
	if (!succeeded(store, store->file >= 0 && flight_record_write(&header, store->file, 0))) {
		if (store->file >= 0) {
			close(store->file);
			unlinkat(store->folder, name.text, 0);
		}
		store->file = -1;
		return false;
	}
	fsync(store->folder);
	log_info("recording flight %s", id);
	add_log(store, id, FLIGHT_RECORD_SIZE);
	keep_to_budget(store);
	for (int type = FLIGHT_MODEL; type < FLIGHT_END; type++) {
		store->told[type].wall_ms = wall_ms;
		if (*store->told[type].text)
			write_record(store, &store->told[type]);
	}
	return true;
}

static void finish_file(struct flight_store *store, const char *cause)
{
	struct flight_record end = flight_event_of(FLIGHT_END, cause, store->summary.ended_ms);

	if (store->file < 0)
		return;
	write_record(store, &end);
	flight_store_sync(store);
	close(store->file);
	store->file = -1;
	TEXT_SET(store->summary.end, "%s", cause);
	json_decref(keep_summary(store, store->logs[store->count - 1].id, &store->summary));
	flight_summary_clear(&store->summary);
}

void flight_store_append(struct flight_store *store, const struct flight_record *record)
{
	if (record->type == FLIGHT_HEADER || record->type == FLIGHT_END) {
		finish_file(store, record->type == FLIGHT_END ? record->text : "unseen");
		memset(store->told, 0, sizeof(store->told));
		store->told[FLIGHT_HEADER] = *record;
		store->flying = record->type == FLIGHT_HEADER;
		return;
	}
	if (!store->flying)
		return;
	if (store->file >= 0 && store->logs[store->count - 1].bytes + FLIGHT_RECORD_SIZE >=
					MIN(FLIGHT_MAX_BYTES, store->budget_bytes / 2))
		finish_file(store, "continued");
	if (record->type != FLIGHT_SAMPLE)
		store->told[record->type] = *record;
	if (store->file >= 0 ||
	    (record->type == FLIGHT_SAMPLE && make_file(store, record->wall_ms)))
		write_record(store, record);
}

void flight_store_sync(struct flight_store *store)
{
	if (store->unsynced && store->file >= 0 && fdatasync(store->file) != 0)
		succeeded(store, false);
	store->unsynced = false;
	position_file_sync(&store->position);
}

void flight_store_keep_position(struct flight_store *store, const struct flight_record *sample)
{
	if (!position_file_write(&store->position, sample))
		succeeded(store, false);
}

bool flight_store_position(const struct flight_store *store, struct flight_record *out)
{
	*out = store->position.sample;
	return flight_has_position(out);
}

/* Opening */

static void find_logs(struct flight_store *store)
{
	struct dirent **entries = NULL;
	int count = scandir(store->path, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char id[FLIGHT_ID_SIZE];
		struct stat about;

		TEXT_SET(id, "%s", name);
		if (flight_id_is_valid(id) && strcmp(name, name_of(id, "flight").text) == 0 &&
		    fstatat(store->folder, name, &about, 0) == 0)
			add_log(store, id, about.st_size - about.st_size % FLIGHT_RECORD_SIZE);
		free(entries[i]);
	}
	free(entries);
}

static void reopen_newest(struct flight_store *store)
{
	const struct log *log = &store->logs[store->count - 1];
	struct file_name name = name_of(log->id, "flight");
	bool readable = scan(store, log->id, &store->summary, store->told);
	const struct flight_record *sample = &store->told[FLIGHT_SAMPLE];

	/* After a power cut, the log may hold a newer position than the position file. */
	if (readable && flight_has_position(sample) &&
	    sample->wall_ms > store->position.sample.wall_ms)
		store->position.sample = *sample;
	if (readable && !store->summary.samples && log->bytes < BLOCK_BYTES) {
		unlinkat(store->folder, name.text, 0);
		store->count--;
	} else if (readable && store->summary.samples && !*store->summary.end) {
		store->file = open_in(store, name.text, O_WRONLY);
	}
	store->flying = store->file >= 0;
	if (!store->flying)
		flight_summary_clear(&store->summary);
}

struct flight_store *flight_store_open(const char *folder, int64_t budget_bytes)
{
	struct flight_store *store = NEW(struct flight_store);
	struct error error;

	store->path = xstrdup(folder);
	store->budget_bytes = budget_bytes;
	store->file = -1;
	if (!file_make_folders(folder, &error))
		log_error("%s", error.text);
	store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	store->position = position_file_open(store->folder);
	find_logs(store);
	if (store->count)
		reopen_newest(store);
	keep_to_budget(store);
	return store;
}

int64_t flight_store_unfinished(const struct flight_store *store)
{
	return store->file >= 0 ? store->summary.ended_ms : 0;
}

void flight_store_close(struct flight_store *store)
{
	const int files[] = { store->file, store->folder };

	position_file_close(&store->position);
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		if (files[i] >= 0) {
			fsync(files[i]);
			close(files[i]);
		}
	}
	flight_summary_clear(&store->summary);
	free(store->logs);
	free(store->path);
	free(store);
}
