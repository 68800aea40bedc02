/* A plugin's manifest. fleetd stores the checked form, so that must pass again unchanged. */
#include "fleetd/plugins/manifest.h"
#include "test/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	struct error error = { "" };
	json_t *given = json_parse(data, size, &error);
	json_t *manifest = given ? manifest_check(given, &error) : NULL;
	json_t *again = manifest ? manifest_check(manifest, &error) : NULL;

	if (manifest)
		ck_assert(json_equal(manifest, again));
	else
		fuzz_expect_reason(&error);
	json_decref(again);
	json_decref(manifest);
	json_decref(given);
}
