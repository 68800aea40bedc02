/**
 * A browser opens six connections to a host and queues whatever else there is. So the page keeps
 * its own queue, and sees to it that a safety command always finds a connection.
 */

const CONNECTIONS = 6;
const MOST_CALLS = CONNECTIONS - 1;
const MOST_READS = 4;
/** What waits on another program leaves room for the page's own reads. */
const READS_BY_LANE = { read: MOST_READS, plugin: 2, camera: 1 };
const SAFETY = /^\/(fleet|drones\/[^/]+)\/(hold|patrol_pause|return_home|land|kill)$/;
const JOB = /^\/drones\/[^/]+\/job$/;

/** @typedef {"safety" | "write" | "read" | "plugin" | "camera"} Lane */
/** @typedef {{lane: Lane, stop: AbortController}} Call */

/** @type {Set<Call>} The oldest first. */
const running = new Set();
/** @type {Map<Call, (mayGo: boolean) => void>} */
const waiting = new Map();

/** @type {(method: string, path: string) => Lane} */
export function laneOf(method, path) {
	if (method === "DELETE" && JOB.test(path)) return "safety";
	if (method !== "GET") return SAFETY.test(path) ? "safety" : "write";
	return path.startsWith("/plugins/") ? "plugin" : path.includes("/snapshot") ? "camera" : "read";
}

const runningReads = () => [...running].filter(({ lane }) => lane in READS_BY_LANE);

/** @param {Call} call */
function hasRoom({ lane }) {
	if (lane === "safety") return true;
	if (running.size >= MOST_CALLS) return false;
	if (lane === "write") return true;
	const reads = runningReads();
	const alike = reads.filter((read) => read.lane === lane);
	return reads.length < MOST_READS && alike.length < READS_BY_LANE[lane];
}

/** The server has had the call that gives way, and carries it out. Only its answer is lost. */
function freeConnection() {
	const [call] = [...runningReads(), ...running];
	running.delete(call);
	call.stop.abort();
}

/**
 * Resolves to whether the call may go. A write never waits, or it could arrive after a later hold.
 * @type {(call: Call) => Promise<boolean>}
 */
export async function enterLane(call) {
	if (hasRoom(call)) {
		if (running.size >= CONNECTIONS) freeConnection();
		running.add(call);
		return true;
	}
	if (call.lane === "write") return false;
	return new Promise((resolve) => {
		waiting.set(call, resolve);
		call.stop.signal.addEventListener("abort", () => waiting.delete(call) && resolve(false));
	});
}

/** @param {Call} call */
export function leaveLane(call) {
	running.delete(call);
	for (const [next, resolve] of waiting) {
		if (!hasRoom(next)) continue;
		waiting.delete(next);
		running.add(next);
		resolve(true);
	}
}
