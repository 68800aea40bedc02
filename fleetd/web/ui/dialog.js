/** A question before an action. It covers the view, and never the safety commands. */
import { views } from "../core/fleet.js";
import { onInterruption } from "../core/interruptions.js";
import { h, useEffect, useRef } from "../core/react.js";
import { route } from "../core/route.js";
import { Store, usePart, useStore } from "../core/store.js";
import { Button } from "./kit.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {React.ReactNode} text
 * @property {string} action
 * @property {boolean} [danger]
 * @property {string} [vehicle] The one that would move. A safety command to it ends the question.
 * @property {(view: View) => unknown} [restsOn] What the text assumes of it. A change ends it too.
 */
/** @typedef {Question & {id: number, answer: (yes: boolean) => void}} OpenQuestion */

const question = new Store(/** @type {OpenQuestion | null} */ (null));
let lastId = 0;

export const isAsking = () => question.value !== null;
export const useAsking = () => usePart(question, Boolean);

/** @param {Question} asked */
function assumptionOf({ vehicle = "", restsOn }) {
	const view = views.value.get(vehicle);
	return view ? restsOn?.(view) : undefined;
}

/** @type {(asked: Question) => Promise<boolean>} Leaving the view, or a safety command, is a no. */
export function confirm(asked) {
	question.value?.answer(false);
	const opener = /** @type {HTMLElement | null} */ (document.activeElement);
	return new Promise((resolve) => {
		const decline = () => answer(false);
		const assumed = assumptionOf(asked);
		const stops = [
			onInterruption(asked.vehicle, decline),
			route.watch(decline),
			views.watch(() => assumptionOf(asked) !== assumed && decline()),
		];
		const answer = (/** @type {boolean} */ yes) => {
			for (const stop of stops) stop();
			question.set(null);
			resolve(yes);
			// The view takes the keyboard again only once it has been drawn without the question.
			setTimeout(() => document.activeElement === document.body && opener?.focus());
		};
		question.set({ ...asked, id: ++lastId, answer });
	});
}

/** @param {OpenQuestion} props */
function Box({ title, text, action, danger, answer }) {
	const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
	useEffect(() => {
		const onKey = (/** @type {KeyboardEvent} */ { key }) => key === "Escape" && answer(false);
		ref.current?.querySelector("button")?.focus();
		addEventListener("keydown", onKey);
		return () => removeEventListener("keydown", onKey);
	}, [answer]);
	return h(
		"dialog",
		{ ref, open: true, "aria-label": title },
		h("h2", null, title),
		h("div", null, text),
		h(
			"div",
			{ className: "row end" },
			h(Button, { onClick: () => answer(false) }, "Cancel"),
			h(Button, { kind: danger ? "danger" : "primary", onClick: () => answer(true) }, action),
		),
	);
}

export function Dialog() {
	const asked = useStore(question);
	return asked && h("div", { className: "backdrop" }, h(Box, { key: asked.id, ...asked }));
}
