/* `fleetctl plugins new`: a folder with a working plugin, from the SDK's template. */
#include "fleetd/ctl/verbs.h"
#include "libcommon/base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_TEMPLATE_BYTES = 64 << 10 };

static const char *const files[] = { "main.c", "droneos-plugin.json", "Makefile" };

static char *read_template(const char *name)
{
	char relative[64];
	struct error error;

	TEXT_SET(relative, "plugins/sdk/template/%s.in", name);

	char *path = file_shared_path(relative);
	char *text = file_read_text(path, MAX_TEMPLATE_BYTES, NULL, &error);

	if (!text)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	free(path);
	return text;
}

static void write_filled(const char *id, const char *name, const char *prefix, const char *text)
{
	char *path = xasprintf("%s/%s", id, name), *filled;
	size_t length;
	FILE *out = must(open_memstream(&filled, &length));

	while (*text) {
		const char *value = strncmp(text, "@ID@", 4) == 0	? id
				    : strncmp(text, "@PREFIX@", 8) == 0 ? prefix
									: NULL;

		if (value) {
			fputs(value, out);
			text = strchr(text + 1, '@') + 1;
		} else {
			fputc(*text++, out);
		}
	}
	fclose(out);
	ctl_write_output(path, filled, length);
	free(filled);
	free(path);
}

void ctl_new_plugin(const struct ctl *ctl, const char *id)
{
	char *templates[ARRAY_LEN(files)];

	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		templates[i] = read_template(files[i]);
	if (mkdir(id, 0777) != 0)
		ctl_fail(EXIT_FAILURE, "cannot make the folder %s: %m", id);

	char *above_share = file_shared_path("../..");
	char *prefix = must(realpath(above_share, NULL));

	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		write_filled(id, files[i], prefix, templates[i]);
		free(templates[i]);
	}
	free(prefix);
	free(above_share);
	if (ctl->json)
		ctl_show(ctl, json_pack("{ss}", "folder", id), NULL);
	else
		printf("Wrote %1$s/. With the stack running:\n\n"
		       "    cd %1$s && make\n"
		       "    (umask 077; fleetctl plugins install droneos-plugin.json >token)\n"
		       "    ./muster-%1$s --token-file token &\n"
		       "    fleetctl start VEHICLE %1$s --wait\n",
		       id);
}
