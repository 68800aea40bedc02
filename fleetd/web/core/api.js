/** Calls to the fleet API. The token stays in this file and in the tab's storage. */
import { now } from "./clock.js";
import { enterLane, laneOf, leaveLane } from "./lanes.js";
import { useCallback, useEffect, useState } from "./react.js";
import { Store } from "./store.js";

const BASE = "/api/v1";
export const TOKEN_KEY = "muster.token";
const READ_TIMEOUT_MS = 15_000;
/** Longer than the slowest answer, which is to a job's start. */
const WRITE_TIMEOUT_MS = 210_000;
/** For what the server must first fetch over a radio or from another site. */
export const TRANSFER_MS = 180_000;

let token = sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY) ?? "";

let hasHadOperator = false;

/** Null while signed out. */
export const me = new Store(/** @type {Me | null} */ (null));
/** Why the last sign-in failed or ended. */
export const signInProblem = new Store("");

/** Counts the safety commands and the ends of jobs that this page sends. */
export const safetyCommandsSent = new Store(0);

export class ApiError extends Error {
	/**
	 * @param {string} message
	 * @param {number} status 0 if there was no answer.
	 */
	constructor(message, status) {
		super(message);
		this.status = status;
	}
}

/** @typedef {{timeoutMs?: number, unwanted?: AbortSignal}} Patience When to give a call up. */

/**
 * @type {(method: string, path: string, patience: Patience,
 *   send: (signal: AbortSignal) => Promise<Response>) => Promise<Response>}
 */
async function inTurn(method, path, { timeoutMs, unwanted }, send) {
	const call = { lane: laneOf(method, path), stop: new AbortController() };
	if (call.lane === "safety") safetyCommandsSent.set(safetyCommandsSent.value + 1);
	const stop = () => call.stop.abort();
	const usualMs = method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS;
	const timer = setTimeout(stop, unwanted?.aborted ? 0 : (timeoutMs ?? usualMs));
	unwanted?.addEventListener("abort", stop);
	try {
		if (await enterLane(call)) return await send(call.stop.signal);
		throw new ApiError("not sent: too many earlier requests are still unanswered", 0);
	} finally {
		leaveLane(call);
		clearTimeout(timer);
		unwanted?.removeEventListener("abort", stop);
	}
}

/**
 * Resolves to a successful response, and rejects with an ApiError.
 * @param {string} method
 * @param {string} path Under /api/v1.
 * @param {unknown} [body] A Blob is sent as it is, and anything else as JSON.
 * @param {Patience} [patience]
 */
export async function request(method, path, body, patience) {
	const reply = await inTurn(method, path, patience ?? {}, (signal) =>
		exchange(method, path, body, signal),
	);
	if (reply.ok) return reply;
	const detail = (await reply.json().catch(() => null))?.detail;
	const message = typeof detail === "string" ? detail : `the server answered ${reply.status}`;
	throw new ApiError(message, reply.status);
}

/**
 * Reads the whole reply, because only that frees its connection.
 * @type {(method: string, path: string, body: unknown, signal: AbortSignal) => Promise<Response>}
 */
async function exchange(method, path, body, signal) {
	const isRaw = body instanceof Blob;
	try {
		const reply = await fetch(BASE + path, {
			method,
			headers: {
				Authorization: `Bearer ${token}`,
				"Content-Type": isRaw ? "application/octet-stream" : "application/json",
			},
			body: isRaw ? body : JSON.stringify(body),
			signal,
		});
		const content = await reply.arrayBuffer();
		return new Response(content.byteLength ? content : null, reply);
	} catch {
		const outcome = method === "GET" ? "" : ", so it is unknown whether this was carried out";
		throw new ApiError(`the server did not answer${outcome}`, 0);
	}
}

/** @type {(method: string, path: string, body?: unknown) => Promise<any>} */
export const api = async (method, path, body) => (await request(method, path, body)).json();

/** @type {(drone: string, name: string, args?: object) => Promise<any>} */
export const command = (drone, name, args = {}) => api("POST", `/drones/${drone}/${name}`, args);

/**
 * Saves what a path gives as a file.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
	const reply = await request("GET", path, undefined, { timeoutMs: TRANSFER_MS });
	saveFile(await reply.blob(), name);
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function saveFile(content, name) {
	const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
	Object.assign(document.createElement("a"), { href, download: name }).click();
	setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** @param {string} path */
export function openSocket(path) {
	const url = location.origin.replace(/^http/, "ws") + BASE + path;
	return new WebSocket(url, ["muster", `bearer.${encodeURIComponent(token)}`]);
}

export const hasToken = () => token !== "";
export const usesToken = (/** @type {string} */ other) => token === other;

/** Asks whose the token is. Rejects only if the server cannot say. */
export async function identify() {
	const asked = token;
	try {
		const answer = await api("GET", "/me");
		if (token !== asked) return;
		if (answer.role === "plugin") signOut("That is a plugin's token.");
		// Only a new page is sure to hold nothing of the last operator's.
		else if (hasHadOperator && !me.value) location.reload();
		else if (JSON.stringify(answer) !== JSON.stringify(me.value)) me.set(answer);
		hasHadOperator ||= me.value !== null;
	} catch (error) {
		if (/** @type {ApiError} */ (error).status !== 401) throw error;
		if (token === asked) signOut("That token is not known, or has been replaced.");
	}
}

/**
 * @param {string} given
 * @param {boolean} remember Keeps it after the tab has closed.
 */
export async function signIn(given, remember) {
	signOut();
	if (!/^[!-~]+$/.test(given.trim())) return signOut("A token is one word of ASCII characters.");
	token = given.trim();
	(remember ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
	await identify();
}

export function signOut(why = "") {
	if (localStorage.getItem(TOKEN_KEY) === token) localStorage.removeItem(TOKEN_KEY);
	sessionStorage.clear();
	token = "";
	signInProblem.set(why);
	me.set(null);
}

export const mayCommand = () => me.value?.role === "pilot" || me.value?.role === "admin";
export const isAdmin = () => me.value?.role === "admin";

/**
 * What a path gives. After a failure, `data` is still the last answer for that path.
 * `at` is when `data` was asked for, on the page's clock.
 * @param {string | null} path Null asks for nothing.
 * @param {number} [everyMs] Asks again this long after each answer.
 * @returns {{data: any, at: number, error: ApiError | null, reload: () => void}}
 */
export function useApi(path, everyMs) {
	const nothing = { path, data: undefined, at: 0, error: /** @type {ApiError | null} */ (null) };
	const [state, setState] = useState(nothing);
	const [round, setRound] = useState(0);
	useEffect(() => {
		let timer = 0;
		let wanted = path !== null;
		const ask = async () => {
			const at = now();
			const outcome = await api("GET", path ?? "").then(
				(data) => ({ data, at, error: null }),
				(error) => ({ error }),
			);
			if (!wanted) return;
			setState((last) => ({ ...(last.path === path ? last : nothing), ...outcome }));
			if (everyMs) timer = setTimeout(ask, everyMs);
		};
		if (wanted) ask();
		return () => {
			wanted = false;
			clearTimeout(timer);
		};
	}, [path, everyMs, round]);
	const reload = useCallback(() => setRound((last) => last + 1), []);
	return { ...(state.path === path ? state : nothing), reload };
}
