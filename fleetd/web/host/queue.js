/**
 * A browser opens six connections to a server. Screens share three of them, so that a plugin
 * that answers nothing cannot keep a safety command waiting.
 */
import { ApiError, request } from "../core/api.js";

const MOST_OPEN = 3;
const MOST_OPEN_EACH = 2;
const MOST_WAITING_EACH = 600;
const READ_TIMEOUT_MS = 15_000;

/** @typedef {{plugin: string, start: () => void}} Turn */
/** @type {Set<Turn>} */
const waiting = new Set();
/** @type {Set<Turn>} */
const open = new Set();

/** @type {(turns: Set<Turn>, plugin: string) => number} */
const countOf = (turns, plugin) => [...turns].filter((turn) => turn.plugin === plugin).length;

function admit() {
	for (const turn of waiting) {
		if (open.size >= MOST_OPEN) return;
		if (countOf(open, turn.plugin) >= MOST_OPEN_EACH) continue;
		waiting.delete(turn);
		open.add(turn);
		turn.start();
	}
}

/**
 * Resolves to the answer's content. `unwanted` drops a call that still waits, and ends a read.
 * @type {(plugin: string, call: import("./policy.js").Call, unwanted: AbortSignal) => Promise<Blob>}
 */
export async function callFor(plugin, { method, path, body }, unwanted) {
	if (countOf(waiting, plugin) >= MOST_WAITING_EACH)
		throw new ApiError("this screen has too many requests open", 429);
	const reads = method === "GET";
	const deadline = AbortSignal.any([unwanted, AbortSignal.timeout(READ_TIMEOUT_MS)]);
	/** @type {Turn} */
	const turn = { plugin, start: () => {} };
	await new Promise((resolve) => {
		turn.start = () => resolve(null);
		waiting.add(turn);
		admit();
	});
	try {
		// A command that has waited this long would come as a surprise.
		if (deadline.aborted) throw new ApiError("not sent: the plugins are slow to answer", 503);
		return await (await request(method, path, body, reads ? deadline : undefined)).blob();
	} finally {
		open.delete(turn);
		admit();
	}
}
