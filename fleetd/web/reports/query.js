/** The filter over the history of jobs, and its export. */
import { api, saveFile } from "../core/api.js";
import { csvFile } from "../core/csv.js";
import { midnight, plural } from "../core/format.js";
import { secondsOf } from "../job/result.js";

const EXPORT_PAGE = 500;

/** Days are the device's, as in 2027-01-31, and both are included. */
export const NO_FILTER = { drone: "", plugin: "", result: "", from: "", to: "" };

/** @typedef {typeof NO_FILTER} Filter */

/** @type {(filter: Filter, limit: number, before?: number) => string} */
export function pathOf(filter, limit, before) {
	const all = {
		...filter,
		from: midnight(filter.from, 0),
		to: midnight(filter.to, 1),
		limit,
		before,
	};
	const given = Object.entries(all).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
	return `/jobs?${new URLSearchParams(given)}`;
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
