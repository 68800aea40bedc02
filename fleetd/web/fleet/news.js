/** What an operator must not miss, whichever vehicle or view is open. */
import { me } from "../core/api.js";
import { now } from "../core/clock.js";
import { onEvent } from "../core/events.js";
import { views } from "../core/fleet.js";
import { number, words } from "../core/format.js";
import { keptStore } from "../core/kept.js";
import { hrefOf } from "../core/route.js";
import { isCalledBack } from "../job/result.js";
import { notify } from "../ui/notices.js";
import { FLIES_ON, fliesOn, taskName } from "./state.js";

/** A voltage sags and recovers with the throttle, which is no news each time. */
const BATTERY_SETTLES_MS = 60_000;

/**
 * @typedef {object} Trouble A state of a vehicle that raises a notice when it begins.
 * @property {(view: View) => unknown} holds Each new value that is true raises it again.
 * @property {(view: View) => [title: string, text: string]} words
 * @property {"bad" | "warn"} tone
 * @property {(view: View) => string | null | undefined} [about]
 * @property {[text: string, tone: "warn" | "plain"]} [over] Replaces the notice when it ends.
 * @property {number} [settlesMs] It has ended only after so long without it.
 */

/** @type {(view: View) => [string, string]} */
const batteryWords = ({ name, battery: { warning, percent, voltage } }) => [
	`Battery of ${name}`,
	`${warning.toLowerCase()}, at ${percent === null ? `${number(voltage, 1)} V` : `${number(percent)}%`}`,
];

/** @type {Record<string, Trouble>} */
const TROUBLES = {
	failsafe: {
		holds: ({ failsafe }) => failsafe,
		words: (view) => [`${view.name} is in failsafe`, view.failsafe_reasons.map(words).join(", ")],
		tone: "bad",
	},
	silent: {
		holds: ({ armed, online }) => armed && !online,
		words: ({ name }) => [`Contact with ${name}`, "lost while it was armed"],
		tone: "bad",
		over: ["it was lost for a time, and is back", "warn"],
	},
	lowBattery: {
		holds: ({ armed, battery }) => armed && battery.warning === "LOW",
		words: batteryWords,
		tone: "warn",
		settlesMs: BATTERY_SETTLES_MS,
	},
	criticalBattery: {
		holds: ({ battery }) => battery.warning === "CRITICAL",
		words: batteryWords,
		tone: "bad",
		settlesMs: BATTERY_SETTLES_MS,
	},
	waiting: {
		holds: ({ task }) => task?.phase === "waiting",
		words: ({ name, task }) => [`${name} needs its pilot`, task?.text ?? ""],
		tone: "warn",
		over: ["it waits no longer", "plain"],
	},
	endedEarly: {
		holds: ({ ended_early: end }) => end && `${end.time} ${end.command} ${end.reason}`,
		words: ({ name, ended_early: end }) => [
			`The ${taskName(end?.command ?? "")} of ${name} ended early`,
			end?.reason ?? "",
		],
		tone: "bad",
		about: ({ ended_early: end }) => end?.job,
	},
	badLanding: {
		holds: ({ landing }) => landing?.verdict === "fell" || landing?.verdict === "unknown",
		words: ({ name, landing }) => [`Check ${name}`, landing?.text ?? ""],
		tone: "bad",
	},
	fliesOn: {
		holds: fliesOn,
		words: (view) => [`${view.name} flies on`, FLIES_ON],
		tone: "warn",
		about: ({ name }) => `${name} flies on`,
	},
};

/** @typedef {[title: string, tone: import("../ui/kit.js").Tone, href?: string]} Heading */

const INCIDENTS = hrefOf("work", "dispatch", "incidents");

/** @type {Record<string, (entry: Entry) => Heading>} The entry's message is the notice's text. */
const EVENTS = {
	left_hovering: ({ drone }) => [`${drone} was left hovering`, "bad"],
	battery_return: ({ drone }) => [`${drone} must come home for its battery`, "bad"],
	geofence_conflict: ({ drone }) => [`${drone} breaks the new fence`, "bad"],
	plugin_lost: ({ drone }) => [`The job of ${drone} has lost its plugin`, "warn"],
	"patrol.turn_skipped": ({ drone }) => [`A scheduled patrol of ${drone} was skipped`, "warn"],
	"dispatch.waiting": ({ args }) => [`Incident ${args?.incident}`, "warn", INCIDENTS],
	"dispatch.reopened": ({ args }) => [`Incident ${args?.incident}`, "warn", INCIDENTS],
	"dispatch.sent": ({ args }) => [`Incident ${args?.incident}`, "plain", INCIDENTS],
};

/** What has been told, by vehicle and trouble, so that a reload repeats nothing and misses nothing. */
const told = keptStore("told", /** @type {Record<string, Record<string, unknown>>} */ ({}));
/** @type {Map<string, number>} When a trouble that settles last held. */
const lastHeld = new Map();
/** @type {Map<string, View>} */
let before = new Map();

/** @type {(view: View, known: Record<string, unknown>) => Record<string, unknown>} */
function tellTroubles(view, known) {
	let next = known;
	for (const [kind, trouble] of Object.entries(TROUBLES)) {
		const value = trouble.holds(view) || undefined;
		const key = `${view.name} ${kind}`;
		if (value && trouble.settlesMs) lastHeld.set(key, now());
		if (value === known[kind]) continue;
		if (!value && now() - (lastHeld.get(key) ?? -Infinity) < (trouble.settlesMs ?? 0)) continue;
		next = { ...next, [kind]: value };
		const [title, text] = trouble.words(view);
		const options = { href: hrefOf("fleet", view.name), about: trouble.about?.(view) };
		if (value) notify(title, text, trouble.tone, options);
		else if (trouble.over) notify(title, ...trouble.over, options);
	}
	return next;
}

/** @param {View} view How a parked vehicle's last task ended before this tab was opened is no news. */
const knownAtFirst = (view) => ({
	endedEarly: (view.armed === false && TROUBLES.endedEarly.holds(view)) || undefined,
});

/** @param {View} view */
function tellHandover({ name, controller, job }) {
	const last = before.get(name)?.controller;
	if (last === me.value?.operator && controller && controller !== last && !job)
		notify(`Control of ${name}`, `it has passed to ${controller}`, "warn", {
			href: hrefOf("fleet", name),
		});
}

function compare() {
	/** @type {typeof told.value} */
	const changes = {};
	for (const view of views.value.values()) {
		const known = Object.hasOwn(told.value, view.name) ? told.value[view.name] : null;
		const next = tellTroubles(view, known ?? knownAtFirst(view));
		if (next !== known) changes[view.name] = next;
		tellHandover(view);
	}
	if (Object.keys(changes).length) told.set({ ...told.value, ...changes });
	before = views.value;
}

/** @type {(job: Job, by: string) => void} */
function tellEnd(job, by) {
	const title = `The ${job.plugin} job of ${job.drone}`;
	const options = { href: hrefOf("fleet", job.drone), about: job.id };
	const mine = me.value?.operator;
	if (isCalledBack(job)) notify(`${title} has ended`, job.reason, "plain", options);
	else if (job.result === "failed" || job.result === "failsafe")
		notify(`${title} failed`, job.reason, "bad", options);
	else if (job.result === "stopped" && job.operator === mine && by !== mine)
		notify(`${title} was stopped`, job.reason, "warn", options);
}

/** @param {Entry & {job?: Job}} entry */
function hear(entry) {
	const { command, operator, drone, message, job } = entry;
	if (command === "job_end" && job) tellEnd(job, operator);
	if (!Object.hasOwn(EVENTS, command)) return;
	const [title, tone, href = hrefOf("fleet", drone)] = EVENTS[command](entry);
	notify(title, message ?? "", tone, { href });
}

/** Returns what stops it. */
export function followNews() {
	const unlisten = onEvent(hear);
	const unwatch = views.watch(compare);
	return () => {
		unlisten();
		unwatch();
	};
}
