/* Real peers listen on fixed ports of every address, so their tests get a network of their own. */
#pragma once

/* Moves this test, and all that it starts, into a new network with only loopback. Call it before
 * starting any thread. Skips the test where the system allows no namespaces. */
void network_isolate(void);
