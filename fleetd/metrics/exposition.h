/* Figures from many bus clients as one page in Prometheus's text format, where all samples of a
 * name must stand together. A page is a JSON object, which starts empty. */
#pragma once

#include "libcommon/base/json.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Adds a figure of libcommon/bus/metrics.h. One that would spoil the page is left out: a bad name
 * or label, or a repeat. */
void exposition_add(json_t *page, const char *client, const json_t *figure);

/* For free(). */
char *exposition_text(json_t *page, size_t *length) NEVER_NULL;
