/* A network interface, such as the one on a radio bridge's WLAN. Its name may be "" for none. */
#pragma once

#include "libcommon/net/address.h"

enum { INTERFACE_NAME_SIZE = 16 };

bool interface_check(const char *name, struct error *error);

/* Whether it is up with an IPv4 address; true for none. */
bool interface_is_ready(const char *name);

/* Where a bridge is to be sought on it: at its gateway, or if it has none, by broadcast. */
struct address interface_first_peer(const char *name, uint16_t port);

/* A non-blocking socket that uses only this interface, whatever the routes say; or -1. */
int interface_socket(const char *name, int family, int type, struct error *error);
