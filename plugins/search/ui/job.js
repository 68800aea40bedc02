/** Search's screen: the places to look from, and what was found there. */
const {
	Figures,
	format,
	fromHome,
	h,
	JobForm,
	Photo,
	pointsOf,
	reportParts,
	RouteEditor,
	Section,
	useArguments,
	useDraft,
	useShapes,
} = Muster;

const LAYOUT = {
	fields: {
		altitude: "Travel height (m)",
		look_altitude: "Look height (m)",
		looks: "Looks per point",
	},
	more: { look_seconds: "Each look (s)", speed: "Speed (m/s)" },
};

/** @typedef {Offset & LatLon & {n: number, label: string, score: number, photo: Maybe, box?: number[]}} Find */

/** @type {(args: Record<string, any>) => Shape} */
const routeOf = (args) => ({ type: "route", kind: "active", points: pointsOf(args.points) });

/** @type {(report?: PluginReport) => Shape[]} */
const marksOf = (report) =>
	(report?.found ?? []).map((/** @type {Find} */ { n, label, north, east, lat, lon }) => ({
		...{ type: "marker", north, east, lat, lon },
		...{ color: "var(--bad)", label: `${format.sentence(label)} ${n}` },
	}));

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const [points, setPoints] = useDraft(ctx, "points", /** @type {number[][]} */ ([]));
	const form = useArguments(ctx, LAYOUT);
	return h(
		JobForm,
		{
			ctx,
			form,
			action: "Start search",
			args: { points },
			lacks: !points.length && "Add a point first.",
		},
		h(RouteEditor, {
			ctx,
			title: "Where to look",
			points,
			onChange: setPoints,
			most: form.spec?.points?.max,
		}),
	);
}

/** @param {{job: Job, find: Find}} props */
const Found = ({ job, find }) =>
	h(
		"li",
		{ className: "pictured" },
		find.photo && h(Photo, { job, n: find.photo, box: find.box, alt: find.label }),
		h(
			"div",
			null,
			h("strong", null, `${format.sentence(find.label)} ${find.n}`),
			h(
				"p",
				{ className: "muted" },
				`${format.number(find.score * 100)}% sure · ${fromHome(find)}`,
			),
			h("p", { className: "figures" }, format.latLon(find)),
		),
	);

/** @param {{ctx: Ctx, job: Job, report: PluginReport}} props */
function Details({ ctx, job, report }) {
	/** @type {Find[]} */
	const found = report.found ?? [];
	const searched = `${report.visited ?? 0} of ${pointsOf(report.args.points).length}`;
	useShapes(ctx.job ? [] : [routeOf(report.args), ...marksOf(report)]);
	return h(
		"div",
		{ className: "stack" },
		h(Figures, {
			items: [
				["Points searched", searched],
				["Found", found.length],
			],
		}),
		found.length > 0 &&
			h(
				Section,
				{ title: "Found" },
				h(
					"ol",
					{ className: "items" },
					found.map((find) => h(Found, { key: find.n, job, find })),
				),
			),
	);
}

/** @param {Ctx} ctx */
const overlay = ({ job }) =>
	job ? [routeOf(job.args), ...marksOf(Muster.latest(Muster.reportPath(job)))] : [];

export default { Planner, ...reportParts(Details), overlay };
