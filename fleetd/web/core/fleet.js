/** The vehicles as the server last showed them, and how old that is. */
import { now, tick } from "./clock.js";
import { distance } from "./geo.js";
import { Socket } from "./socket.js";
import { Store, usePart } from "./store.js";

export const FRESH_S = 2;
export const LOST_S = 5;
const SMALL_FLEET = 40;
const RECONNECT_MS = 5000;
const HOME_MOVED_M = 0.5;

/** By name, in order. Replaced with each frame. */
export const views = new Store(/** @type {Map<string, View>} */ (new Map()));

/** `no_bus`: fleetd answers, but hears no vehicle. */
export const server = new Store(
	/** @type {"connecting" | "up" | "no_bus" | "lost"} */ ("connecting"),
);

/** @type {Map<string, LatLon>} */
const homes = new Map();
let rate = 5;
let madeAt = 0;
let quickest = Infinity;
let triedAt = 0;

/** Seconds since the server made the last frame. */
export const frameAge = () => (now() - madeAt) / 1000;
export const framePeriodMs = () => 1000 / rate;

/**
 * Seconds since the vehicle reported that group of values; Infinity if it never has.
 * @param {View} view
 * @param {AgeGroup} [group]
 */
export const ageOf = (view, group = "status") => (view.ages[group] ?? Infinity) + frameAge();

/** @param {number} age */
export const ageTone = (age) => (age < FRESH_S ? "ok" : age < LOST_S ? "warn" : "bad");

/**
 * The same object for as long as the home stays put.
 * @param {string} name
 */
export const homeOf = (name) => homes.get(name) ?? null;

/** @param {string | null} name */
export const useView = (name) => usePart(views, (all) => all.get(name ?? ""));

/** @type {(view: View) => LatLon | null} Where it was last seen. */
export const placeOf = ({ gps: { lat, lon } }) =>
	lat === null || lon === null ? null : { lat, lon };

/** A parked vehicle's home may follow its noisy position. @param {View} view */
function noteHome({ name, home, armed }) {
	const known = homes.get(name);
	if (!home) homes.delete(name);
	else if (!known || distance(known, home) > (armed ? 0 : HOME_MOVED_M))
		homes.set(name, { lat: home.lat, lon: home.lon });
}

/**
 * @param {{time: number, connected: boolean, drones: View[]}} frame
 * @param {boolean} isFirst
 */
function hear(frame, isFirst) {
	// A frame that sat in a queue is old on arrival: it took longer than the quickest one did.
	const transit = now() - frame.time * 1000;
	quickest = Math.min(quickest, transit);
	// A first frame is no older than its socket, even if the server's clock has been set back.
	if (isFirst) quickest = Math.max(quickest, triedAt - frame.time * 1000);
	madeAt = frame.time * 1000 + quickest;

	// Two sites may use one name, and the API then takes NAME@SITE.
	for (const view of frame.drones) if (view.name_clash) view.name += `@${view.site ?? "local"}`;
	const all = new Map(frame.drones.map((view) => [view.name, view]));
	for (const name of homes.keys()) if (!all.has(name)) homes.delete(name);
	for (const view of frame.drones) noteHome(view);
	views.set(all);
	if (frameAge() < FRESH_S) server.set(frame.connected ? "up" : "no_bus");

	const fitting = all.size > SMALL_FLEET ? 2 : 5;
	if (fitting !== rate) {
		rate = fitting;
		socket.connect();
	}
}

const socket = new Socket(
	() => {
		triedAt = now();
		return `/telemetry?hz=${rate}`;
	},
	hear,
	() => server.set("lost"),
);

/** A network that has gone away closes no socket. */
function checkSilence() {
	const waited = now() - triedAt;
	if (frameAge() < FRESH_S || waited < FRESH_S * 1000) return;
	server.set("lost");
	if (waited > RECONNECT_MS) socket.connect();
}

/** Returns what stops it. */
export function followFleet() {
	const unwatch = tick.watch(checkSilence);
	socket.connect();
	return () => {
		unwatch();
		socket.close();
		views.set(new Map());
		server.set("connecting");
	};
}
