import { api, me, useApi } from "../core/api.js";
import { useEvents } from "../core/events.js";
import { time } from "../core/format.js";
import { h, useState } from "../core/react.js";
import { Button, Field, Form, Input, Page, Pill, Problem, Select, Table } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";
import { Secret } from "./secret.js";

/** @type {Record<string, string>} */
const POWERS = {
	viewer: "A viewer only watches. Any vehicle that it holds is released.",
	pilot: "A pilot commands vehicles, and manages nothing.",
	admin: "An admin commands vehicles, and manages operators, plugins and the fence.",
};
const ROLES = Object.keys(POWERS);

/** @typedef {import("./secret.js").Issued} Issued */
/** @typedef {{name: string, role: string, source: string, plugin?: string, token_issued?: string}} Operator */

/** @param {{onIssued: (issued: Issued) => void}} props */
function AddOperator({ onIssued }) {
	const [name, setName] = useState("");
	const [role, setRole] = useState("pilot");
	const add = () =>
		run("Add operator", async () => {
			onIssued(await api("POST", "/operators", { name: name.trim(), role }));
			setName("");
		});
	return h(
		Form,
		{ onSubmit: add, className: "card row" },
		h(Field, { label: "Name" }, h(Input, { value: name, onChange: setName, required: true })),
		h(Field, { label: "Role" }, h(Select, { value: role, onChange: setRole, options: ROLES })),
		h(Button, { kind: "primary", icon: "plus", submit: true }, "Add operator"),
	);
}

/** An arrow key changes a list's value, so the choice takes effect only by its button.
 * @param {{name: string, role: string}} props */
function Role({ name, role }) {
	const [chosen, setChosen] = useState(role);
	const title = `Make ${name} ${chosen}`;
	const change = async () => {
		const question = { title: `${title}?`, text: POWERS[chosen], action: `Make ${chosen}` };
		const send = () => api("PATCH", `/operators/${name}`, { role: chosen });
		if (!(await confirm(question)) || !(await run(title, send))) setChosen(role);
	};
	return h(
		"div",
		{ className: "row" },
		h(Select, { label: `Role of ${name}`, value: chosen, onChange: setChosen, options: ROLES }),
		chosen !== role && h(Button, { kind: "primary", onClick: change }, "Change role"),
	);
}

/** @type {(operator: Operator, onIssued: (issued: Issued) => void) => React.ReactNode[]} */
function cellsOf({ name, role, source, plugin, token_issued }, onIssued) {
	const path = `/operators/${name}`;
	const origin = plugin ? `Plugin ${plugin}` : "Token in the state folder";
	const about = h(
		"span",
		{ className: "muted" },
		token_issued ? `Token from ${time(token_issued)}` : origin,
	);
	// Replacing one's own token would sign the page out before it could show the new one.
	if (source !== "account" || name === me.value?.operator)
		return [h("strong", null, name), h(Pill, null, role), about, null];
	const replace = async () => {
		const text = "The old one stops working at once.";
		if (await confirm({ title: `Replace the token of ${name}?`, text, action: "Replace" }))
			await run("New token", async () => onIssued(await api("POST", `${path}/token`)));
	};
	const remove = async () => {
		const text = "The token stops working, and any vehicle that it holds is released.";
		if (await confirm({ title: `Remove ${name}?`, text, action: "Remove", danger: true }))
			await run(`Remove ${name}`, () => api("DELETE", path));
	};
	return [
		h("strong", null, name),
		h(Role, { key: role, name, role }),
		about,
		h(
			"div",
			{ className: "row end" },
			h(Button, { onClick: replace }, "New token"),
			h(Button, { onClick: remove }, "Remove"),
		),
	];
}

export function OperatorsPage() {
	const { data, error, reload } = useApi("/operators");
	const [issued, setIssued] = useState(/** @type {Issued | null} */ (null));
	useEvents(({ command }) => /^(hello|operator_|plugin_)/.test(command) && reload());
	const rows = /** @type {Operator[]} */ (data ?? []).map((operator) => ({
		key: operator.name,
		cells: cellsOf(operator, setIssued),
	}));
	return h(
		Page,
		{ title: "Operators" },
		h(
			"p",
			{ className: "muted" },
			"Viewers watch. Pilots also command. Admins also manage operators, plugins and the fence.",
		),
		h(AddOperator, { onIssued: setIssued }),
		issued && h(Secret, { ...issued, onDone: () => setIssued(null) }),
		h(Problem, { error }),
		h(Table, { label: "Operators", columns: ["Name", "Role", "Access", ""], rows }),
	);
}
