/** Why a command cannot be carried out now. */
import { mayCommand, me } from "../core/api.js";
import { server } from "../core/fleet.js";
import { sentence } from "../core/format.js";
import { h } from "../core/react.js";

/** @type {(view: View, name: string) => string} Empty if nothing stands against it. */
export function reasonAgainst(view, name) {
	if (!mayCommand()) return "Viewers cannot command";
	if (server.value === "lost") return "No contact with the server";
	const answer = view.commands[name] ?? "it has no such command";
	return answer === true ? "" : sentence(answer);
}

/** @type {typeof reasonAgainst} For a command that needs control, as safety commands do not. */
export function reasonAgainstSteering(view, name) {
	const isAnothers = view.controller && view.controller !== me.value?.operator;
	return reasonAgainst(view, name) || (isAnothers ? `${view.controller} has control` : "");
}

/** Each reason once, after the commands that share it.
 * @param {{view: View, commands: {name: string, text: string}[], why?: typeof reasonAgainst}} props */
export function Reasons({ view, commands, why = reasonAgainst }) {
	/** @type {Map<string, string[]>} */
	const sharing = new Map();
	for (const { name, text } of commands) {
		const reason = why(view, name);
		if (reason) sharing.set(reason, [...(sharing.get(reason) ?? []), text]);
	}
	const lines = [...sharing].map(([reason, texts]) =>
		h("p", { key: reason }, h("b", null, texts.join(", ")), ` – ${reason}`),
	);
	return h("div", { className: "reasons" }, lines);
}
