/* Certificates for tests of TLS. */
#pragma once

#include "test/support/test.h"

/* Paths of PEM files that live until the test ends. */
struct certificate {
	const char *file, *key_file;
};

/* Self-signed, and so its own authority. `names` is such as "DNS:localhost,IP:127.0.0.1". */
struct certificate certificate_make(const char *names);
