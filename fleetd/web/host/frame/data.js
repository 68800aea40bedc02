/** What a screen reads and remembers. */
import { api, request, useApi } from "../../core/api.js";
import { useState } from "../../core/react.js";
import { reportPath } from "../calls.js";

const POLL_MS = 2000;
const MOST_UNDONE = 200;

/** @type {Map<string, Promise<string>>} */
const objectUrls = new Map();
/** @type {Map<string, {answer: any, dueAt: number}>} */
const answers = new Map();

/** @type {(path: string) => Promise<string>} Fetches each path once in the frame's life. */
export function blobUrl(path) {
	const url =
		objectUrls.get(path) ??
		request("GET", path).then(async (reply) => URL.createObjectURL(await reply.blob()));
	objectUrls.set(path, url);
	url.catch(() => objectUrls.delete(path));
	return url;
}

/** @type {(path: string) => any} For `overlay`, which can use no hook: the last answer, if any. */
export function latest(path) {
	const entry = answers.get(path) ?? { answer: undefined, dueAt: 0 };
	answers.set(path, entry);
	if (performance.now() >= entry.dueAt) {
		entry.dueAt = Infinity;
		api("GET", path)
			.then((answer) => Object.assign(entry, { answer }), Boolean)
			.finally(() => Object.assign(entry, { dueAt: performance.now() + POLL_MS }));
	}
	return entry.answer;
}

/** @type {(job: Job) => {data?: PluginReport, error: (Error & {status: number}) | null}} */
export function useReport(job) {
	const [isFinal, setFinal] = useState(false);
	const reading = useApi(reportPath(job), isFinal ? undefined : POLL_MS);
	// A plugin closes its report only after it has heard that the job has ended.
	const closed =
		reading.error?.status === 404 || (reading.data && reading.data.status !== "running");
	if (job.status === "ended" && closed && !isFinal) setFinal(true);
	return reading;
}

/**
 * Like useState, but what was entered for this vehicle is still there after a look at another tab.
 * @type {<T>(ctx: Ctx, name: string, first: T) => [T, (value: T) => void]}
 */
export function useDraft(ctx, name, first) {
	const key = `${ctx.drone}/${name}`;
	const [value, setValue] = useState(
		() => JSON.parse(localStorage.getItem(key) ?? "null") ?? first,
	);
	const change = (/** @type {unknown} */ next) => {
		localStorage.setItem(key, JSON.stringify(next));
		setValue(next);
	};
	return [value, change];
}

/**
 * Changes that can be taken back. `undo` is null while there is none.
 * @type {<T>(value: T, onChange: (value: T) => void) => {change: (value: T) => void, undo: (() => void) | null}}
 */
export function useUndo(value, onChange) {
	const [earlier, setEarlier] = useState(/** @type {(typeof value)[]} */ ([]));
	const undo = () => {
		setEarlier(earlier.slice(0, -1));
		onChange(earlier[earlier.length - 1]);
	};
	return {
		change: (next) => {
			setEarlier([...earlier.slice(1 - MOST_UNDONE), value]);
			onChange(next);
		},
		undo: earlier.length ? undo : null,
	};
}
