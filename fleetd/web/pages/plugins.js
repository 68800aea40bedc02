import { api } from "../core/api.js";
import { plugins } from "../core/events.js";
import { views } from "../core/fleet.js";
import { h, useState } from "../core/react.js";
import { useStore } from "../core/store.js";
import { FileDrop } from "../ui/file-drop.js";
import { Button, Check, Field, Form, Page, Pill, Section, Table } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";
import { Secret } from "./secret.js";

/** @typedef {import("./secret.js").Issued} Issued */

const EXAMPLE = '{"id": "survey", "service_url": "http://127.0.0.1:8096", "ui": "/ui/job.js"}';

/**
 * The plugin whose token an install would replace, if any. A change of operator does that too.
 * @type {(manifest: string, rotate: boolean) => PluginInfo | undefined}
 */
function losesToken(manifest, rotate) {
	try {
		const { id, operator = id } = JSON.parse(manifest);
		return plugins.value.find((each) => each.id === id && (rotate || each.operator !== operator));
	} catch {
		return undefined;
	}
}

/** @param {PluginInfo} plugin */
function confirmNewToken({ id, name }) {
	const busy = [...views.value.values()].filter(({ job }) => job === id).map((view) => view.name);
	const loss = busy.length ? ` Its running jobs fail: ${busy.join(", ")}.` : "";
	return confirm({
		title: `Replace the token of ${name}?`,
		text: `The old one stops working at once, and its service needs the new one.${loss}`,
		action: "Replace",
		danger: busy.length > 0,
	});
}

/** @param {{onIssued: (issued: Issued) => void}} props */
function Install({ onIssued }) {
	const [manifest, setManifest] = useState("");
	const [rotate, setRotate] = useState(false);
	const install = () =>
		run("Install plugin", async () => {
			const path = `/plugins?rotate_token=${rotate}`;
			const { plugin, token, created, reachable } = await api("POST", path, new Blob([manifest]));
			if (token) onIssued({ name: plugin.id, token });
			setManifest("");
			setRotate(false);
			const caveat = reachable ? "" : ", but its service does not answer yet";
			return {
				message: `the plugin ${plugin.id} is ${created ? "installed" : "updated"}${caveat}`,
			};
		});
	const submit = async () => {
		const replaced = losesToken(manifest, rotate);
		if (!replaced || (await confirmNewToken(replaced))) await install();
	};
	const onFile = async (/** @type {File} */ file) => setManifest(await file.text());
	return h(
		Form,
		{ onSubmit: submit, className: "card stack" },
		h(FileDrop, { label: "Plugin file", onFile }, "Its droneos-plugin.json"),
		h(
			Field,
			{ label: "Manifest" },
			h("textarea", {
				rows: 4,
				required: true,
				spellCheck: false,
				placeholder: EXAMPLE,
				value: manifest,
				onChange: (/** @type {React.ChangeEvent<HTMLTextAreaElement>} */ { target }) =>
					setManifest(target.value),
			}),
		),
		h(
			"div",
			{ className: "row spread" },
			h(Check, { checked: rotate, onChange: setRotate }, "Replace its token, if it has one"),
			h(Button, { kind: "primary", submit: true }, "Install"),
		),
	);
}

/** @param {PluginInfo} plugin */
function rowOf({ id, name, version, description, source, available }) {
	const remove = async () => {
		const text = "Its token stops working. Its jobs stay in the history.";
		if (await confirm({ title: `Remove ${name}?`, text, action: "Remove", danger: true }))
			await run(`Remove ${id}`, () => api("DELETE", `/plugins/${id}`));
	};
	return {
		key: id,
		cells: [
			h("strong", null, name),
			version,
			h(
				"span",
				{ className: "row" },
				h(Pill, null, source),
				!available && h(Pill, { tone: "warn" }, "not running"),
			),
			h("span", { className: "free-text muted" }, description),
			source === "installed" && h(Button, { onClick: remove }, "Remove"),
		],
	};
}

export function PluginsPage() {
	const [issued, setIssued] = useState(/** @type {Issued | null} */ (null));
	const columns = ["Plugin", "Version", "Source", "What it does", ""];
	return h(
		Page,
		{ title: "Plugins" },
		h(Table, { label: "Plugins", columns, rows: useStore(plugins).map(rowOf) }),
		issued && h(Secret, { ...issued, onDone: () => setIssued(null) }),
		h(Section, { title: "Install or update" }, h(Install, { onIssued: setIssued })),
	);
}
