/** The filter over the history of jobs, and its export. */
import { api, saveFile } from "../core/api.js";
import { csvFile } from "../core/csv.js";
import { midnight, plural } from "../core/format.js";
import { secondsOf } from "../job/result.js";

const EXPORT_PAGE = 500;

/** The days on which a job started. They are the device's, as in 2027-01-31, and both are included. */
export const NO_FILTER = { drone: "", plugin: "", result: "", from: "", to: "" };

/** @typedef {typeof NO_FILTER} Filter */

/** @type {(filter: Filter, limit: number, before?: number) => string} */
export function pathOf({ from, to, ...rest }, limit, before) {
	const all = {
		...rest,
		started_from: midnight(from, 0),
		started_to: midnight(to, 1),
		limit,
		before,
	};
	const given = Object.entries(all).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
	return `/jobs?${new URLSearchParams(given)}`;
}

/** @type {(job: Job, filter: Filter) => boolean} For a running job, which the API does not filter. */
export function fits(job, { drone, plugin, result, from, to }) {
	const started = Date.parse(job.started);
	// An empty day gives NaN, which rules nothing out.
	const isOutside =
		started < Date.parse(midnight(from, 0)) || started >= Date.parse(midnight(to, 1));
	return (
		!result &&
		!isOutside &&
		(drone || job.drone) === job.drone &&
		(plugin || job.plugin) === job.plugin
	);
}

/** Saves every job that the filter lets through, not only the page in sight. @param {Filter} filter */
export async function exportJobs(filter) {
	/** @type {Job[]} */
	const all = [];
	for (let full = true; full; ) {
		const page = await api("GET", pathOf(filter, EXPORT_PAGE, all.at(-1)?.seq));
		all.push(...page);
		full = page.length === EXPORT_PAGE;
	}
	const header = [
		"id",
		"vehicle",
		"plugin",
		"operator",
		"started",
		"ended",
		"seconds",
		"result",
		"reason",
	];
	const rows = all.map((job) => [
		job.id,
		job.drone,
		job.plugin,
		job.operator,
		job.started,
		job.ended,
		secondsOf(job),
		job.result,
		job.reason,
	]);
	saveFile(csvFile([header, ...rows]), "jobs.csv");
	return { message: plural(all.length, "job") };
}
