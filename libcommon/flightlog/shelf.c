#include "libcommon/flightlog/shelf.h"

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

struct flight_shelf {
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

static int open_in(const struct flight_shelf *shelf, const char *name, int flags)
{
	return openat(shelf->folder, name, flags | O_CLOEXEC, 0600);
}

static bool succeeded(struct flight_shelf *shelf, bool ok)
{
	if (!ok && !shelf->failing)
		log_error("cannot write flight logs in %s: %m", shelf->path);
	if (ok && shelf->failing)
		log_info("writing flight logs again");
	shelf->failing = !ok;
	return ok;
}

/* Reading */

int64_t flight_shelf_read(const struct flight_shelf *shelf, const char *id, int64_t offset,
			  uint8_t *out)
{
	int file =
		flight_id_is_valid(id) ? open_in(shelf, name_of(id, "flight").text, O_RDONLY) : -1;

	if (file < 0)
		return -1;

	int64_t length = pread(file, out, FLIGHT_PIECE_BYTES, offset);

	close(file);
	return length < 0 ? -1 : length - length % FLIGHT_RECORD_SIZE;
}

/* False if the log is not one that this version can read. `told` may be NULL. */
static bool scan(const struct flight_shelf *shelf, const char *id, struct flight_summary *summary,
		 struct flight_record *told)
{
	uint8_t *piece = xmalloc(FLIGHT_PIECE_BYTES);
	struct flight_record record;
	bool readable = true;
	int64_t length;

	for (int64_t offset = 0; (length = flight_shelf_read(shelf, id, offset, piece)) > 0;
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

/* Only a shortcut: one that is missing or damaged is made again from the log. */
static json_t *keep_summary(const struct flight_shelf *shelf, const char *id,
			    const struct flight_summary *summary)
{
	json_t *json = flight_summary_to_json(summary, id);
	int file = open_in(shelf, name_of(id, "json").text, O_WRONLY | O_CREAT | O_TRUNC);

	if (file >= 0) {
		char *text = json_to_text(json);

		dprintf(file, "%s", text);
		free(text);
		close(file);
	}
	return json;
}

static json_t *summary_of(const struct flight_shelf *shelf, const struct log *log)
{
	if (shelf->file >= 0 && log == &shelf->logs[shelf->count - 1])
		return flight_summary_to_json(&shelf->summary, log->id);

	char *path = xasprintf("%s/%s.json", shelf->path, log->id);
	struct flight_summary summary = { 0 };
	struct error ignored;
	json_t *json = json_parse_file(path, MAX_SUMMARY_BYTES, &ignored);

	free(path);
	if (strcmp(json_get_text(json, "id"), log->id) == 0)
		return json;
	json_decref(json);
	json = NULL;
	if (scan(shelf, log->id, &summary, NULL) && summary.samples) {
		if (!*summary.end)
			TEXT_SET(summary.end, "unseen");
		json = keep_summary(shelf, log->id, &summary);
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
void flight_shelf_list(struct flight_shelf *shelf, const char *job, const char *before,
		       size_t limit, struct json_writer *out)
{
	size_t listed = 0;

	for (size_t i = shelf->count; i-- && listed < limit;) {
		const struct log *log = &shelf->logs[i];

		if ((*before && strcmp(log->id, before) >= 0) ||
		    faccessat(shelf->folder, name_of(log->id, "flight").text, F_OK, 0) != 0)
			continue;

		json_t *summary = summary_of(shelf, log);

		if (summary && (!*job || has_job(summary, job))) {
			json_write_value(out, NULL, summary);
			listed++;
		}
		json_decref(summary);
	}
}

/* Writing */

static void add_log(struct flight_shelf *shelf, const char *id, int64_t bytes)
{
	shelf->logs = xreallocarray(shelf->logs, shelf->count + 1, sizeof(*shelf->logs));
	shelf->logs[shelf->count] = (struct log){ .bytes = bytes };
	TEXT_SET(shelf->logs[shelf->count].id, "%s", id);
	shelf->count++;
}

/* In whole blocks, with one for its summary. */
static int64_t footprint(const struct log *log)
{
	return roundup(log->bytes, BLOCK_BYTES) + BLOCK_BYTES;
}

static void keep_to_budget(struct flight_shelf *shelf)
{
	int64_t total = 0;
	size_t gone = 0;

	for (size_t i = 0; i < shelf->count; i++)
		total += footprint(&shelf->logs[i]);
	for (; total > shelf->budget_bytes && gone + 1 < shelf->count; gone++) {
		const char *id = shelf->logs[gone].id;

		log_info("removing flight %s, to keep the logs within their budget", id);
		unlinkat(shelf->folder, name_of(id, "json").text, 0);
		unlinkat(shelf->folder, name_of(id, "flight").text, 0);
		total -= footprint(&shelf->logs[gone]);
	}
	shelf->count -= gone;
	if (gone)
		memmove(shelf->logs, shelf->logs + gone, shelf->count * sizeof(*shelf->logs));
}

static void write_record(struct flight_shelf *shelf, const struct flight_record *record)
{
	struct log *log = &shelf->logs[shelf->count - 1];

	if (!succeeded(shelf, flight_record_write(record, shelf->file, log->bytes)))
		return;
	log->bytes += FLIGHT_RECORD_SIZE;
	shelf->unsynced = true;
	flight_summary_add(&shelf->summary, record);
	if (log->bytes % BLOCK_BYTES == FLIGHT_RECORD_SIZE)
		keep_to_budget(shelf);
}

/* Ids always rise, even if the clock has gone back, so that the newest log is never the first to
 * be removed. */
static void choose_id(const struct flight_shelf *shelf, int64_t wall_ms, char id[FLIGHT_ID_SIZE])
{
	const char *newest = shelf->count ? shelf->logs[shelf->count - 1].id : "";
	struct tm time = { 0 };

	if (strptime(newest, "%Y%m%d-%H%M%S", &time))
		wall_ms = MAX(wall_ms, ((int64_t)timegm(&time) + 1) * 1000);
	flight_id_format(wall_ms, id);
}

/* It opens with the events in force, so that it stands alone. */
static bool make_file(struct flight_shelf *shelf, int64_t wall_ms)
{
	char id[FLIGHT_ID_SIZE];

	choose_id(shelf, wall_ms, id);

	struct file_name name = name_of(id, "flight");
	struct flight_record header =
		flight_event_of(FLIGHT_HEADER, shelf->told[FLIGHT_HEADER].text, wall_ms);

	shelf->file = open_in(shelf, name.text, O_WRONLY | O_CREAT | O_EXCL);
	if (!succeeded(shelf, shelf->file >= 0 && flight_record_write(&header, shelf->file, 0))) {
		if (shelf->file >= 0) {
			close(shelf->file);
			unlinkat(shelf->folder, name.text, 0);
		}
		shelf->file = -1;
		return false;
	}
	fsync(shelf->folder);
	log_info("recording flight %s", id);
	add_log(shelf, id, FLIGHT_RECORD_SIZE);
	keep_to_budget(shelf);
	for (int type = FLIGHT_MODEL; type < FLIGHT_END; type++) {
		shelf->told[type].wall_ms = wall_ms;
		if (*shelf->told[type].text)
			write_record(shelf, &shelf->told[type]);
	}
	return true;
}

static void finish_file(struct flight_shelf *shelf, const char *cause)
{
	struct flight_record end = flight_event_of(FLIGHT_END, cause, shelf->summary.ended_ms);

	if (shelf->file < 0)
		return;
	write_record(shelf, &end);
	flight_shelf_sync(shelf);
	close(shelf->file);
	shelf->file = -1;
	TEXT_SET(shelf->summary.end, "%s", cause);
	json_decref(keep_summary(shelf, shelf->logs[shelf->count - 1].id, &shelf->summary));
	flight_summary_clear(&shelf->summary);
}

void flight_shelf_append(struct flight_shelf *shelf, const struct flight_record *record)
{
	if (record->type == FLIGHT_HEADER || record->type == FLIGHT_END) {
		finish_file(shelf, record->type == FLIGHT_END ? record->text : "unseen");
		memset(shelf->told, 0, sizeof(shelf->told));
		shelf->told[FLIGHT_HEADER] = *record;
		shelf->flying = record->type == FLIGHT_HEADER;
		return;
	}
	if (!shelf->flying)
		return;
	if (shelf->file >= 0 && shelf->logs[shelf->count - 1].bytes + FLIGHT_RECORD_SIZE >=
					MIN(FLIGHT_MAX_BYTES, shelf->budget_bytes / 2))
		finish_file(shelf, "continued");
	if (record->type != FLIGHT_SAMPLE)
		shelf->told[record->type] = *record;
	if (shelf->file >= 0 ||
	    (record->type == FLIGHT_SAMPLE && make_file(shelf, record->wall_ms)))
		write_record(shelf, record);
}

void flight_shelf_sync(struct flight_shelf *shelf)
{
	if (shelf->unsynced && shelf->file >= 0 && fdatasync(shelf->file) != 0)
		succeeded(shelf, false);
	shelf->unsynced = false;
	position_file_sync(&shelf->position);
}

void flight_shelf_keep_position(struct flight_shelf *shelf, const struct flight_record *sample)
{
	if (!position_file_write(&shelf->position, sample))
		succeeded(shelf, false);
}

bool flight_shelf_position(const struct flight_shelf *shelf, struct flight_record *out)
{
	*out = shelf->position.sample;
	return flight_has_position(out);
}

/* Opening */

static void find_logs(struct flight_shelf *shelf)
{
	struct dirent **entries = NULL;
	int count = scandir(shelf->path, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char id[FLIGHT_ID_SIZE];
		struct stat about;

		TEXT_SET(id, "%s", name);
		if (flight_id_is_valid(id) && strcmp(name, name_of(id, "flight").text) == 0 &&
		    fstatat(shelf->folder, name, &about, 0) == 0)
			add_log(shelf, id, about.st_size - about.st_size % FLIGHT_RECORD_SIZE);
		free(entries[i]);
	}
	free(entries);
}

static void reopen_newest(struct flight_shelf *shelf)
{
	const struct log *log = &shelf->logs[shelf->count - 1];
	struct file_name name = name_of(log->id, "flight");
	bool readable = scan(shelf, log->id, &shelf->summary, shelf->told);
	const struct flight_record *sample = &shelf->told[FLIGHT_SAMPLE];

	/* After a power cut, the log was synced later than the position. */
	if (readable && flight_has_position(sample) &&
	    sample->wall_ms > shelf->position.sample.wall_ms)
		shelf->position.sample = *sample;
	if (readable && !shelf->summary.samples && log->bytes < BLOCK_BYTES) {
		unlinkat(shelf->folder, name.text, 0);
		shelf->count--;
	} else if (readable && shelf->summary.samples && !*shelf->summary.end) {
		shelf->file = open_in(shelf, name.text, O_WRONLY);
	}
	shelf->flying = shelf->file >= 0;
	if (!shelf->flying)
		flight_summary_clear(&shelf->summary);
}

struct flight_shelf *flight_shelf_open(const char *folder, int64_t budget_bytes)
{
	struct flight_shelf *shelf = NEW(struct flight_shelf);
	struct error error;

	shelf->path = xstrdup(folder);
	shelf->budget_bytes = budget_bytes;
	shelf->file = -1;
	if (!file_make_folders(folder, &error))
		log_error("%s", error.text);
	shelf->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	shelf->position = position_file_open(shelf->folder);
	find_logs(shelf);
	if (shelf->count)
		reopen_newest(shelf);
	keep_to_budget(shelf);
	return shelf;
}

int64_t flight_shelf_unfinished(const struct flight_shelf *shelf)
{
	return shelf->file >= 0 ? shelf->summary.ended_ms : 0;
}

void flight_shelf_close(struct flight_shelf *shelf)
{
	const int files[] = { shelf->file, shelf->folder };

	position_file_close(&shelf->position);
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		if (files[i] >= 0) {
			fsync(files[i]);
			close(files[i]);
		}
	}
	flight_summary_clear(&shelf->summary);
	free(shelf->logs);
	free(shelf->path);
	free(shelf);
}
