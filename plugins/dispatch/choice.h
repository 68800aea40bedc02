/* Which vehicle should go: a judgement of each from its view alone. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/geo/fence.h"

struct choice_terms {
	const json_t *incident;
	const char *wanted; /* the one vehicle that a person names now, or "" */
	const json_t *settings;
	const struct table *fences; /* a struct fence for the choice_site() of each view */
};

struct candidate {
	const json_t *view;
	const char *name;
	double distance;	/* NAN if unknown */
	double altitude;	/* to fly at */
	struct error objection; /* "" if it is able */
};

const char *choice_site(const json_t *view) NEVER_NULL;

/* One for each of `views`, the closest first; for free(). */
struct candidate *choice_rank(const json_t *views, const struct choice_terms *terms) NEVER_NULL;

bool choice_could_go(const json_t *view, const struct choice_terms *terms);

/* The figures by which battery is judged, for each kind of vehicle. */
json_t *choice_default_endurance(void) NEVER_NULL;
