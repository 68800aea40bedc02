/** The activity log: live at the top, and as far back as one asks. */
import { api, saveFile } from "../core/api.js";
import { csvFile } from "../core/csv.js";
import { plugins, useEvents } from "../core/events.js";
import { views } from "../core/fleet.js";
import { midnight, plainWords, time } from "../core/format.js";
import { keptStore } from "../core/kept.js";
import { h, useEffect, useState } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { usePart, useStore } from "../core/store.js";
import { actionName, actorName, actors, argumentsOf, isCallBack } from "../job/words.js";
import { Button, Empty, Field, Input, Page, Pill, Problem, Select, Table } from "../ui/kit.js";
import { run } from "../ui/notices.js";

const PAGE = 100;
const EXPORT_PAGE = 1000;
const MOST_EXPORTED = 100_000;
const TYPING_MS = 300;
const NOTHING_ENTERED = { drone: "", day: "", by: "", action: "", text: "" };

const entered = keptStore("activity", NOTHING_ENTERED);

/** The API's filters for what was entered, in the table's words. The day is the device's.
 * @type {(fields: typeof NOTHING_ENTERED) => Record<string, string>} */
function filterOf({ drone, day, by, action, text }) {
	const who = by.trim().toLowerCase();
	return {
		drone,
		from: midnight(day, 0),
		to: midnight(day, 1),
		operator: [...actors()].find(([, name]) => name.toLowerCase() === who)?.[0] ?? who,
		command: action.trim().toLowerCase().replace(/:\s*/, ".").replace(/\s+/g, "_"),
		text: text.trim(),
	};
}

/** @type {(entry: Entry, filter: Record<string, string>) => boolean} As the API would judge it. */
function fits(entry, { drone, from, to, operator, command, text }) {
	const said = `${entry.message} ${JSON.stringify(entry.args ?? {})} ${entry.job_id ?? ""}`;
	return (
		(!drone || entry.drone === drone) &&
		(!operator || entry.operator === operator) &&
		entry.time >= from &&
		(!to || entry.time < to) &&
		entry.command.includes(command) &&
		said.toLowerCase().includes(text.toLowerCase())
	);
}

/** @type {(filter: Record<string, string>, limit: number, after?: Entry) => Promise<Entry[]>} */
const readPage = (filter, limit, after) =>
	api("GET", `/log?${new URLSearchParams(filter)}&limit=${limit}&before=${after?.seq ?? ""}`);

/** @type {(some: Entry[], more: Entry[]) => Entry[]} */
const merge = (some, more) =>
	[...new Map([...some, ...more].map((entry) => [entry.seq, entry])).values()].sort(
		(a, b) => Number(b.seq) - Number(a.seq),
	);

/** @param {Record<string, string>} filter */
async function exportLog(filter) {
	/** @type {Entry[]} */
	const entries = [];
	for (let more = true; more; ) {
		const page = await readPage(filter, EXPORT_PAGE, entries.at(-1));
		more = page.length === EXPORT_PAGE;
		if (entries.push(...page) > MOST_EXPORTED)
			throw new Error("there are over 100,000 entries: choose a vehicle or a day");
	}
	const header = ["seq", "time", "operator", "vehicle", "action", "ok", "message", "job", "args"];
	const rows = entries.map(({ seq, time, operator, drone, command, ok, message, job_id, args }) => [
		...[seq, time, operator, drone, command, ok, message, job_id],
		args && JSON.stringify(args),
	]);
	saveFile(csvFile([header, ...rows]), "activity.csv");
}

/** @param {Entry} entry */
function rowOf({ seq, time: when, operator, drone, command, ok, message, args, job_id }) {
	const failed = !ok && !isCallBack(message);
	const given = argumentsOf(args).map(([name, value]) => `${name}: ${value}`);
	return {
		key: Number(seq),
		cells: [
			h("time", { className: "muted", dateTime: when, title: when }, time(when)),
			drone && h("strong", null, drone),
			h(Pill, { tone: failed ? "bad" : "plain" }, actionName(command), failed && " ✕"),
			actorName(operator),
			h(
				"div",
				{ className: "free-text" },
				plainWords(message ?? ""),
				command === "job_end" && " ",
				command === "job_end" && h("a", { href: hrefOf("reports", job_id) }, "Report"),
				given.length > 0 &&
					h("p", { className: "muted", title: JSON.stringify(args) }, given.join(" · ")),
			),
		],
	};
}

/** @param {{filter: Record<string, string>}} props */
function Entries({ filter }) {
	const [entries, setEntries] = useState(/** @type {Entry[]} */ ([]));
	const [room, setRoom] = useState(PAGE);
	const [error, setError] = useState(/** @type {Error | null | undefined} */ (undefined));
	/** @type {(more: Entry[], most: number) => void} */
	const add = (more, most) => setEntries((last) => merge(last, more).slice(0, most));
	/** @type {(most: number, after?: Entry) => Promise<void>} */
	const read = (most, after) =>
		readPage(filter, PAGE, after).then((page) => {
			add(page, most);
			setRoom(most);
			setError(null);
		}, setError);
	useEffect(() => void read(PAGE), []);
	useEvents((entry) => {
		if (entry.command === "hello") return read(room);
		if (entry.seq && entry.command !== "job_update" && fits(entry, filter)) add([entry], room);
	});
	const isFiltered = Object.values(filter).some(Boolean);
	const columns = ["Time", "Vehicle", "Action", "By", "What happened"];
	return h(
		"div",
		{ className: "stack" },
		h(Problem, { error }),
		entries.length > 0
			? h(Table, { label: "Activity", columns, rows: entries.map(rowOf) })
			: error === null &&
					h(Empty, {
						title: isFiltered ? "Nothing fits these filters" : "Nothing has happened yet",
					}),
		entries.length >= room &&
			h(Button, { onClick: () => read(room + PAGE, entries.at(-1)) }, "Show older"),
	);
}

/** @type {(value: string) => string} The value, once it has stood still for a moment. */
function useSettled(value) {
	const [settled, setSettled] = useState(value);
	useEffect(() => {
		const timer = setTimeout(() => setSettled(value), TYPING_MS);
		return () => clearTimeout(timer);
	}, [value]);
	return settled;
}

export function ActivityPage() {
	const fields = useStore(entered);
	useStore(plugins);
	const names = usePart(views, (all) => [...all.keys()].join(" "));
	const filter = useSettled(JSON.stringify(filterOf(fields)));
	const drones = new Set(`${names} ${fields.drone}`.match(/\S+/g));
	/** @param {keyof typeof NOTHING_ENTERED} name */
	const bound = (name) => ({
		value: fields[name],
		onChange: (/** @type {string} */ value) => entered.set({ ...fields, [name]: value }),
	});
	/** @type {(label: string, name: keyof typeof NOTHING_ENTERED, more: object) => React.ReactNode} */
	const field = (label, name, more) =>
		h(Field, { label }, h(Input, { type: "search", maxLength: 64, ...bound(name), ...more }));
	const suggestions = [...actors().values()].map((value) => h("option", { key: value, value }));
	const save = () => run("Export", () => exportLog(filterOf(fields)));
	return h(
		Page,
		{ title: "Activity", actions: h(Button, { icon: "download", onClick: save }, "Export CSV") },
		h(
			"search",
			{ className: "filters" },
			h(
				Field,
				{ label: "Vehicle" },
				h(Select, { ...bound("drone"), options: [["", "All"], ...drones] }),
			),
			field("Day", "day", { type: "date", max: "9999-01-01" }),
			field("By", "by", { list: "actors", placeholder: "Anyone" }),
			field("Action", "action", { placeholder: "Such as hold" }),
			field("Text", "text", { placeholder: "Any words" }),
			h("datalist", { id: "actors" }, suggestions),
			Object.values(fields).some(Boolean) &&
				h(
					Button,
					{ kind: "quiet", icon: "close", onClick: () => entered.set(NOTHING_ENTERED) },
					"Clear filters",
				),
		),
		h(Entries, { key: filter, filter: JSON.parse(filter) }),
	);
}
