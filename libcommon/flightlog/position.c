/* Reads and writes the file with a vehicle's last known position. */
#include "libcommon/flightlog/position.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { SLOTS = 2, SYNC_PERIOD_MS = 60000 };

static const char name[] = "position";

struct position_file position_file_open(int folder)
{
	struct position_file kept = { .folder = folder, .file = -1 };
	uint8_t bytes[1 + SLOTS][FLIGHT_RECORD_SIZE] = { 0 };
	int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
	struct flight_record record;

	if (file < 0)
		return kept;

	bool readable = read(file, bytes, sizeof(bytes)) > 0 &&
			flight_record_decode(bytes[0], &record) && record.version <= FLIGHT_VERSION;

	close(file);
	for (int slot = 1; readable && slot <= SLOTS; slot++) {
		if (flight_record_decode(bytes[slot], &record) && flight_has_position(&record) &&
		    record.wall_ms > kept.sample.wall_ms) {
			kept.sample = record;
			kept.slot = slot;
		}
	}
	return kept;
}

void position_file_close(struct position_file *kept)
{
	if (kept->file < 0)
		return;
	fdatasync(kept->file);
	close(kept->file);
	kept->file = -1;
}

bool position_file_write(struct position_file *kept, const struct flight_record *sample)
{
	if (kept->file < 0) {
		struct flight_record header = flight_event_of(FLIGHT_HEADER, "", sample->wall_ms);

		kept->file = openat(kept->folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
		if (kept->file < 0 || !flight_record_write(&header, kept->file, 0)) {
			position_file_close(kept);
			return false;
		}
	}

	/* Once the clock has gone back, the other slot would pass for the newer. */
	int writes = sample->wall_ms < kept->sample.wall_ms ? SLOTS : 1;

	kept->sample = *sample;
	while (writes--) {
		kept->slot = kept->slot % SLOTS + 1;
		if (!flight_record_write(sample, kept->file, kept->slot * FLIGHT_RECORD_SIZE))
			return false;
	}
	return true;
}

void position_file_sync(struct position_file *kept)
{
	if (kept->file < 0 || llabs(kept->sample.wall_ms - kept->synced_ms) < SYNC_PERIOD_MS)
		return;
	fdatasync(kept->file);
	kept->synced_ms = kept->sample.wall_ms;
}
