/**
 * The frame's end of the line to the page, and stand-ins for what a frame with no origin lacks:
 * `fetch` goes down the line, and storage is this plugin's own. So the page's API client, and
 * screens that call either, run here as they are. Import this before them.
 */

const API = "/api/v1";

/** @type {MessagePort | undefined} */
let port;
/** @type {Map<number, {resolve: (value: any) => void, reject: (error: unknown) => void}>} */
const asked = new Map();
/** @type {Map<string, (message: any) => void>} */
const listeners = new Map();
/** @type {Map<string, string>} */
const items = new Map();
let lastId = 0;

/** @type {(kind: string, message?: object) => void} */
export const tell = (kind, message) => port?.postMessage({ kind, ...message });

/** @type {(kind: string, message: object) => Promise<any>} Rejects with `why` and `status`. */
export const ask = (kind, message) =>
	new Promise((resolve, reject) => {
		asked.set(++lastId, { resolve, reject });
		tell(kind, { id: lastId, ...message });
	});

/** @type {(kind: string, listener: (message: any) => void) => void} */
export const hear = (kind, listener) => void listeners.set(kind, listener);

hear("answer", ({ id, value, error }) => {
	if (error) asked.get(id)?.reject(error);
	else asked.get(id)?.resolve(value);
	asked.delete(id);
});

/** @type {Promise<{source: string, state: ScreenState}>} */
export const opened = new Promise((resolve) => {
	addEventListener("message", ({ source, data, ports }) => {
		if (source !== parent || port) return;
		[port] = ports;
		port.onmessage = (message) => listeners.get(message.data.kind)?.(message.data);
		for (const [key, value] of JSON.parse(data.stored ?? "[]")) items.set(key, value);
		resolve(data);
	});
});

window.fetch = async (target, { method = "GET", body } = {}) => {
	if (!`${target}`.startsWith(`${API}/`))
		throw new TypeError("a screen reaches only the fleet API");
	try {
		return new Response(
			await ask("call", { method, path: `${target}`.slice(API.length), json: body }),
		);
	} catch (error) {
		const { why, status } = /** @type {{why: string, status: number}} */ (error);
		if (!status) throw new TypeError(why);
		return Response.json({ detail: why }, { status });
	}
};

/** @param {unknown} _change */
const keep = (_change) => tell("store", { text: JSON.stringify([...items]) });

/** @type {Pick<Storage, "getItem" | "setItem" | "removeItem" | "clear">} */
const storage = {
	getItem: (key) => items.get(key) ?? null,
	setItem: (key, value) => keep(items.set(key, `${value}`)),
	removeItem: (key) => keep(items.delete(key)),
	clear: () => keep(items.clear()),
};
for (const name of ["localStorage", "sessionStorage"])
	Object.defineProperty(window, name, { value: storage });
