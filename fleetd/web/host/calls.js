/** Calls that are made for a plugin's screen. */
import { ApiError, request } from "../core/api.js";

/** A write cannot be taken back, so without a limit a silent plugin would hold every connection. */
const MOST_WRITES = 2;

/** @type {Map<string, number>} By plugin. */
const openWrites = new Map();

/**
 * By path: the body that is to be put there next, and the answer to the last PUT. They are kept
 * here, as a frame may be closed before its last save has had its turn.
 * @type {Map<string, {next?: {body: unknown}, answer: Promise<Response>}>}
 */
const saves = new Map();

/** Waits for the saves to that path, so that no screen goes on from an old state.
 * @type {(path: string, unwanted: AbortSignal) => Promise<Response>} */
export async function readFor(path, unwanted) {
	while (saves.has(path)) await saves.get(path)?.answer.catch(() => {});
	return request("GET", path, undefined, { unwanted });
}

/** @type {(plugin: string, call: import("./policy.js").Call) => Promise<Response>} */
async function send(plugin, { method, path, body }) {
	const count = (/** @type {number} */ more) =>
		openWrites.set(plugin, (openWrites.get(plugin) ?? 0) + more);
	if (openWrites.get(plugin) === MOST_WRITES)
		throw new ApiError("not sent: this plugin's earlier requests are still unanswered", 429);
	count(1);
	return request(method, path, body).finally(() => count(-1));
}

/** PUTs to one path go in order, and of those that wait only the last is sent. @type {typeof send} */
export async function writeFor(plugin, call) {
	const { method, path, body } = call;
	if (method !== "PUT") return send(plugin, call);
	const last = saves.get(path);
	if (last?.next) {
		last.next.body = body;
		return (await last.answer).clone();
	}
	const next = { body };
	const inTurn = async () => {
		await last?.answer.catch(() => {});
		save.next = undefined;
		return send(plugin, { ...call, ...next });
	};
	/** @type {{next?: typeof next, answer: Promise<Response>}} */
	const save = {
		next,
		answer: inTurn().finally(() => saves.get(path) === save && saves.delete(path)),
	};
	saves.set(path, save);
	return (await save.answer).clone();
}

/** @type {(job: Job) => string} */
export const reportPath = ({ plugin, links, id }) =>
	`/plugins/${plugin}/reports/${encodeURIComponent(links.report ?? id)}`;
