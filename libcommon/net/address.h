/* Network addresses as users write them: HOST:PORT, [V6]:PORT or :PORT. */
#pragma once

#include "libcommon/daemon/flags.h"

#include <sys/socket.h>

/* As written, not yet looked up. The host is empty in ":PORT". Port 0 asks for any free one. */
struct endpoint {
	char host[256];
	uint16_t port;
};

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_storage storage;
	};
	socklen_t length; /* 0 while there is none */
};

enum { ADDRESS_TEXT_SIZE = 80 };

bool endpoint_parse(const char *text, struct endpoint *out, struct error *error);

/* Blocks if the host is a name. An empty host means `empty_host`. */
bool endpoint_resolve(const struct endpoint *endpoint, const char *empty_host, struct address *out,
		      struct error *error);

flag_parser flag_endpoint; /* struct endpoint */
flag_parser flag_listen;   /* struct address; :PORT means loopback */

/* Returns `out`. */
const char *address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE]);

struct address address_of_socket(int fd);
bool address_equal(const struct address *a, const struct address *b);

/* A non-blocking socket of this type, bound, and listening with TCP_NODELAY if it is a stream.
 * -1 on failure, with errno kept. */
int address_listen(const struct address *address, int type, struct error *error);
