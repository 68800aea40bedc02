/* For the benchmarks' figures. */
#pragma once

#include <stddef.h>

/* The value that a share of them, under 1, lie below: 0.5 is the median. Sorts them. */
double quantile(double *values, size_t count, double share);
