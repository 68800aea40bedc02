/** What came of an action, and news of the vehicles. */
import { sentence, time } from "../core/format.js";
import { keptStore } from "../core/kept.js";
import { h, useEffect, useRef } from "../core/react.js";
import { Store, useStore } from "../core/store.js";
import { Button } from "./kit.js";

export { confirm } from "./dialog.js";

const MOST_PASSING = 3;
const MOST_LASTING = 1000;
const PASSING_MS = 5000;

/** @typedef {import("./kit.js").Tone} Tone */
/**
 * @typedef {object} Options
 * @property {string} [href] Where the title leads.
 * @property {string | null} [about] Also replaces the last notice about the same thing.
 * @property {boolean} [stays] Whatever its tone.
 */
/** @typedef {{id: number, title: string, text: string, tone: Tone, at: number} & Options} Notice */

/** Both have the newest first. */
const lasting = keptStore("notices", /** @type {Notice[]} */ ([]));
const passing = new Store(/** @type {Notice[]} */ ([]));
let lastId = lasting.value[0]?.id ?? 0;

/** @param {(notice: Notice) => boolean} goes */
function remove(goes) {
	for (const list of [lasting, passing])
		if (list.value.some(goes)) list.set(list.value.filter((notice) => !goes(notice)));
}

/** @param {number} id */
const dismiss = (id) => remove((notice) => notice.id === id);

/**
 * Bad news and warnings stay until they are dismissed. A notice replaces the last with its title.
 * @type {(title: string, text: string, tone: Tone, options?: Options) => void}
 */
export function notify(title, text, tone, options = {}) {
	const { about, stays } = options;
	const notice = { id: ++lastId, title, text: sentence(text), tone, at: Date.now(), ...options };
	remove((other) => other.title === title || Boolean(about && other.about === about));
	if (stays || tone === "bad" || tone === "warn")
		return lasting.set([notice, ...lasting.value].slice(0, MOST_LASTING));
	passing.set([notice, ...passing.value].slice(0, MOST_PASSING));
	if (tone !== "busy") setTimeout(() => dismiss(notice.id), PASSING_MS);
}

/**
 * Does something, and shows its error, or else its `message` and `warnings` in its `tone`.
 * Resolves to whether it worked.
 * @type {(title: string, action: () => Promise<any>, options?: Options) => Promise<boolean>}
 */
export async function run(title, action, options) {
	const slow = setTimeout(() => notify(title, "waiting for an answer…", "busy"), 400);
	try {
		const { message, warnings, tone } = (await action()) ?? {};
		const cautions = [warnings].flat().filter(isText);
		const text = [message, ...cautions].filter(isText).map(sentence).join("\n");
		notify(title, text, tone ?? (cautions.length ? "warn" : "ok"), options);
		return true;
	} catch (error) {
		notify(title, error instanceof Error ? error.message : String(error), "bad", options);
		return false;
	} finally {
		clearTimeout(slow);
	}
}

/** @param {unknown} value */
const isText = (value) => typeof value === "string" && value !== "";

/** @type {(notice: Notice, isLasting: boolean) => React.ReactNode} */
const cardOf = ({ id, title, text, tone, at, href }, isLasting) =>
	h(
		"div",
		{ key: id, className: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
		h(
			"div",
			null,
			h("strong", null, href ? h("a", { href }, title) : title),
			isLasting && h("time", null, time(at)),
			text && h("p", null, text),
		),
		h(Button, { kind: "quiet", icon: "close", label: "Dismiss", onClick: () => dismiss(id) }),
	);

/** They take room of their own, so that they cover nothing. */
export function Notices() {
	const list = useRef(/** @type {HTMLDivElement | null} */ (null));
	const staying = useStore(lasting);
	const all = [...useStore(passing), ...staying].sort((a, b) => b.id - a.id);
	const newest = all[0]?.id;
	useEffect(() => {
		if (newest) list.current?.scrollTo(0, 0);
	}, [newest]);
	if (!all.length) return null;
	return h(
		"section",
		{ className: "notices", "aria-label": "Notices" },
		h(
			"div",
			{ className: "notice-list", ref: list },
			all.map((notice) => cardOf(notice, staying.includes(notice))),
		),
		all.length > 1 &&
			staying.length > 0 &&
			h(
				Button,
				{ className: "dismiss-all", onClick: () => remove(() => true) },
				`Dismiss all ${all.length}`,
			),
	);
}
