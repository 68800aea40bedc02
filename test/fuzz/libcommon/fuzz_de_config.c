/* de_comm's configuration file, and the same text as its state file. */
#include "libcommon/de/config.h"
#include "test/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	struct de_config config;
	struct error error = { "" };

	if (de_config_read(&config, path, path, &error))
		de_config_free(&config);
	else
		fuzz_expect_reason(&error);
}
