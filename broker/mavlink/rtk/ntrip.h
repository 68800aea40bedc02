/* A client of an NTRIP caster, which connects again for as long as it runs. It speaks version 1,
 * which casters of both versions serve. */
#pragma once

#include "libcommon/geo/geo.h"
#include "libcommon/http/http.h"

struct event_base;
struct ntrip;

enum { NTRIP_LOGIN_SIZE = 344, NTRIP_GGA_SIZE = 96 };

struct ntrip_caster {
	struct http_url url;	      /* its prefix is the mount point */
	char login[NTRIP_LOGIN_SIZE]; /* USER:PASSWORD in base64, or "" */
};

/* ntrip://HOST[:PORT]/MOUNT, or the same with http or https. */
bool ntrip_parse(const char *text, struct ntrip_caster *caster, struct error *error);

/* The file holds USER:PASSWORD. */
bool ntrip_load_login(const char *path, struct ntrip_caster *caster, struct error *error);

struct ntrip_events {
	/* Returns whether the bytes completed a message. */
	bool (*on_bytes)(void *context, const uint8_t *bytes, size_t length);

	/* Where corrections are needed, for a caster that makes them to order. May be NULL. */
	bool (*locate)(void *context, struct geo_point *point, double *altitude);

	void *context;
};

/* Borrows the caster. NULL on failure. */
struct ntrip *ntrip_open(struct event_base *base, const struct ntrip_caster *caster,
			 const struct ntrip_events *events, struct error *error);
void ntrip_close(struct ntrip *ntrip);

/* The NMEA sentence that tells a caster of a place. */
void ntrip_format_gga(struct geo_point point, double altitude, int64_t wall_ms,
		      char out[NTRIP_GGA_SIZE]);
