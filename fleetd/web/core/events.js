/** The event stream, and the state that is read again when an event says that it has changed. */
import { api, identify } from "./api.js";
import { server, views } from "./fleet.js";
import { keptStore } from "./kept.js";
import { useEffect, useRef } from "./react.js";
import { selected } from "./route.js";
import { Socket } from "./socket.js";
import { Store } from "./store.js";

const LOG_REPLACED = 4409;
const GATHER_MS = 150;

/** The active jobs, by vehicle. */
export const jobs = new Store(/** @type {Record<string, Job | undefined>} */ ({}));
export const plugins = new Store(/** @type {PluginInfo[]} */ ([]));
export const fence = new Store(/** @type {Fence | null} */ (null));
export const cameras = new Store(/** @type {Camera[]} */ ([]));

/** Each site has its own fence, and the page shows that of the selected vehicle's. */
export const fencePath = () =>
	`/geofence?site=${views.value.get(selected.value ?? "")?.site ?? ""}`;

/** @type {Set<(entry: Entry) => void>} */
const listeners = new Set();
/** Kept, so that a tab which a phone has unloaded hears what it missed. */
const lastSeq = keptStore("seq", /** @type {number | null} */ (null));

/**
 * Hears each event, and `hello` after each connection. Returns what ends that.
 * @param {(entry: Entry) => void} listener
 */
export function onEvent(listener) {
	listeners.add(listener);
	return () => void listeners.delete(listener);
}

/** @param {(entry: Entry) => void} listener */
export function useEvents(listener) {
	const latest = useRef(listener);
	latest.current = listener;
	useEffect(() => onEvent((entry) => latest.current(entry)), []);
}

/**
 * Reads at once, after events of these kinds, and now and then for changes that make no event.
 * Only one read is under way at a time, so answers cannot pass each other.
 * @param {RegExp | null} kinds
 * @param {number} everyMs
 * @param {() => Promise<void>} read
 */
function keepReading(kinds, everyMs, read) {
	let timer = 0;
	let state = "idle";
	const run = async () => {
		state = "reading";
		await read().catch(() => {});
		if (state === "stopped") return;
		const soon = state === "outdated";
		timer = setTimeout(run, soon ? GATHER_MS : everyMs);
		state = soon ? "due" : "idle";
	};
	const unlisten = onEvent(({ command }) => {
		if (command !== "hello" && !kinds?.test(command)) return;
		if (state === "reading") state = "outdated";
		if (state !== "idle") return;
		clearTimeout(timer);
		run();
	});
	run();
	return () => {
		state = "stopped";
		clearTimeout(timer);
		unlisten();
	};
}

/** @type {<T>(store: Store<T>, value: T) => void} */
function setIfChanged(store, value) {
	if (JSON.stringify(value) !== JSON.stringify(store.value)) store.set(value);
}

const socket = new Socket(
	() => `/events?hello=1&since=${lastSeq.value ?? ""}`,
	(/** @type {Entry} */ entry) => {
		lastSeq.set((entry.command === "hello" ? entry.args?.since : entry.seq) ?? lastSeq.value);
		for (const listener of listeners) listener(entry);
	},
	(code) => {
		if (code === LOG_REPLACED) lastSeq.set(null);
	},
);

/** Returns what stops it. */
export function followEvents() {
	const stops = [
		// This socket is too quiet to tell that it has died, so it follows the other one.
		server.watch(() => server.value === "up" && socket.connect()),
		keepReading(/^(job_|hold|resume|patrol_)/, 1000, async () =>
			setIfChanged(jobs, await api("GET", "/jobs/active")),
		),
		keepReading(/^plugin_/, 3000, async () => setIfChanged(plugins, await api("GET", "/plugins"))),
		keepReading(/^geofence_/, 2000, async () =>
			setIfChanged(fence, (await api("GET", fencePath())).fence),
		),
		keepReading(null, 10_000, async () => setIfChanged(cameras, await api("GET", "/cameras"))),
		keepReading(/^operator_role/, 60_000, identify),
	];
	socket.connect();
	return () => {
		for (const stop of stops) stop();
		socket.close();
	};
}
