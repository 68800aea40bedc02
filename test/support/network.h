/* Addresses and sockets for tests. Real peers listen on fixed ports of every address, so their
 * tests get a network of their own. */
#pragma once

#include "libcommon/net/address.h"

/* Moves this test, and all that it starts, into a new network with only loopback. Call it before
 * starting any thread. Skips the test where the system allows no namespaces. */
void network_isolate(void);

/* Gives that network's loopback an IPv4 address, written ADDR:0, that stands for another machine.
 */
void network_add_address(const struct address *address);

/* From HOST:PORT. */
struct address network_address(const char *text);
int network_listen(const char *text, int type);

/* On a free port of loopback, for a thread that waits in accept(). */
int network_listen_blocking(void);

/* A socket's own HOST:PORT. */
const char *network_name(int fd);
