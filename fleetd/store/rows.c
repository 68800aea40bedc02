#include "fleetd/store/rows.h"

#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

struct entry {
	int64_t seq, time_ms;
	bool ok;
	const char *operator_name, *vehicle, *command, *message, *job_id, *site;
};

static const char *null_if_empty(const char *text)
{
	return *text ? text : NULL;
}

static void write_entry(struct json_writer *out, const struct entry *entry)
{
	/* DroneOS's clients know a vehicle's own reports by the operator px4. */
	bool from_vehicle = strcmp(entry->operator_name, OPERATOR_VEHICLE) == 0;
	char time[CLOCK_TEXT_SIZE];

	clock_format(entry->time_ms, time);
	json_write_integer(out, "seq", entry->seq);
	json_write_text(out, "time", time);
	json_write_text(out, "operator", from_vehicle ? "px4" : entry->operator_name);
	json_write_text(out, "drone", null_if_empty(entry->vehicle));
	json_write_text(out, "command", entry->command);
	json_write_bool(out, "ok", entry->ok);
	json_write_text(out, "message", entry->message);
	json_write_text(out, "job_id", null_if_empty(entry->job_id));
	json_write_text(out, "site", null_if_empty(entry->site));
}

/* False, with nothing written, unless the column holds a JSON object. */
static bool write_stored_object(struct json_writer *out, const char *key, sqlite3_stmt *row,
				int column)
{
	const char *text = db_column_text(row, column);
	size_t length = sqlite3_column_bytes(row, column);
	bool is_empty = length == 2 && strcmp(text, "{}") == 0;
	json_t *parsed = is_empty ? NULL : db_column_json(row, column);
	bool whole = is_empty || json_is_object(parsed);

	if (whole)
		json_write_raw(out, key, text, length);
	json_decref(parsed);
	return whole;
}

void row_write_entry_members(struct json_writer *out, sqlite3_stmt *row)
{
	write_entry(out, &(struct entry){
				 .seq = sqlite3_column_int64(row, ENTRY_SEQ),
				 .time_ms = sqlite3_column_int64(row, ENTRY_TIME_MS),
				 .ok = sqlite3_column_int(row, ENTRY_OK),
				 .operator_name = db_column_text(row, ENTRY_OPERATOR),
				 .vehicle = db_column_text(row, ENTRY_VEHICLE),
				 .command = db_column_text(row, ENTRY_COMMAND),
				 .message = db_column_text(row, ENTRY_MESSAGE),
				 .job_id = db_column_text(row, ENTRY_JOB_ID),
				 .site = db_column_text(row, ENTRY_SITE),
			 });
	if (write_stored_object(out, "args", row, ENTRY_ARGS))
		return;
	json_write_raw(out, "args", "{}", 2);
	json_write_bool(out, "damaged", true);
}

void entry_write_members(struct json_writer *out, const json_t *entry)
{
	const json_t *args = json_object_get(entry, "args");

	write_entry(out, &(struct entry){
				 .seq = json_get_integer(entry, "seq"),
				 .time_ms = json_get_integer(entry, "time_ms"),
				 .ok = json_get_bool(entry, "ok"),
				 .operator_name = json_get_text(entry, "operator"),
				 .vehicle = json_get_text(entry, "drone"),
				 .command = json_get_text(entry, "command"),
				 .message = json_get_text(entry, "message"),
				 .job_id = json_get_text(entry, "job_id"),
				 .site = json_get_text(entry, "site"),
			 });
	json_begin_object(out, "args");
	json_write_members(out, args);
	json_end_object(out);
}

/* A job whose document cannot be read is rebuilt from its other columns. */
void row_write_job(struct json_writer *out, const char *key, sqlite3_stmt *row, int first)
{
	static const char *const texts[] = { "id",    "drone",	"plugin", "operator", "started",
					     "ended", "result", "reason", "site" };
	static const char unknown[] = "\"status\":\"ended\",\"args\":{},\"text\":\"\",\"links\":{},"
				      "\"paused\":false,\"progress\":null,\"damaged\":true";

	if (write_stored_object(out, key, row, first))
		return;
	json_begin_object(out, key);
	json_write_integer(out, "seq", sqlite3_column_int64(row, first + 1));
	for (int i = 0; i < (int)ARRAY_LEN(texts); i++)
		json_write_text(out, texts[i],
				(const char *)sqlite3_column_text(row, first + 2 + i));
	json_write_raw(out, NULL, unknown, strlen(unknown));
	json_end_object(out);
}
