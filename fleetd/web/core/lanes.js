/**
 * A browser opens six connections to a host and queues whatever else there is. So the page keeps
 * its own queue, which leaves one connection free for a safety command.
 */

const MOST_CALLS = 5;
const MOST_READS = 4;
/** What waits on another program leaves room for the page's own reads. */
const READS_BY_LANE = { read: MOST_READS, plugin: 2, camera: 1 };
const SAFETY = /^\/(fleet|drones\/[^/]+)\/(hold|return_home|land|kill)$/;

/** @typedef {"safety" | "write" | "read" | "plugin" | "camera"} Lane */

const busy = { safety: 0, write: 0, read: 0, plugin: 0, camera: 0 };
/** @type {Set<{lane: Lane, start: () => void}>} */
const waiting = new Set();

/** @type {(method: string, path: string) => Lane} */
export function laneOf(method, path) {
	if (method !== "GET") return SAFETY.test(path) ? "safety" : "write";
	return path.startsWith("/plugins/") ? "plugin" : path.includes("/snapshot") ? "camera" : "read";
}

/** @param {Lane} lane */
function hasRoom(lane) {
	const reads = busy.read + busy.plugin + busy.camera;
	if (lane === "safety") return true;
	if (reads + busy.write + busy.safety >= MOST_CALLS) return false;
	if (lane === "write") return true;
	return reads < MOST_READS && busy[lane] < READS_BY_LANE[lane];
}

/**
 * Resolves to whether the call may go. A write never waits, or it could arrive after a later hold.
 * @type {(lane: Lane, signal: AbortSignal | null) => Promise<boolean>}
 */
export const enterLane = (lane, signal) =>
	new Promise((resolve) => {
		const call = {
			lane,
			start() {
				waiting.delete(call);
				busy[lane]++;
				resolve(true);
			},
		};
		if (hasRoom(lane)) return call.start();
		if (lane === "write") return resolve(false);
		waiting.add(call);
		signal?.addEventListener("abort", () => waiting.delete(call) && resolve(false));
	});

/** @param {Lane} lane */
export function leaveLane(lane) {
	busy[lane]--;
	for (const call of waiting) if (hasRoom(call.lane)) call.start();
}
