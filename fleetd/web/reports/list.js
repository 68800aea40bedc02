/** Every job of any plugin, the latest first. */
import { useApi } from "../core/api.js";
import { jobs, plugins, useEvents } from "../core/events.js";
import { duration, sentence, time } from "../core/format.js";
import { keptStore } from "../core/kept.js";
import { h } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { useStore } from "../core/store.js";
import { nameOf, RESULT_TONES, Result, secondsOf } from "../job/result.js";
import { actorName } from "../job/words.js";
import { Button, Empty, Field, Input, Page, Problem, Select, Table } from "../ui/kit.js";
import { run } from "../ui/notices.js";
import { exportJobs, fits, NO_FILTER, pathOf } from "./query.js";

const PAGE = 25;
const COLUMNS = ["Job", "Vehicle", "Result", "Started", "Took", "By", "Outcome"];

/** Kept while a report is open, and over a reload. `marks` are the last rows of the pages before this one. */
const place = keptStore("reports", { filter: NO_FILTER, marks: /** @type {number[]} */ ([]) });

/** @typedef {import("./query.js").Filter} Filter */

/**
 * Those that history knows, so also a vehicle or plugin that is gone.
 * @type {(group: "vehicle" | "plugin", present: string[]) => string[]}
 */
function useNames(group, present) {
	/** @type {Record<string, string>[]} */
	const sums = useApi(`/reports/${group}`, 30_000).data ?? [];
	return [...new Set([...sums.map((sum) => sum[group]), ...present])].filter(Boolean).sort();
}

/** @param {{filter: Filter, rows: Job[]}} props */
function Filters({ filter, rows }) {
	const vehicles = useNames("vehicle", [filter.drone, ...rows.map((job) => job.drone)]);
	const kinds = useNames("plugin", [filter.plugin, ...rows.map((job) => job.plugin)]);
	/** @param {keyof Filter} name */
	const bound = (name) => ({
		value: filter[name],
		onChange: (/** @type {string} */ value) =>
			place.set({ filter: { ...filter, [name]: value }, marks: [] }),
	});
	/** @type {(label: string, name: keyof Filter, values: string[], show: (value: string) => string) => React.ReactNode} */
	const choice = (label, name, values, show) =>
		h(
			Field,
			{ label },
			h(Select, {
				...bound(name),
				label,
				options: [["", "All"], ...values.map((value) => [value, show(value)])],
			}),
		);
	return h(
		"search",
		{ className: "filters" },
		choice("Vehicle", "drone", vehicles, String),
		choice("Job", "plugin", kinds, nameOf),
		choice("Result", "result", Object.keys(RESULT_TONES), sentence),
		h(
			Field,
			{ label: "Started from" },
			h(Input, { type: "date", max: "9999-01-01", ...bound("from") }),
		),
		h(
			Field,
			{ label: "Started to" },
			h(Input, { type: "date", max: "9999-01-01", ...bound("to") }),
		),
		Object.values(filter).some(Boolean) &&
			h(
				Button,
				{
					kind: "quiet",
					icon: "close",
					onClick: () => place.set({ filter: NO_FILTER, marks: [] }),
				},
				"Clear filters",
			),
	);
}

/** @param {Job} job */
const rowOf = (job) => ({
	key: job.id,
	cells: [
		h("a", { href: hrefOf("reports", job.id) }, nameOf(job.plugin)),
		job.drone,
		h(Result, { job }),
		time(job.started),
		job.ended && duration(secondsOf(job)),
		actorName(job.operator),
		h("span", { className: "free-text" }, sentence(job.ended ? job.reason : job.text)),
	],
});

export function JobList() {
	const { filter, marks } = useStore(place);
	const { data, error, reload } = useApi(pathOf(filter, PAGE + 1, marks.at(-1)));
	const active = /** @type {Job[]} */ (Object.values(useStore(jobs)));
	useStore(plugins);
	useEvents(({ command }) => (command === "job_end" || command === "hello") && reload());
	/** @type {Job[]} */
	const ended = data?.slice(0, PAGE) ?? [];
	const running = active.filter(
		(job) => !marks.length && fits(job, filter) && !ended.some(({ id }) => id === job.id),
	);
	const rows = [...running, ...ended];
	const hasOlder = data?.length > PAGE;
	const turn = (/** @type {number[]} */ next) => place.set({ filter, marks: next });
	const save = () => run("Export", () => exportJobs(filter));
	return h(
		Page,
		{
			title: "Reports",
			actions: h(
				Button,
				{ icon: "download", disabled: !ended.length, onClick: save },
				"Export CSV",
			),
		},
		h(Filters, { filter, rows }),
		h(Problem, { error }),
		rows.length > 0 &&
			h(
				"div",
				{ className: "job-list" },
				h(Table, { label: "Jobs", columns: COLUMNS, rows: rows.map(rowOf) }),
			),
		data &&
			!rows.length &&
			(Object.values(filter).some(Boolean)
				? h(Empty, { title: "No job fits these filters" })
				: h(
						Empty,
						{ title: "No jobs yet" },
						"Start one from a vehicle's Job tab, and its report will be here.",
					)),
		(hasOlder || marks.length > 0) &&
			h(
				"nav",
				{ className: "row spread", "aria-label": "Pages" },
				h(Button, { disabled: !marks.length, onClick: () => turn(marks.slice(0, -1)) }, "Newer"),
				h("span", { className: "muted", role: "status" }, `Page ${marks.length + 1}`),
				h(
					Button,
					{
						disabled: data && !hasOlder,
						onClick: () => data && turn([...marks, ended[PAGE - 1].seq ?? 0]),
					},
					"Older",
				),
			),
	);
}
