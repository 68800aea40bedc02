/** Follow's screen: what to follow, and where it went. */
const {
	Button,
	Figures,
	format,
	fromHome,
	h,
	JobForm,
	PlacePicker,
	reportParts,
	useArguments,
	useDraft,
	useShapes,
} = Muster;

const LAYOUT = {
	fields: { altitude: "Height (m)", distance: "Distance (m)", minutes: "Minutes" },
	more: {
		label: "What the detector calls it",
		transit_altitude: "Travel height (m)",
		speed: "Speed (m/s)",
		slack: "Slack (m)",
		lost_seconds: "Give up after (s)",
	},
};
const COLOUR = "var(--bad)";
const MOST_OFFERED = 4;

/** @type {(report?: PluginReport) => Shape[]} */
function walkOf(report) {
	/** @type {number[][]} */
	const points = report?.path ?? [];
	const [north, east] = points.at(-1) ?? [];
	return [
		{ type: "line", points, dashed: true, color: COLOUR },
		{ type: "marker", north, east, color: COLOUR, label: "Last seen" },
	];
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const [place, setPlace] = useDraft(ctx, "place", /** @type {Offset | null} */ (null));
	const form = useArguments(ctx, LAYOUT);
	/** @type {{id: string, label: string, ground: Offset}[]} */
	const tracks = ctx.d?.detections?.tracks ?? [];
	const seen = tracks.filter(({ ground }) => ground).slice(0, MOST_OFFERED);
	useShapes(place ? [{ type: "marker", ...place, color: COLOUR, label: "Look here" }] : []);
	const offers = seen.map(({ id, label, ground: { north, east } }) => {
		const choose = () => {
			setPlace({ north, east });
			form.enter({ label });
		};
		return h(
			Button,
			{ key: id, onClick: choose },
			`${format.sentence(label)} at ${fromHome({ north, east })}`,
		);
	});
	const { label = "person" } = form.args;
	return h(
		JobForm,
		{
			ctx,
			form,
			action: "Start following",
			args: { ...place },
			lacks: !place && `Pick where the ${label} is first.`,
		},
		h(
			PlacePicker,
			{
				ctx,
				title: `The ${label} to follow`,
				prompt: `Click where the ${label} is`,
				place,
				onChange: setPlace,
			},
			offers,
		),
	);
}

/** @param {{ctx: Ctx, report: PluginReport}} props */
function Details({ ctx, report }) {
	useShapes(ctx.job ? [] : walkOf(report));
	return h(Figures, {
		items: [
			["Followed", format.duration(report.followed_s ?? 0)],
			["It moved", format.metres(report.walked_m ?? 0)],
			["Times lost", report.lost_count ?? 0],
		],
	});
}

/** @param {Ctx} ctx */
const overlay = ({ job }) => (job ? walkOf(Muster.latest(Muster.reportPath(job))) : []);

export default { Planner, ...reportParts(Details), overlay };
