/* brokerd's flags for the module ports, merged with de_comm's files. A flag beats a file. */
#pragma once

#include "broker/de/hub.h"

#include <sys/un.h>

struct port_settings {
	char vehicle[NAME_SIZE];
	struct address listen;		/* none if there is only the Unix socket */
	struct sockaddr_un unix_socket; /* its path is empty if there is none */
	size_t chunk_size;
	struct hub_identity identity;
};

enum { SETTINGS_FLAG_COUNT = 8, SETTINGS_MAX_PORTS = 256 };

struct settings_given;

/* A zeroed one is ready. */
struct settings {
	struct settings_given *given;
	size_t given_count;
	struct port_settings *ports;
	size_t port_count;
};

/* Fills in that many rows of a table of flags. */
void settings_declare(struct settings *settings, struct flag rows[SETTINGS_FLAG_COUNT]);

/* Reads the files and sets `ports`, once the flags are parsed. */
bool settings_resolve(struct settings *settings, struct error *error);

/* As the flags that would give the same. */
void settings_print(const struct settings *settings, FILE *out);

void settings_free(struct settings *settings);
