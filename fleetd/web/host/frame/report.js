/** What every plugin's report has: photos and events. */
import { number, sentence, time, UNKNOWN } from "../../core/format.js";
import { h, useEffect, useRef, useState } from "../../core/react.js";
import { Button, Problem, Section } from "../../ui/kit.js";
import { reportPath } from "../calls.js";
import { blobUrl, useReport } from "./data.js";
import { useShapes } from "./drawing.js";
import { fromHome } from "./places.js";

const PHOTOS_AT_ONCE = 12;
const LIVE_EVENTS = 5;
/** The page needs a moment to give the frame its new height. */
const GROWING_MS = 200;

/**
 * @param {{job: Job, n: number, alt: string, box?: number[]}} props
 *   `box` frames a part of it: left, top, right and bottom, from 0 to 1.
 */
export function Photo({ job, n, alt, box }) {
	const path = `${reportPath(job)}/photos/${n}.jpg`;
	const [loaded, setLoaded] = useState({ path: "", src: "" });
	useEffect(() => {
		let wanted = true;
		blobUrl(path)
			.catch(() => "")
			.then((src) => wanted && setLoaded({ path, src }));
		return () => {
			wanted = false;
		};
	}, [path]);
	if (loaded.path !== path || !loaded.src)
		return h("span", { className: "photo" }, loaded.path === path && "Did not load");
	const inset =
		box && [box[1], 1 - box[2], 1 - box[3], box[0]].map((part) => `${100 * part}%`).join(" ");
	return h(
		"span",
		{ className: "photo" },
		h("img", { src: loaded.src, alt }),
		inset && h("i", { style: { inset } }),
	);
}

/** @param {{job: Job, photos: ReportPhoto[], at: number, onShow: (n: number | null) => void}} props */
function Viewer({ job, photos, at, onShow }) {
	const { n, time: taken, altitude, ...place } = photos[at];
	const figure = useRef(/** @type {HTMLElement | null} */ (null));
	useEffect(() => {
		figure.current?.focus({ preventScroll: true });
		const timer = setTimeout(
			() => figure.current?.scrollIntoView({ block: "nearest" }),
			GROWING_MS,
		);
		return () => clearTimeout(timer);
	}, []);
	const step = (/** @type {number} */ by) =>
		onShow(photos[(at + by + photos.length) % photos.length].n);
	/** @type {Record<string, (() => void) | undefined>} */
	const keys = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), Escape: () => onShow(null) };
	const where = [
		time(taken),
		fromHome(place),
		typeof altitude === "number" && `${number(altitude)} m up`,
	];
	return h(
		"figure",
		{
			className: "viewer",
			ref: figure,
			tabIndex: -1,
			onKeyDown: (/** @type {React.KeyboardEvent} */ { key }) => keys[key]?.(),
		},
		h(Photo, { job, n, alt: `Photo ${n}, enlarged` }),
		h(
			"figcaption",
			{ className: "row nowrap" },
			h(
				"div",
				{ className: "grow" },
				h("strong", null, `Photo ${n}`),
				h("p", { className: "muted" }, where.filter(Boolean).join(" · ")),
			),
			h(Button, { icon: "back", label: "Previous photo", onClick: () => step(-1) }),
			h(Button, {
				icon: "back",
				label: "Next photo",
				className: "mirrored",
				onClick: () => step(1),
			}),
			h(Button, { icon: "close", label: "Close the photo", onClick: () => onShow(null) }),
		),
	);
}

/** The photos, and their spots on the map. While the job runs, the newest come first. @param {{job: Job, report: PluginReport}} props */
function Photos({ job, report }) {
	const photos = report.photos ?? [];
	const [open, setOpen] = useState(/** @type {number | null} */ (null));
	const [most, setMost] = useState(job.status === "running" ? PHOTOS_AT_ONCE / 2 : PHOTOS_AT_ONCE);
	useShapes(
		photos.map(({ n, north, east }) => ({
			type: "photo",
			n,
			north: north ?? undefined,
			east: east ?? undefined,
		})),
		{ onShape: ({ n }) => setOpen(n ?? null) },
	);
	const lack = report.no_photos && h("p", { className: "muted" }, sentence(report.no_photos));
	if (!photos.length) return lack ? h(Section, { title: "No photos" }, lack) : null;
	const at = photos.findIndex(({ n }) => n === open);
	const tiles = (job.status === "running" ? photos.toReversed() : photos)
		.slice(0, most)
		.map(({ n, time: taken }) =>
			h(
				"button",
				{
					key: n,
					type: "button",
					className: "tile",
					"aria-pressed": n === open,
					onClick: () => setOpen(n),
				},
				h(Photo, { job, n, alt: `Photo ${n}` }),
				h("small", null, h("b", null, n), time(taken)),
			),
		);
	return h(
		Section,
		{ title: "Photos", actions: h("strong", null, photos.length) },
		at >= 0 && h(Viewer, { job, photos, at, onShow: setOpen }),
		h("div", { className: "tiles" }, tiles),
		photos.length > most &&
			h(Button, { onClick: () => setMost(most + 4 * PHOTOS_AT_ONCE) }, "More photos"),
		lack,
	);
}

/** @param {{job: Job, report: PluginReport}} props */
function Events({ job, report }) {
	const all = report.events ?? [];
	const events = job.status === "running" ? all.slice(-LIVE_EVENTS).toReversed() : all;
	if (!events.length) return null;
	const lines = events.map((event, key) =>
		h("li", { key }, h("time", null, time(event.time)), sentence(`${event.what}`)),
	);
	return h(
		Section,
		{ title: job.status === "running" ? "Lately" : "What happened" },
		h("ol", { className: "events" }, lines),
	);
}

/** @param {{items: [string, React.ReactNode][]}} props A few large numbers, each with its name. */
export const Figures = ({ items }) =>
	h(
		"dl",
		{ className: "key-figures" },
		items.map(([name, value]) =>
			h("div", { key: name }, h("dt", null, name), h("dd", null, value ?? UNKNOWN)),
		),
	);

/**
 * A job's report, running or ended: the plugin's own part, then photos and events.
 * @param {{job: Job, ctx: Ctx, Details?: React.FC<{ctx: Ctx, job: Job, report: PluginReport}>}} props
 */
export function JobReport({ ctx, job, Details }) {
	const { data: report, error } = useReport(job);
	const isMissing = error?.status === 404;
	if (!report && isMissing && job.status === "ended")
		return h("p", { className: "muted" }, "The plugin has no report of this job.");
	return h(
		"div",
		{ className: "stack report" },
		!isMissing && h(Problem, { error }),
		report && Details && h(Details, { ctx, job, report }),
		report && h(Photos, { job, report }),
		report && h(Events, { job, report }),
	);
}

/**
 * The `Live` and `Report` of a screen that shows the same in both.
 * @type {(Details?: React.FC<{ctx: Ctx, job: Job, report: PluginReport}>) => Required<Pick<PluginScreen, "Live" | "Report">>}
 */
export const reportParts = (Details) => ({
	Live: ({ ctx }) => ctx.job && h(JobReport, { ctx, job: ctx.job, Details }),
	Report: ({ ctx, job }) => h(JobReport, { ctx, job, Details }),
});
