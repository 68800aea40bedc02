/** The telemetry that a decision rests on. Each value has its own age. */
import { tick } from "../core/clock.js";
import { ageOf, ageTone } from "../core/fleet.js";
import { age, metres, number, UNKNOWN, words } from "../core/format.js";
import { h } from "../core/react.js";
import { useStore } from "../core/store.js";
import { classes } from "../ui/kit.js";
import { isBatteryLow, Reported } from "./state.js";

/** @typedef {{name: string, group: AgeGroup, value: string, more?: string, grave?: boolean}} Reading */

/** @type {(value: Maybe, unit: string, decimals?: number) => string} */
const measure = (value, unit, decimals) =>
	value === null ? UNKNOWN : `${number(value, decimals)}${unit}`;

/** @type {(offset: {north: Maybe, east: Maybe}) => Maybe} */
const lengthOf = ({ north, east }) =>
	north === null || east === null ? null : Math.hypot(north, east);

/** @type {(view: View) => Reading} */
function batteryOf(view) {
	const { percent, voltage, warning } = view.battery;
	const [value, ...rest] = [
		...(percent === null ? [] : [measure(percent, "%")]),
		measure(voltage, " V", 1),
		...(isBatteryLow(view) ? [warning.toLowerCase()] : []),
	];
	return {
		name: "Battery",
		group: "battery",
		value,
		more: rest.join(" "),
		grave: isBatteryLow(view),
	};
}

/** @type {(view: View) => Reading[]} */
function readingsOf(view) {
	const { position, velocity, gps, attitude } = view;
	const away = lengthOf(position);
	const climb = -(velocity.down ?? 0);
	const hasFix = gps.fix !== "NONE" && gps.fix !== "UNKNOWN";
	return [
		view.kind === "rover"
			? { name: "Pitch", group: "attitude", value: measure(attitude.pitch, "°") }
			: {
					name: "Height",
					group: "altitude",
					value: measure(position.altitude, " m"),
					more:
						Math.abs(climb) < 0.3 ? "" : `${climb > 0 ? "↑" : "↓"}${number(Math.abs(climb), 1)}`,
				},
		{ name: "Speed", group: "velocity", value: measure(lengthOf(velocity), " m/s", 1) },
		batteryOf(view),
		{ name: "Home", group: "position", value: away === null ? UNKNOWN : metres(away) },
		{ name: "Heading", group: "attitude", value: measure(position.heading, "°") },
		{
			name: "GPS",
			group: "gps",
			value: hasFix ? words(gps.fix) : gps.fix === "NONE" ? "No fix" : UNKNOWN,
			more: gps.satellites === null ? "" : `${gps.satellites} sats`,
			grave: gps.fix === "NONE",
		},
	];
}

/** @param {{view: View}} props */
export function Readings({ view }) {
	useStore(tick);
	const tiles = readingsOf(view).map(({ name, group, value, more, grave }) => {
		const seconds = ageOf(view, group);
		return h(
			"div",
			{ key: name, className: classes("reading", grave && "grave") },
			h(
				"dt",
				null,
				name,
				Number.isFinite(seconds) && h("small", { className: ageTone(seconds) }, age(seconds)),
			),
			h("dd", null, h(Reported, { view, group }, value, more && h("small", null, ` ${more}`))),
		);
	});
	return h("dl", { className: "readings" }, tiles);
}
