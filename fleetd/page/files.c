#include "fleetd/page/files.h"

#include "fleetd/api/auth.h"
#include "libcommon/base/file.h"
#include "libcommon/base/table.h"

#include <fts.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define INDEX "index.html"

/* Trusted types make it an error for any script to turn text into markup. */
#define PAGE_POLICY                                                                       \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "   \
	"frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'; img-src 'self' blob: data:"

/* Every other document is a plugin's frame: it has no origin, and may connect to nothing. */
#define FRAME_POLICY                                                                       \
	"sandbox allow-scripts allow-forms; default-src 'none'; script-src 'self' blob:; " \
	"style-src 'self' 'unsafe-inline'; img-src blob: data:; base-uri 'none'; "         \
	"form-action 'none'; frame-ancestors 'self'"

enum { MAX_FILE_BYTES = 4 << 20, TAG_BYTES = 16 };

struct page_file {
	struct http_blob *content;
	const char *type;
	char tag[2 * TAG_BYTES + 3];
};

struct page_files {
	struct table by_path;
	char *policy;
};

static const char *type_of(const char *name)
{
	static const struct {
		const char *ending, *type;
	} types[] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".css", "text/css; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};
	const char *ending = strrchr(name, '.');

	for (size_t i = 0; ending && i < ARRAY_LEN(types); i++)
		if (strcmp(ending, types[i].ending) == 0)
			return types[i].type;
	return NULL;
}

static bool load_file(struct page_files *files, const char *path, const char *name,
		      struct error *error)
{
	uint8_t hash[TAG_BYTES];
	char hex[2 * TAG_BYTES + 1];
	size_t length;
	char *text = file_read_text(path, MAX_FILE_BYTES, &length, error);

	if (!text)
		return false;

	struct page_file *file = NEW(struct page_file);

	crypto_generichash(hash, sizeof(hash), (const uint8_t *)text, length, NULL, 0);
	TEXT_SET(file->tag, "\"%s\"", sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)));
	file->type = type_of(name);
	file->content = http_blob_new(text, length);
	table_put(&files->by_path, name, file);
	return true;
}

struct page_files *page_files_load(const char *folder, const char *image_origin,
				   struct error *error)
{
	struct page_files *files = NEW(struct page_files);
	char *roots[] = { xstrdup(folder), NULL };
	FTS *walk = must(fts_open(roots, FTS_LOGICAL, NULL));
	bool ok = true;

	files->policy = xasprintf(PAGE_POLICY " %s", image_origin);
	for (FTSENT *entry; ok && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F && type_of(entry->fts_name))
			ok = load_file(files, entry->fts_path, entry->fts_path + strlen(folder) + 1,
				       error);
	fts_close(walk);
	free(roots[0]);
	if (ok && !table_get(&files->by_path, INDEX))
		ok = FAIL(error, "%s has no " INDEX, folder);
	if (ok)
		return files;
	page_files_free(files);
	return NULL;
}

static void free_file(void *value)
{
	http_blob_release(((struct page_file *)value)->content);
	free(value);
}

void page_files_free(struct page_files *files)
{
	if (!files)
		return;
	table_clear(&files->by_path, free_file);
	free(files->policy);
	free(files);
}

static void serve(struct http_request *request, void *context)
{
	const struct page_files *files = context;
	const char *path = http_request_param(request, "path");
	const struct page_file *file = table_get(&files->by_path, path ? path : INDEX);
	const char *held = http_request_header(request, "If-None-Match");

	if (!file) {
		http_reply_error(request, 404, "the page has no such file");
		return;
	}
	http_reply_header(request, "Content-Security-Policy", path ? FRAME_POLICY : files->policy);
	/* A frame without an origin needs this to load modules. The files hold nothing private. */
	if (path)
		http_reply_header(request, "Access-Control-Allow-Origin", "*");
	http_reply_header(request, "Referrer-Policy", "strict-origin");
	http_reply_header(request, "Cache-Control", "no-cache");
	http_reply_header(request, "ETag", file->tag);
	http_reply_blob(request, held && strstr(held, file->tag) ? 304 : 200, file->type,
			file->content);
}

const struct http_route page_routes[] = {
	{ HTTP_GET, "/", serve, ACCESS_PUBLIC },
	{ HTTP_GET, "/web/{path...}", serve, ACCESS_PUBLIC },
	{ 0 },
};
