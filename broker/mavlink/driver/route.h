/* A patrol's route as the items of an onboard mission. Loops are written out, so that an item's
 * number says how far the patrol has come. Every mission ends at home, whatever becomes of the
 * radio; one that is only a part of the route first waits a while for the next. */
#pragma once

#include "broker/mavlink/driver/profile.h"
#include "broker/mavlink/transfer/items.h"

struct mav_route_plan {
	const struct mav_profile *profile;
	const struct command *patrol;
	const struct mav_items *landing; /* a plane's own pattern; may be empty */
	int first, max_visits;
	size_t max_items;
	bool takes_off;
	struct geo_point place; /* where the vehicle is */
	double height;		/* for the points before the first that has one */
};

/* All zeros is an empty one. */
struct mav_route {
	struct mav_items list;
	int first, visits; /* counted as a task's items are */
	size_t start, end; /* the first item after home, and the one after the last visit */
	bool is_last_part;
};

struct mav_route mav_route_build(const struct mav_route_plan *plan);

/* Finds the part of the patrol, under way at about that item, that a vehicle's mission is. */
bool mav_route_recognise(const struct mav_profile *profile, const struct command *patrol,
			 const struct mav_items *held, struct mav_route *out);

/* The landing pattern at the end of a mission, or nothing. */
struct mav_items mav_route_landing(const struct mav_items *held);

/* A mission that only returns, and holds the plan's landing pattern. */
struct mav_items mav_route_way_down(const struct mav_route_plan *plan);

/* The visit that is under way at this item; after the last, first + visits. */
int mav_route_visit(const struct mav_route *route, size_t seq);

/* The first item from this one on that takes the vehicle anywhere. */
size_t mav_route_next_move(const struct mav_route *route, size_t seq);

struct geo_point mav_route_place(const struct mav_route *route, size_t seq);
