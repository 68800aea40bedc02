/** Why a command cannot be carried out now. */
import { mayCommand } from "../core/api.js";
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

/** Each reason once, after the commands that share it.
 * @param {{view: View, commands: {name: string, text: string}[]}} props */
export function Reasons({ view, commands }) {
	/** @type {Map<string, string[]>} */
	const sharing = new Map();
	for (const { name, text } of commands) {
		const reason = reasonAgainst(view, name);
		if (reason) sharing.set(reason, [...(sharing.get(reason) ?? []), text]);
	}
	const lines = [...sharing].map(([reason, texts]) =>
		h("p", { key: reason }, h("b", null, texts.join(", ")), ` – ${reason}`),
	);
	return h("div", { className: "reasons" }, lines);
}
