/** A vehicle's state in a few words, and its age. */
import { tick } from "../core/clock.js";
import { ageOf, ageTone, FRESH_S, LOST_S } from "../core/fleet.js";
import { age, number, words } from "../core/format.js";
import { h } from "../core/react.js";
import { usePart } from "../core/store.js";

/** @type {Record<string, string | undefined>} */
const MODES = {
	manual: "Manual",
	takeoff: "Taking off",
	hold: "Holding",
	orbit: "Orbiting",
	mission: "On a mission",
	return: "Returning",
	land: "Landing",
};

/** @param {View} view */
export const isBatteryLow = ({ battery }) => ["LOW", "CRITICAL"].includes(battery.warning);

/** @type {Record<string, string | undefined>} */
const TASKS = { return_home: "return", land: "landing", goto: "trip" };

/** @param {string} command */
export const taskName = (command) => TASKS[command] ?? words(command);

/** @param {View} view Whether it would go on with a route though it were told to hold. */
export const ignoresStops = ({ armed, online, mode_kind, commands }) =>
	Boolean(armed && online) && mode_kind === "mission" && commands.hold !== true;

/** @param {View} view */
export const fliesOn = (view) => Boolean(view.stopped) && ignoresStops(view);

export const FLIES_ON = "Nothing here can steer it now. Take it back with the radio.";

/** @param {View} view What it was told to do says nothing of what it does now. */
const isUnheard = ({ armed, online, task }) => Boolean(armed && (!online || task?.interrupted));

/** @param {View} view One that may still be moving must never read as stopped. */
export const isAtRest = (view) =>
	view.armed === false || (view.mode_kind === "hold" && !isUnheard(view));

/** @param {View} view A word for a person's stop, if one fits. */
export const stopMark = (view) =>
	fliesOn(view) ? "flies on" : view.stopped && isAtRest(view) ? "stopped" : "";

/** @param {View} view */
export function lastSeen({ armed, velocity: { north, east } }) {
	if (!armed || north === null || east === null) return "";
	return `It was last seen at ${number(Math.hypot(north, east), 1)} m/s.`;
}

/** @param {View} view */
export function doing(view) {
	const { kind, armed, mode_kind, mode_name, landed_state, failsafe, task, landing } = view;
	if (isUnheard(view)) return "No contact";
	if (failsafe) return "Failsafe";
	if (task?.phase === "waiting") return "Waiting";
	if (task?.phase === "preparing") return "Preparing";
	if (landing?.verdict === "fell") return "Fell";
	if (armed === false) return kind === "rover" ? "Parked" : "Disarmed";
	if (landed_state === "LANDED" && kind !== "rover") return "Armed on the ground";
	if (task?.command === "goto" && task.phase === "running") return "On its way";
	if (mode_kind === "mission" && task?.command === "patrol" && task.phase !== "ended")
		return "On patrol";
	return MODES[mode_kind] ?? mode_name ?? "Unknown";
}

/** @param {{view: View}} props */
export const Doing = ({ view }) =>
	isUnheard(view)
		? h("span", { className: "bad-text" }, doing(view))
		: h(Reported, { view }, doing(view));

/** @param {{view: View, group?: AgeGroup}} props */
export function Age({ view, group }) {
	const seconds = usePart(tick, () => Math.floor(ageOf(view, group) * 10) / 10);
	const className = `pill age ${ageTone(seconds)}`;
	return h("span", { className, title: "Since the last report" }, age(seconds));
}

/**
 * A value that is struck out once it is no longer fresh.
 * @param {{view: View, group?: AgeGroup, children?: React.ReactNode}} props
 */
export function Reported({ view, group = "status", children }) {
	// These change slowly, and a healthy link asks for them only every other second.
	const limit = group === "battery" || group === "signal" ? LOST_S : FRESH_S;
	const stale = usePart(tick, () => view.ages[group] !== null && ageOf(view, group) >= limit);
	return stale ? h("s", { title: "No longer current" }, children) : h("span", null, children);
}
