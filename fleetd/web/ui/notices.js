/** What came of an action, and questions before one. */
import { sentence } from "../core/format.js";
import { Fragment, h, useEffect, useRef } from "../core/react.js";
import { Store, useStore } from "../core/store.js";
import { Button } from "./kit.js";

const MOST_PASSING = 3;
const MOST_FAILURES = 50;
const GOOD_NEWS_MS = 5000;

/** @typedef {{id: number, title: string, text: string, tone: import("./kit.js").Tone}} Notice */
/** @typedef {{title: string, text: React.ReactNode, action: string, danger?: boolean}} Question */

const notices = new Store(/** @type {Notice[]} */ ([]));
const question = new Store(
	/** @type {Question & {answer: (yes: boolean) => void} | null} */ (null),
);
let lastId = 0;

/** @param {number} id */
const dismiss = (id) => notices.set(notices.value.filter((notice) => notice.id !== id));

/**
 * Bad news stays until it is dismissed. A notice replaces the last one with its title.
 * @param {string} title
 * @param {string} text
 * @param {Notice["tone"]} tone
 */
export function notify(title, text, tone) {
	const id = ++lastId;
	const others = notices.value.filter((notice) => notice.title !== title);
	const alike = others.filter((notice) => (notice.tone === "bad") === (tone === "bad"));
	const leaving = alike.length >= (tone === "bad" ? MOST_FAILURES : MOST_PASSING) && alike[0];
	const kept = others.filter((notice) => notice !== leaving);
	notices.set([...kept, { id, title, text: sentence(text), tone }]);
	if (tone !== "bad" && tone !== "busy") setTimeout(() => dismiss(id), GOOD_NEWS_MS);
}

/**
 * Does something, and shows its `message` or its error. Resolves to whether it worked.
 * @param {string} title
 * @param {() => Promise<any>} action
 */
export async function run(title, action) {
	const slow = setTimeout(() => notify(title, "waiting for an answer…", "busy"), 400);
	try {
		const message = (await action())?.message;
		notify(title, typeof message === "string" ? message : "", "ok");
		return true;
	} catch (error) {
		notify(title, error instanceof Error ? error.message : String(error), "bad");
		return false;
	} finally {
		clearTimeout(slow);
	}
}

export const isAsking = () => question.value !== null;

/** @type {(asked: Question) => Promise<boolean>} */
export function confirm(asked) {
	question.value?.answer(false);
	return new Promise((resolve) => {
		const answer = (/** @type {boolean} */ yes) => {
			question.set(null);
			resolve(yes);
		};
		question.set({ ...asked, answer });
	});
}

/** @param {NonNullable<typeof question.value>} props */
function Dialog({ title, text, action, danger, answer }) {
	const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
	useEffect(() => ref.current?.showModal(), []);
	return h(
		"dialog",
		{ ref, "aria-label": title, onClose: () => answer(ref.current?.returnValue === "yes") },
		h("h2", null, title),
		h("div", null, text),
		h(
			"div",
			{ className: "row end" },
			h(Button, { onClick: () => ref.current?.close() }, "Cancel"),
			h(
				Button,
				{ kind: danger ? "danger" : "primary", onClick: () => ref.current?.close("yes") },
				action,
			),
		),
	);
}

export function Notices() {
	const asked = useStore(question);
	const list = useRef(/** @type {HTMLDivElement | null} */ (null));
	const all = useStore(notices);
	const newest = all.at(-1)?.id;
	useEffect(() => {
		if (newest) list.current?.scrollTo(0, list.current.scrollHeight);
	}, [newest]);
	const cards = all.map(({ id, title, text, tone }) =>
		h(
			"div",
			{ key: id, className: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
			h("div", null, h("strong", null, title), text && h("p", null, text)),
			h(Button, { kind: "quiet", icon: "close", label: "Dismiss", onClick: () => dismiss(id) }),
		),
	);
	return h(
		Fragment,
		null,
		h(
			"div",
			{ className: "notices", ref: list },
			cards,
			all.length > MOST_PASSING &&
				h(
					Button,
					{ className: "dismiss-all", onClick: () => notices.set([]) },
					`Dismiss all ${all.length}`,
				),
		),
		asked && h(Dialog, asked),
	);
}
