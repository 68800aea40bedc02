/** One job: how it ended, the flown track, the plugin's own report, and the exports. */
import { api, download, saveFile, useApi } from "../core/api.js";
import { useEvents } from "../core/events.js";
import { duration, metres, number, plainWords, sentence, time } from "../core/format.js";
import { Fragment, h, useEffect, useState } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { readFor, reportPath } from "../host/calls.js";
import { Screen } from "../host/screen.js";
import { nameOf, RESULT_TONES, Result, secondsOf, usePlugin } from "../job/result.js";
import { actionName, actorName, argumentsOf, isCallBack } from "../job/words.js";
import { FieldMap } from "../map/field.js";
import { MapView } from "../map/view.js";
import { Icon } from "../ui/icons.js";
import { Button, Facts, Note, Problem, Section } from "../ui/kit.js";
import { run } from "../ui/notices.js";
import { Replay } from "./replay.js";
import { samplesOf } from "./track.js";

const MOST_SAMPLES = 2000;
const MOST_ENTRIES = 1000;
const REREAD_MS = 3000;
const REPORT_WAIT_MS = 5000;

/** @typedef {{id: string, ended: string | null, seconds: number, distance_m: Maybe, max_height_m: Maybe}} Flight */
/** @typedef {{flights: Flight[], samples: import("./track.js").Sample[], error?: Error}} Track */

/** @type {(job: Pick<Job, "id" | "drone">) => Promise<Track>} */
async function readTrack(job) {
	/** @type {Flight[]} */
	const flights = await api("GET", `/jobs/${job.id}/flights`);
	const every = flights.reduce((sum, { seconds }) => sum + seconds, 0) / MOST_SAMPLES;
	const logs = [];
	for (const { id } of flights)
		logs.push(await api("GET", `/drones/${job.drone}/flights/${id}?every=${every.toFixed(2)}`));
	logs.sort((one, other) => one.started_ms - other.started_ms);
	return { flights, samples: logs.flatMap(samplesOf) };
}

/** Reads again for as long as the track may grow, or its link is away. @param {Job} job */
function useTrack({ id, drone, status }) {
	const [track, setTrack] = useState(/** @type {Track | null} */ (null));
	useEffect(() => {
		let timer = 0;
		let wanted = true;
		const read = async () => {
			/** @type {Track} */
			const found = await readTrack({ id, drone }).catch((error) => ({
				flights: [],
				samples: [],
				error,
			}));
			if (!wanted) return;
			setTrack((last) => (found.error && last ? { ...last, error: found.error } : found));
			if (status === "running" || found.error || found.flights.some(({ ended }) => !ended))
				timer = setTimeout(read, REREAD_MS);
		};
		read();
		return () => {
			wanted = false;
			clearTimeout(timer);
		};
	}, [id, drone, status]);
	return track;
}

/** @type {(job: Job, signal: AbortSignal) => Promise<any>} Null if the plugin has none. */
async function readReport(job, signal) {
	try {
		return await (await readFor(reportPath(job), signal)).json();
	} catch (error) {
		if (/** @type {{status?: number}} */ (error).status === 404) return null;
		throw error;
	}
}

/**
 * The home that the job's metres count from, as the vehicle may have moved since. It is undefined
 * until the report has been asked, and null if that does not say.
 * @param {Job} job
 */
function useHome(job) {
	const [home, setHome] = useState(/** @type {LatLon | null | undefined} */ (undefined));
	const [first] = useState(job);
	useEffect(() => {
		const unwanted = new AbortController();
		readReport(first, unwanted.signal)
			.then(({ home: { lat, lon } }) => (Number.isFinite(lat + lon) ? { lat, lon } : null))
			.catch(() => null)
			.then(setHome);
		return () => unwanted.abort();
	}, [first]);
	return home;
}

/** @param {{job: Job, flights: Flight[]}} props */
function Exports({ job, flights }) {
	const saveAll = async () => {
		/** @type {{report: unknown, report_error?: string}} */
		const part = await readReport(job, AbortSignal.timeout(REPORT_WAIT_MS)).then(
			(report) => ({ report }),
			(error) => ({ report: null, report_error: error.message }),
		);
		saveFile(new Blob([JSON.stringify({ job, flights, ...part }, null, 2)]), `${job.id}.json`);
		const message = `saved without the plugin's report: ${part.report_error}`;
		return part.report_error && { message, tone: "warn" };
	};
	/** @param {string} format */
	const saveTrack = async (format) => {
		for (const { id } of flights)
			await download(
				`/drones/${job.drone}/flights/${id}?format=${format}`,
				`${job.drone}-${id}.${format}`,
			);
	};
	/** @type {(name: string, title: string, save: () => Promise<unknown>) => React.ReactNode} */
	const offer = (name, title, save) =>
		h(
			Button,
			{ key: name, icon: "download", title, onClick: () => run(`Export ${name}`, save) },
			name,
		);
	return h(
		"div",
		{ className: "row", role: "group", "aria-label": "Exports" },
		flights.length > 0 &&
			["gpx", "kml", "csv"].map((format) =>
				offer(format.toUpperCase(), "The track", () => saveTrack(format)),
			),
		offer("JSON", "The job and its plugin's report", saveAll),
	);
}

/** @param {{job: Job, flights: Flight[]}} props */
function Summary({ job, flights }) {
	const known = (/** @type {"distance_m" | "max_height_m"} */ name) =>
		flights.flatMap((flight) => flight[name] ?? []);
	const [distances, heights] = [known("distance_m"), known("max_height_m")];
	const items = [
		["Started", time(job.started)],
		["Took", job.ended && duration(secondsOf(job))],
		["By", actorName(job.operator)],
		["Track", distances.length && metres(distances.reduce((sum, length) => sum + length))],
		["Highest", heights.length && `${number(Math.max(...heights))} m`],
	];
	return h(
		"dl",
		{ className: "report-summary" },
		items.map(([name, value]) =>
			value ? h("div", { key: name }, h("dt", null, name), h("dd", null, value)) : null,
		),
	);
}

/** @param {{job: Job}} props */
function Activity({ job }) {
	const { data, error, reload } = useApi(`/log?job=${job.id}&limit=${MOST_ENTRIES}`);
	useEvents((entry) => entry.job_id === job.id && entry.command !== "job_update" && reload());
	/** @type {Entry[]} */
	const entries = data?.toReversed() ?? [];
	// A job may change its text every second, and its report tells that story better.
	const lines = entries
		.filter(({ command }) => command !== "job_update")
		.map(({ seq, time: when, operator, command, ok, message }) =>
			h(
				"li",
				{ key: seq },
				h("time", null, time(when)),
				h(
					"div",
					null,
					h(
						"strong",
						{ className: ok || isCallBack(message) ? "" : "bad-text" },
						actionName(command),
					),
					` by ${actorName(operator)}`,
					h("p", { className: "muted" }, plainWords(message ?? "")),
				),
			),
		);
	return h(
		Section,
		{
			title: entries.length < MOST_ENTRIES ? "Activity" : "Latest activity",
		},
		h(Problem, { error }),
		h("ol", { className: "report-activity", tabIndex: 0 }, lines),
	);
}

/** @param {{job: Job}} props */
function Report({ job }) {
	const [map] = useState(() => new FieldMap());
	const [hasShapes, setHasShapes] = useState(false);
	const plugin = usePlugin(job.plugin);
	const track = useTrack(job);
	const home = useHome(job);
	const { flights = [], samples = [] } = track ?? {};
	const hasTrack = samples.length > 0;
	useEffect(() => {
		// The wheel scrolls the report.
		map.leaflet.scrollWheelZoom.disable();
		return () => map.destroy();
	}, [map]);
	useEffect(
		() => (hasTrack || hasShapes ? map.fit(map.places()) : undefined),
		[map, hasTrack, hasShapes],
	);
	const remark = sentence(job.ended ? job.reason : job.text);
	const args = argumentsOf(job.args);
	return h(
		Fragment,
		null,
		h(
			"header",
			null,
			h(
				"div",
				{ className: "row" },
				h("h1", null, `${nameOf(job.plugin)} on ${job.drone}`),
				h(Result, { job }),
			),
			h(Exports, { job, flights }),
		),
		remark &&
			h(
				Note,
				{
					tone:
						RESULT_TONES[job.result ?? ""] === "bad" && !isCallBack(job.reason) ? "bad" : "plain",
				},
				remark,
			),
		h(Summary, { job, flights }),
		track?.error &&
			h(Note, { tone: "warn" }, `The track cannot be read now: ${track.error.message}`),
		(hasTrack || hasShapes) &&
			h(
				"section",
				{ className: "replay", "aria-label": "Track" },
				h(MapView, { field: map, home }),
				hasTrack && h(Replay, { job, samples, map }),
			),
		track &&
			!track.error &&
			!hasTrack &&
			h(
				"p",
				{ className: "muted" },
				"There is no track: the vehicle did not move, or its log has been dropped.",
			),
		h(
			"div",
			{ className: "report-columns" },
			h(
				"section",
				{ className: "card stack", "aria-label": "The plugin's report" },
				!plugin &&
					h(
						"p",
						{ className: "muted" },
						`The plugin ${job.plugin} is not installed, so its report cannot be shown.`,
					),
				plugin &&
					home !== undefined &&
					h(Screen, {
						plugin,
						part: "Report",
						drone: job.drone,
						job,
						home,
						map,
						onDrawn: () => setHasShapes(true),
					}),
			),
			h(
				"div",
				{ className: "card stack" },
				args.length > 0 && h(Section, { title: "Asked for" }, h(Facts, { rows: args })),
				h(Activity, { job }),
			),
		),
	);
}

/** @param {{id: string}} props */
export function JobPage({ id }) {
	const [hasEnded, setEnded] = useState(false);
	const { data: job, error } = useApi(
		`/jobs/${encodeURIComponent(id)}`,
		hasEnded ? undefined : REREAD_MS,
	);
	if (job?.ended && !hasEnded) setEnded(true);
	return h(
		"div",
		{ className: "page report-page" },
		h(
			"a",
			{ className: "report-back", href: hrefOf("reports") },
			h(Icon, { name: "back" }),
			"All reports",
		),
		h(Problem, { error }),
		job && h(Report, { job }),
	);
}
