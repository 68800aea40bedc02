/** The activity log: live at the top, and as far back as one asks. */
import { api, saveFile } from "../core/api.js";
import { csvFile } from "../core/csv.js";
import { useEvents } from "../core/events.js";
import { views } from "../core/fleet.js";
import { midnight, sentence, time, words } from "../core/format.js";
import { h, useEffect, useMemo, useState } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { usePart } from "../core/store.js";
import { Button, Empty, Field, Input, Page, Pill, Problem, Select, Table } from "../ui/kit.js";
import { run } from "../ui/notices.js";

const PAGE = 100;
const EXPORT_PAGE = 1000;
const MOST_EXPORTED = 100_000;

/** @type {(drone: string, day: string) => Record<string, string>} The day is the device's. */
const filterOf = (drone, day) => ({ drone, from: midnight(day, 0), to: midnight(day, 1) });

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
const rowOf = ({ seq, time: when, operator, drone, command, ok, message, job_id }) => ({
	key: Number(seq),
	cells: [
		h("time", { className: "muted", dateTime: when, title: when }, time(when)),
		drone && h("strong", null, drone),
		h(Pill, { tone: ok ? "plain" : "bad" }, sentence(words(command)), !ok && " ✕"),
		operator,
		h(
			"span",
			{ className: "free-text" },
			message,
			command === "job_end" && " ",
			command === "job_end" && h("a", { href: hrefOf("reports", job_id) }, "Report"),
		),
	],
});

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
		const { drone, from, to } = filter;
		const fits =
			(!drone || entry.drone === drone) && entry.time >= from && (!to || entry.time < to);
		if (fits && entry.seq && entry.command !== "job_update") add([entry], room);
	});
	const columns = ["Time", "Vehicle", "Action", "By", "What happened"];
	return h(
		"div",
		{ className: "stack" },
		h(Problem, { error }),
		entries.length > 0
			? h(Table, { label: "Activity", columns, rows: entries.map(rowOf) })
			: error === null && h(Empty, { title: "Nothing has happened here" }),
		entries.length >= room &&
			h(Button, { onClick: () => read(room + PAGE, entries.at(-1)) }, "Show older"),
	);
}

export function ActivityPage() {
	const [drone, setDrone] = useState("");
	const [day, setDay] = useState("");
	const names = usePart(views, (all) => [...all.keys()].join(" "));
	const filter = useMemo(() => filterOf(drone, day), [drone, day]);
	const options = [["", "All"], ...(names.match(/\S+/g) ?? [])];
	const save = () => run("Export", () => exportLog(filter));
	return h(
		Page,
		{ title: "Activity", actions: h(Button, { icon: "download", onClick: save }, "Export CSV") },
		h(
			"div",
			{ className: "row" },
			h(Field, { label: "Vehicle" }, h(Select, { value: drone, onChange: setDrone, options })),
			h(Field, { label: "Day" }, h(Input, { type: "date", value: day, onChange: setDay })),
		),
		h(Entries, { key: `${drone} ${day}`, filter }),
	);
}
