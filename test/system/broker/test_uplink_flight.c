/* A ground station in the cloud watches Muster's vehicles, and commands them if it may. */
#include "libcommon/de/protocol.h"
#include "libcommon/geo/geo.h"
#include "test/support/aircraft.h"
#include "test/system/broker/uplink_cloud.h"

static const bool upstream[] = { false, true };

static struct process *start_uplinkd(const char *dir, const struct cloud *cloud, const char *flag,
				     const char *value)
{
	return process_start(dir,
			     ARGS("uplinkd", "--name", "craft", "--de-party", "77", "--auth",
				  cloud->authenticator, "--account", CLOUD_ACCOUNT,
				  "--access-code-file", test_file(dir, "code", CLOUD_CODE "\r\n"),
				  "--ca-file", cloud->certificate.file, flag, value));
}

static struct geo_point next_position(struct socket_reader *station)
{
	const json_t *gps = json_object_get(station_await(station, DE_TYPE_GPS, "\"3D\":3"), "ms");

	return (struct geo_point){ json_get_number(gps, "la"), json_get_number(gps, "ln") };
}

static const char *logged_commands(const struct aircraft *craft)
{
	return stack_sql(
		&craft->stack,
		"select command, ok, args ->> 'party' from activity where operator = 'cloud' "
		"and command in ('goto', 'return_home') order by seq");
}

START_TEST(sees_an_aircraft_move_and_sends_it_home)
{
	struct cloud cloud = cloud_start(upstream[_i]);
	struct socket_reader *station = station_open(&cloud, "console");
	struct aircraft craft = aircraft_start(
		(struct aircraft_kind){ "copter", false }, ARGS("--authority", "modes"),
		ARGS("--pilot", "auto", "--set", "nav_wp_mission_restart=START"));
	struct process *uplinkd = start_uplinkd(craft.stack.dir, &cloud, NULL, NULL);

	station_await(station, DE_TYPE_UNIT_ID, "\"VT\":2");

	struct geo_point start = next_position(station);

	station_send(station, "77", DE_TYPE_REMOTE_EXECUTE, "{\"C\":1022}");
	station_await(station, DE_TYPE_HOME, "\"tg\":\"console\"");
	station_await(station, DE_TYPE_POWER, "\"FV\"");
	station_await(station, DE_TYPE_NAVIGATION, "\"y\"");
	WAIT_UNTIL(!strcmp(json_get_text(aircraft_get(&craft, "/doctor"), "ready_for"), "modes"),
		   30);

	const char *job = aircraft_start_job(
		&craft, "patrol",
		"{\"route\": [[90,0], [90,90]], \"loops\": 20, \"altitude\": 10}");

	station_await(station, DE_TYPE_UNIT_ID, "\"FM\":5");
	WAIT_UNTIL(geo_distance(start, next_position(station)) > 20, 60);
	station_send(station, "77", DE_TYPE_FLIGHT_MODE, "{\"F\":2}");
	station_await(station, DE_TYPE_NOTICE,
		      "return_home was not carried out: commands from the cloud are off");
	ck_assert_str_eq(json_get_text(aircraft_job(&craft, job), "status"), "running");

	process_stop(uplinkd);
	start_uplinkd(craft.stack.dir, &cloud, "--commands-as", "cloud");
	station_await(station, DE_TYPE_REMOTE_EXECUTE, "1004");
	station_await(station, DE_TYPE_UNIT_ID, "\"FM\":5");
	station_send(station, "77", DE_TYPE_GO_TO,
		     test_text("{\"a\":%.7f,\"g\":%.7f,\"l\":10}", start.lat, start.lon));
	station_await(station, DE_TYPE_NOTICE, "goto was not carried out");
	station_send(station, "77", DE_TYPE_FLIGHT_MODE, "{\"F\":2}");
	station_await(station, DE_TYPE_UNIT_ID, "\"FM\":2");
	aircraft_expect_result(&craft, job, "stopped");
	WAIT_UNTIL(strstr(logged_commands(&craft), "return_home"), 30);
	ck_assert_str_eq(logged_commands(&craft), "goto|0|console\nreturn_home|1|console");
	socket_reader_close(station);
	process_stop_all();
	cloud_stop(&cloud);
}
END_TEST

TEST_MAIN(240, EACH(sees_an_aircraft_move_and_sends_it_home, upstream))
