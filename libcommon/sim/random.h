/* Chance for simulators. The same seed gives the same run on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct sim_random {
	unsigned short state[3];
};

static inline struct sim_random sim_random_of(uint32_t seed)
{
	return (struct sim_random){ { 0x330E, seed & 0xFFFF, seed >> 16 } };
}

/* From 0 to under 1. */
static inline double sim_random_share(struct sim_random *random)
{
	return erand48(random->state);
}

static inline size_t sim_random_below(struct sim_random *random, size_t limit)
{
	return (size_t)nrand48(random->state) % limit;
}

static inline bool sim_random_happens(struct sim_random *random, double percent)
{
	return percent > 0 && sim_random_share(random) * 100 < percent;
}
