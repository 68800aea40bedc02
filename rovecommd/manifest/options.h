/* The flags that name a manifest and move its boards, for rovecommd and rovesim. */
#pragma once

#include "libcommon/daemon/flags.h"
#include "rovecommd/manifest/manifest.h"

struct manifest_options {
	const char *path;
	struct in_addr all_boards; /* 0.0.0.0 if not given */
	size_t move_count;
	struct {
		char name[MANIFEST_NAME_SIZE];
		struct in_addr address;
	} moves[MANIFEST_MAX_BOARDS];
};

flag_parser flag_ipv4;	/* struct in_addr */
flag_parser flag_board; /* struct manifest_options; NAME=ADDR */
flag_parser flag_place; /* struct geo_point; LAT,LON */

/* Loads it, moves the boards and logs what was skipped; or says why not and exits. */
struct manifest *manifest_open(const struct manifest_options *options) NEVER_NULL;

bool ipv4_is_loopback(struct in_addr address);
