/** The commands that are on the screen whatever else is. */
import { api, command, mayCommand, me } from "../core/api.js";
import { server, useView } from "../core/fleet.js";
import { plural, sentence } from "../core/format.js";
import { h, useId } from "../core/react.js";
import { hrefOf, selected } from "../core/route.js";
import { useStore } from "../core/store.js";
import { Icon, iconOfKind } from "../ui/icons.js";
import { Button, classes, Pill } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";
import { Reasons, reasonAgainst } from "./reasons.js";
import { Age, Doing, fliesOn, stopMark } from "./state.js";

/** @type {{name: string, text: string, icon: import("../ui/icons.js").IconName}[]} */
const SAFETY = [
	{ name: "hold", text: "Hold", icon: "hold" },
	{ name: "return_home", text: "Return", icon: "home" },
	{ name: "land", text: "Land", icon: "land" },
	{ name: "kill", text: "Kill", icon: "kill" },
];

/** @type {typeof SAFETY} A rover lands by stopping where it is. */
const ROVER_SAFETY = SAFETY.map((entry) =>
	entry.name === "land" ? { ...entry, text: "Park" } : entry,
);

/** @type {(view: View, reason: string) => Promise<boolean>} */
const confirmKill = (view, reason) =>
	confirm({
		title: `Kill ${view.name}?`,
		text: reason
			? `${reason}. Any job that it has still ends.`
			: view.kind === "rover"
				? "Its motors stop at once, and its job ends."
				: "Its motors stop at once. In the air, it falls.",
		action: `Kill ${view.name}`,
		danger: true,
	});

/**
 * One that the vehicle cannot do can still be pressed: it cuts the job off all the same, and what
 * the page knows may be old. Nor does an earlier press that is still unanswered stand in its way.
 * @param {(typeof SAFETY)[number] & {view: View}} props
 */
function SafetyButton({ view, name, text, icon }) {
	const reason = reasonAgainst(view, name);
	const id = useId();
	const send = async () => {
		if (name === "kill" && !(await confirmKill(view, reason))) return;
		run(`${text} ${view.name}`, () => command(view.name, name));
	};
	return h(
		"button",
		{
			type: "button",
			className: classes("safety", name, reason && "unable"),
			disabled: !mayCommand(),
			title: reason,
			"aria-describedby": id,
			onClick: send,
		},
		h("span", null, h(Icon, { name: icon }), text),
		h("small", { id, "aria-hidden": true }, reason),
	);
}

export function SafetyDock() {
	const view = useView(useStore(selected));
	useStore(server);
	if (!view) return null;
	const commands = view.kind === "rover" ? ROVER_SAFETY : SAFETY;
	return h(
		"section",
		{ className: "dock", "aria-label": "Safety commands" },
		h(
			"a",
			{ className: "dock-vehicle", href: hrefOf("fleet", view.name) },
			h(Icon, { name: iconOfKind(view.kind) }),
			h("strong", null, view.name),
			h(Doing, { view }),
			stopMark(view) && h(Pill, { tone: fliesOn(view) ? "bad" : "warn" }, sentence(stopMark(view))),
			h(Age, { view }),
		),
		h(Reasons, { view, commands }),
		commands.map((entry) => h(SafetyButton, { key: entry.name, view, ...entry })),
	);
}

/** @typedef {{drone: string, ok: boolean, message: string, warnings?: string[]}} Answer */

/** @param {Answer[]} answers One line for each thing that was said, after those that said it. */
function linesOf(answers) {
	/** @type {Map<string, string[]>} */
	const sharing = new Map();
	for (const { drone, ...answer } of answers) {
		const message = [answer.message, ...(answer.warnings ?? [])].join("; ");
		if (!sharing.has(message)) sharing.set(message, []);
		sharing.get(message)?.push(drone);
	}
	return [...sharing].map(([message, names]) => `${names.join(", ")}: ${message}`);
}

/**
 * Shows each vehicle's own answer, the failures first, until that is dismissed.
 * @type {(title: string, name: string, body?: object) => Promise<boolean>}
 */
export const commandAll = (title, name, body = {}) =>
	run(
		title,
		async () => {
			/** @type {{results: Answer[]}} */
			const { results } = await api("POST", `/fleet/${name}`, body);
			const failed = results.filter(({ ok }) => !ok);
			const summary = failed.length
				? `Failed for ${failed.length} of ${plural(results.length, "vehicle")}.`
				: `${plural(results.length, "vehicle")} answered.`;
			const lines = [summary, ...linesOf(failed), ...linesOf(results.filter(({ ok }) => ok))];
			return { message: lines.join("\n"), tone: failed.length ? "bad" : "plain" };
		},
		{ stays: true },
	);

export function FleetCommands() {
	useStore(me);
	if (!mayCommand()) return null;
	const returnAll = async () => {
		const title = "Send every vehicle home?";
		if (await confirm({ title, text: "Every job ends.", action: "Return all" }))
			commandAll("Return all", "return_home");
	};
	return h(
		"div",
		{ className: "fleet-commands" },
		h(Button, { icon: "hold", onClick: () => void commandAll("Hold all", "hold") }, "Hold all"),
		h(Button, { icon: "home", onClick: returnAll }, "Return all"),
	);
}
