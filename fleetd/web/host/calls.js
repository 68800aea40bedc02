/** Calls that are made for a plugin's screen. */
import { ApiError, request } from "../core/api.js";

/** A write cannot be taken back, so without a limit a silent plugin would hold every connection. */
const MOST_WRITES = 2;

/** @type {Map<string, number>} By plugin. */
const openWrites = new Map();

/** @type {(path: string, unwanted: AbortSignal) => Promise<Response>} */
export const readFor = (path, unwanted) => request("GET", path, undefined, { unwanted });

/** @type {(plugin: string, call: import("./policy.js").Call) => Promise<Response>} */
export async function writeFor(plugin, { method, path, body }) {
	const count = (/** @type {number} */ more) =>
		openWrites.set(plugin, (openWrites.get(plugin) ?? 0) + more);
	if (openWrites.get(plugin) === MOST_WRITES)
		throw new ApiError("not sent: this plugin's earlier requests are still unanswered", 429);
	count(1);
	return request(method, path, body).finally(() => count(-1));
}

/** @type {(job: Job) => string} */
export const reportPath = ({ plugin, links, id }) =>
	`/plugins/${plugin}/reports/${encodeURIComponent(links.report ?? id)}`;
