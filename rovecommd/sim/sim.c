/* Simulates a rover's motion and its Core, Nav and PMS boards. */
#include "rovecommd/sim/sim.h"

#include <math.h>
#include <string.h>

enum {
	TELEOP_WATCHDOG_MS = 300,
	AUTONOMY_WATCHDOG_MS = 1500,
	NAV_TICKS = 5,
	POWER_TICKS = 25,
	MAX_CATCH_UP_MS = 1000,
	BUS_RADIOS = 3 << 3,
	BUS_NETWORK = 1 << 5,
	BUS_ALL = BUS_SWITCHABLE | BUS_RADIOS | BUS_NETWORK,
};

#define TURN_DEGREES_S 90.0
#define ALTITUDE_M 450.0
#define CELL_VOLTS 3.9

void sim_note(const struct sim *sim, const char *format, ...)
{
	char text[160];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	if (sim->options.note)
		sim->options.note(sim->options.context, text);
}

static void emit(void *context, const struct entry *entry, const struct rove_packet *packet)
{
	const struct sim *sim = context;

	sim->options.send(sim->options.context, sim->speaker ?: entry->board, packet);
}

void sim_init(struct sim *sim, const struct sim_options *options, int64_t now_ms)
{
	*sim = (struct sim){
		.options = *options,
		.sender = { options->packet_map, emit, sim },
		.random = sim_random_of(options->seed),
		.now_ms = now_ms,
		.position = options->start,
		.heading = 10,
		.has_fix = true,
		.radio_on = true,
		.watchdog_ms = TELEOP_WATCHDOG_MS,
		.buses = BUS_ALL,
		.state = "Idle",
		.power = options->effort,
	};
}

bool sim_lets_pass(struct sim *sim)
{
	return sim_random_share(&sim->random) >= sim->options.loss && sim->radio_on &&
	       sim->buses & BUS_RADIOS && sim->buses & BUS_NETWORK;
}

void sim_drive(struct sim *sim, double left, double right)
{
	sim->left = isnan(left) ? 0 : fmax(-1, fmin(left, 1));
	sim->right = isnan(right) ? 0 : fmax(-1, fmin(right, 1));
	sim->fed_ms = sim->now_ms;
}

static void set_buses(struct sim *sim, unsigned buses)
{
	if (buses != sim->buses)
		sim_note(sim, "PMS has buses %#x on", buses & BUS_ALL);
	sim->buses = buses & BUS_ALL;
}

static void reboot(struct sim *sim)
{
	struct sim before = *sim;

	sim_note(sim, "PMS restarts everything");
	sim_init(sim, &before.options, before.now_ms);
	sim->position = before.position;
	sim->heading = before.heading;
	if (sim->options.on_reboot)
		sim->options.on_reboot(sim->options.context);
}

/* These boards act on the id alone. */
static void receive_firmware(struct sim *sim, enum packet_kind packet_kind,
			     const struct rove_packet *packet)
{
	double first = rove_packet_value(packet, 0);
	unsigned bits = rove_type_holds(ROVE_UINT8, first) ? (unsigned)first : 0;

	switch (packet_kind) {
	case PACKET_DRIVE:
		sim_drive(sim, first, rove_packet_value(packet, 1));
		break;
	case PACKET_DRIVE_WHEELS:
		sim_drive(sim, first, rove_packet_value(packet, 3));
		break;
	case PACKET_WATCHDOG_MODE:
		sim->watchdog_ms = bits ? AUTONOMY_WATCHDOG_MS : TELEOP_WATCHDOG_MS;
		break;
	case PACKET_WATCHDOG_OVERRIDE:
		sim->watchdog_overridden = bits;
		break;
	case PACKET_ESTOP:
		set_buses(sim, sim->buses & ~(unsigned)BUS_SWITCHABLE);
		break;
	case PACKET_SUICIDE:
		set_buses(sim, 0);
		break;
	case PACKET_REBOOT:
		reboot(sim);
		break;
	case PACKET_ENABLE_BUS:
		set_buses(sim, sim->buses | bits);
		break;
	case PACKET_DISABLE_BUS:
		set_buses(sim, sim->buses & ~bits);
		break;
	case PACKET_SET_BUS:
		set_buses(sim, bits | BUS_NETWORK);
		break;
	default:
		break;
	}
}

static void note_setting(const struct sim *sim, enum packet_kind packet_kind,
			 const struct rove_packet *packet)
{
	if (packet_kind == PACKET_LED_TEXT)
		sim_note(sim, "%s is '%.*s'", packet_kind_name(packet_kind), packet->count,
			 (const char *)packet->bytes + ROVE_HEADER_SIZE);
	else if (packet_kind == PACKET_LED_COLOR || packet_kind == PACKET_LOG_LEVELS)
		sim_note(sim, "%s is %g %g %g", packet_kind_name(packet_kind),
			 rove_packet_value(packet, 0), rove_packet_value(packet, 1),
			 rove_packet_value(packet, 2));
	else if (packet_kind == PACKET_LED_STATE || packet_kind == PACKET_BRIGHTNESS)
		sim_note(sim, "%s is %g", packet_kind_name(packet_kind),
			 rove_packet_value(packet, 0));
}

void sim_receive(struct sim *sim, struct in_addr at, const struct rove_packet *packet, bool by_tcp)
{
	const struct packet_map *packet_map = sim->options.packet_map;
	const struct entry *entry = manifest_identify(packet_map->manifest, packet->id, at);
	const struct entry *start = packet_map->entry[PACKET_START];
	enum packet_kind packet_kind = packet_map_identify(packet_map, entry);

	if (!packet_kind || entry->board->address.s_addr != at.s_addr)
		return;
	if (!start || entry->board != start->board)
		receive_firmware(sim, packet_kind, packet);
	else if (!by_tcp && packet->type == entry->type)
		autonomy_receive(sim, packet_kind, packet);
	else
		return;
	note_setting(sim, packet_kind, packet);
}

static void move(struct sim *sim, double seconds)
{
	if ((sim->left || sim->right) && !sim->watchdog_overridden &&
	    sim->now_ms - sim->fed_ms > sim->watchdog_ms) {
		sim->left = sim->right = 0;
		sim_note(sim, "Core's watchdog stopped the wheels");
	}
	if (!(sim->buses & BUS_MOTORS) || sim->blocked || !(sim->left || sim->right))
		return;
	sim->heading = geo_wrap_heading(sim->heading +
					(sim->left - sim->right) / 2 * TURN_DEGREES_S * seconds);
	sim->position =
		geo_point_towards(sim->position, sim->heading,
				  (sim->left + sim->right) / 2 * sim->options.top_speed * seconds);
}

static struct geo_point measure_position(struct sim *sim)
{
	struct geo_point point = geo_point_at(sim->position, sim->next_fix_error);

	sim->next_fix_error = (struct geo_offset){ 0 };
	if (!sim->options.noise)
		return point;

	/* The Box-Muller transform gives a normal distribution. */
	double error = sim->options.noise * sqrt(-2 * log(1 - sim_random_share(&sim->random)));

	return geo_point_towards(point, 360 * sim_random_share(&sim->random), error);
}

static void report_nav(struct sim *sim)
{
	struct geo_point point = measure_position(sim);
	double fix = sim->has_fix ? 3 : 0;

	SEND_PACKET(&sim->sender, PACKET_ACCURACY, 0.5, 1, 2, fix);
	SEND_PACKET(&sim->sender, PACKET_POSITION, point.lat, point.lon, ALTITUDE_M, 0.5, 1, 2,
		    fix);
	SEND_PACKET(&sim->sender, PACKET_COMPASS, sim->heading);
	SEND_PACKET(&sim->sender, PACKET_SATELLITES, sim->has_fix ? 14 : 2);
}

static void report_power(const struct sim *sim)
{
	const struct entry *power = sim->options.packet_map->entry[PACKET_POWER];
	double load = sim->buses & BUS_MOTORS ? fabs(sim->left) + fabs(sim->right) : 0;
	double values[32] = { 1.5 + 6 * load };
	double cell = CELL_VOLTS - 0.05 * load;

	for (size_t i = 0; power && i < power->count && i < ARRAY_LEN(values); i++)
		if (i + CELL_COUNT >= power->count)
			values[i] = cell;
	send_packet(&sim->sender, PACKET_POWER, values, ARRAY_LEN(values));
	SEND_PACKET(&sim->sender, PACKET_PACK_CURRENT, values[0]);
	SEND_PACKET(&sim->sender, PACKET_PACK_VOLTAGE, cell * CELL_COUNT);
	SEND_PACKET(&sim->sender, PACKET_BUS_STATUS, sim->buses);
	SEND_PACKET(&sim->sender, PACKET_WHEEL_SPEEDS, sim->left, sim->left, sim->left, sim->right,
		    sim->right, sim->right);
	SEND_PACKET(&sim->sender, PACKET_TILT, 0, 0);
}

int64_t sim_advance(struct sim *sim, int64_t now_ms)
{
	double seconds = SIM_TICK_MS * sim->options.time_scale / 1000;

	if (now_ms - sim->now_ms > MAX_CATCH_UP_MS)
		sim->now_ms = now_ms - MAX_CATCH_UP_MS;
	while (sim->now_ms + SIM_TICK_MS <= now_ms) {
		sim->now_ms += SIM_TICK_MS;
		sim->ticks++;
		autonomy_tick(sim, seconds);
		move(sim, seconds);
		if (sim->ticks % NAV_TICKS == 0)
			report_nav(sim);
		if (sim->ticks % POWER_TICKS == 0)
			report_power(sim);
	}
	return sim->now_ms + SIM_TICK_MS;
}

bool sim_say(struct sim *sim, const char *line, struct error *error)
{
	static const char *const lines[] = { "fix off",	 "fix on",	"radio off",
					     "radio on", "blocked off", "blocked on",
					     "disable",	 "low cell",	NULL };
	bool *const switches[] = { &sim->has_fix, &sim->radio_on, &sim->blocked };
	int index = text_index(lines, line);

	if (index < 0)
		return FAIL(error,
			    "expected fix, radio or blocked with on or off; disable; or low cell");
	if (index < 2 * (int)ARRAY_LEN(switches)) {
		*switches[index / 2] = index % 2;
	} else if (strcmp(line, "disable") == 0) {
		autonomy_receive(sim, PACKET_DISABLE, &(struct rove_packet){ 0 });
	} else {
		SEND_PACKET(&sim->sender, PACKET_CELL_LOW, 1);
		set_buses(sim, sim->buses & ~(unsigned)BUS_SWITCHABLE);
	}
	return true;
}
