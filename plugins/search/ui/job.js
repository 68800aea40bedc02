/** Search's screen: the points to look from or the area to sweep, and what was found. */
const {
	Button,
	Figures,
	format,
	fromHome,
	h,
	JobForm,
	offsetOf,
	Photo,
	pointsOf,
	reportParts,
	RouteEditor,
	Section,
} = Muster;
const { useArguments, useDraft, useShapes } = Muster;

const HEIGHTS = { altitude: "Travel height (m)", look_altitude: "Look height (m)" };
const SPEED = { speed: "Speed (m/s)" };

/** By the argument that takes the points. */
const WAYS = {
	points: {
		name: "Look from points",
		title: "Where to look",
		least: 1,
		lacks: "Add a point first.",
		fields: { ...HEIGHTS, looks: "Looks per point" },
		more: { look_seconds: "Each look (s)", ...SPEED },
	},
	area: {
		name: "Sweep an area",
		title: "Its corners",
		least: 3,
		lacks: "Add three corners or more first.",
		fields: { ...HEIGHTS, spacing: "Lane gap (m)" },
		more: SPEED,
	},
};

/** @typedef {keyof typeof WAYS} Way */
/** @typedef {Offset & LatLon & {n: number, label: string, score: number, photo: Maybe, box?: number[]}} Find */

/** @param {Find} find */
const nameOf = ({ label, n }) => `${format.sentence(label)} ${n}`;

/** @type {(report: Record<string, any>) => Shape[]} */
const shapesOf = ({ points, area, found = [] }) => [
	{ type: "line", kind: "active", points: pointsOf(area), closed: true, filled: true },
	{
		type: area ? "line" : "route",
		kind: "active",
		points: pointsOf(points),
		dashed: Boolean(area),
	},
	...found.map((/** @type {Find} */ find) => ({
		type: "marker",
		lat: find.lat,
		lon: find.lon,
		color: "var(--bad)",
		label: nameOf(find),
	})),
];

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const [way, setWay] = useDraft(ctx, "way", /** @type {Way} */ ("points"));
	const [points, setPoints] = useDraft(ctx, "points", /** @type {number[][]} */ ([]));
	const { title, least, lacks } = WAYS[way];
	const form = useArguments(ctx, WAYS[way]);
	const ways = /** @type {Way[]} */ (Object.keys(WAYS)).map((key) =>
		h(
			Button,
			{ key, className: "grow", pressed: key === way, onClick: () => setWay(key) },
			WAYS[key].name,
		),
	);
	return h(
		JobForm,
		{
			ctx,
			form,
			action: "Start search",
			args: { [way]: points },
			lacks: points.length < least && lacks,
		},
		h("div", { className: "row" }, ways),
		h(RouteEditor, {
			ctx,
			title,
			points,
			onChange: setPoints,
			closed: way === "area",
			most: form.spec?.[way]?.max,
		}),
	);
}

/** @param {{ctx: Ctx, job: Job, find: Find}} props */
function Found({ ctx, job, find }) {
	const dispatch = () =>
		ctx.run(`dispatch to ${nameOf(find)}`, async () => {
			const { id } = await ctx.api("POST", "/plugins/dispatch/api/incidents", { sighting: find });
			return { message: `incident ${id} is raised` };
		});
	// The find's own metres count from the home of its day, which may have moved since.
	const home = ctx.d?.home ?? ctx.home;
	const follow = () =>
		ctx.run(`follow ${nameOf(find)}`, async () => {
			const args = { ...offsetOf(home ?? find, find), label: find.label };
			const started = await ctx.api("POST", `/drones/${ctx.drone}/job`, { plugin: "follow", args });
			return { message: started.text };
		});
	return h(
		"li",
		{ className: "pictured" },
		find.photo && h(Photo, { job, n: find.photo, box: find.box, alt: nameOf(find) }),
		h(
			"div",
			null,
			h(
				"p",
				null,
				h("strong", null, nameOf(find)),
				h("span", { className: "muted" }, ` · ${format.number(find.score * 100)}% sure`),
			),
			h("p", { className: "muted" }, fromHome(find)),
			h("p", { className: "muted figures" }, format.latLon(find)),
			ctx.mayCommand &&
				h(
					"div",
					{ className: "row" },
					h(Button, { label: `Dispatch to ${nameOf(find)}`, onClick: dispatch }, "Dispatch"),
					h(
						Button,
						{ label: `Follow ${nameOf(find)}`, disabled: !home, onClick: follow },
						"Follow",
					),
				),
		),
	);
}

/** @param {{ctx: Ctx, job: Job, report: PluginReport}} props */
function Details({ ctx, job, report }) {
	/** @type {Find[]} */
	const found = report.found ?? [];
	const visited = `${report.visited ?? 0} of ${pointsOf(report.points).length}`;
	useShapes(ctx.job ? [] : shapesOf(report));
	return h(
		"div",
		{ className: "stack" },
		h(Figures, {
			items: [
				report.area ? ["Area seen", `${report.covered ?? 0}%`] : ["Points visited", visited],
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
					found.map((find) => h(Found, { key: find.n, ctx, job, find })),
				),
			),
	);
}

/** The live map shows sightings by itself. @param {Ctx} ctx */
const overlay = ({ job }) =>
	job ? shapesOf({ ...(Muster.latest(Muster.reportPath(job)) ?? job.args), found: [] }) : [];

export default { Planner, ...reportParts(Details), overlay };
