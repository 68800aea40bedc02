#include "test/support/tlog.h"

#include "libcommon/base/file.h"
#include "test/support/test.h"

#include <endian.h>
#include <stdlib.h>

enum { SHORTEST_ENTRY = 16, MAX_BYTES = 64 << 20 };

struct tlog_entries tlog_read(const char *path)
{
	struct error error;
	size_t length;
	uint8_t *bytes = (uint8_t *)file_read_bytes(path, MAX_BYTES, &length, &error);

	ck_assert_msg(bytes, "%s", error.text);

	struct tlog_entries entries = {
		.list = xcalloc(length / SHORTEST_ENTRY + 1, sizeof(*entries.list)),
		.bytes = bytes,
	};

	for (size_t at = 0; at < length; entries.count++) {
		struct tlog_entry *entry = &entries.list[entries.count];

		at += sizeof(entry->us);
		if (at > length || mav_parse(bytes + at, length - at, &entry->frame) != MAV_PARSED)
			ck_abort_msg("%s has no frame at byte %zu", path, at);
		memcpy(&entry->us, bytes + at - sizeof(entry->us), sizeof(entry->us));
		entry->us = be64toh(entry->us);
		at += entry->frame.length;
	}
	return entries;
}

void tlog_entries_free(struct tlog_entries *entries)
{
	free(entries->list);
	free(entries->bytes);
}
