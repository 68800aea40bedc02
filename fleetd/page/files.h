/* The command center's files. They are read once, so that no request waits for the disk. */
#pragma once

#include "libcommon/http/server.h"

struct page_files;

/* `image_origin` is the one other host that the page may take pictures from, or "". */
struct page_files *page_files_load(const char *folder, const char *image_origin,
				   struct error *error);
void page_files_free(struct page_files *files); /* accepts NULL */

/* For / and /web/, with the files as their context. */
extern const struct http_route page_routes[];
