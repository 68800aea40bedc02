/* A vehicle's measurements, the retained topic vehicle.NAME.telemetry. SI units and degrees; NAN is
 * unknown. Each group has the moment when the vehicle reported it, 0 for never; on the bus that is
 * an age as of the frame's stamp, so that only the stamp needs translating between machines. */
#pragma once

#include "libcommon/base/shape.h"
#include "libcommon/geo/geo.h"

enum { AGE_FRESH_MS = 2000, AGE_STALE_MS = 5000 };

struct telemetry {
	struct {
		int64_t at_ms; /* moves only with a fix */
		struct geo_point point;
		double altitude; /* above sea */
	} position;
	struct {
		int64_t at_ms;
		double above_home, climb;
	} height;
	struct {
		int64_t at_ms;
		double speed, course;
	} motion;
	struct {
		int64_t at_ms;
		double roll, pitch, heading; /* right side down and nose up are positive */
	} attitude;
	struct {
		int64_t at_ms;
		double fix; /* 0 none, 2 for 2D, 3 for 3D */
		double satellites, hdop;
	} gps;
	struct {
		int64_t at_ms;
		double voltage, current, percent, used_mah;
		double warning; /* 0 none, 1 low, 2 critical */
	} battery;
	struct {
		int64_t at_ms;
		struct geo_point point; /* where a return would go */
		double altitude;
	} home;
	struct {
		int64_t at_ms;
		struct geo_point point;
		double above_home;
	} target;
	struct {
		int64_t at_ms;
		double percent;
	} signal;
};

extern const struct shape_field telemetry_shape[];

/* With everything unknown. */
struct telemetry telemetry_unknown(void);

json_t *telemetry_to_json(const struct telemetry *telemetry, int64_t stamp_ms);

/* Above sea. A vehicle that has no home yet will make one where it stands. */
double telemetry_home_altitude(const struct telemetry *telemetry);

/* Whether a group was reported within the last limit_ms. */
bool reported_within(int64_t at_ms, int64_t now_ms, int64_t limit_ms);

/* A moment as its age on the bus, where null means never. */
json_t *age_to_json(int64_t at_ms, int64_t stamp_ms);
