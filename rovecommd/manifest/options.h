/* The flags that name a manifest and override its boards' addresses, for rovecommd and rovesim. */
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

/* As --manifest: the one that comes with Muster, whose boards are on loopback. */
#define MANIFEST_BUNDLED "rovesim"

/* Three rows for a table of flags, given a struct manifest_options *. */
#define MANIFEST_FLAGS(options)                                                           \
	{ "manifest", "FILE",		"the team's manifest.json, or " MANIFEST_BUNDLED, \
	  flag_text,  &(options)->path, .required = true },                               \
		{ "board",    "NAME=ADDR", "where one board is",                          \
		  flag_board, options,	   .repeatable = true },                          \
	{                                                                                 \
		"all-boards", "ADDR", "where every other board is", flag_all_boards,      \
			&(options)->all_boards, .required = false                         \
	}

flag_parser flag_ipv4, flag_all_boards; /* struct in_addr */
flag_parser flag_board;			/* struct manifest_options; NAME=ADDR */
flag_parser flag_place;			/* struct geo_point; LAT,LON */

/* Loads it, applies the addresses and logs what was skipped; or says why not and exits. */
struct manifest *manifest_open(const struct manifest_options *options) NEVER_NULL;

bool ipv4_is_loopback(struct in_addr address);
