/** Inspect's screen: a circle around a place, and the photos taken from it. */
const { h, JobForm, PlacePicker, reportParts, useArguments, useDraft, useShapes } = Muster;

const LAYOUT = {
	fields: { radius: "Radius (m)", altitude: "Height (m)", minutes: "Minutes" },
	more: { speed: "Speed (m/s)", photo_every: "Photo every (s)" },
};

/** @type {(args: Record<string, any>) => Shape[]} */
const circleOf = ({ north, east, radius }) => [
	{
		type: "circle",
		kind: "active",
		north: Number(north),
		east: Number(east),
		radius: Number(radius),
	},
	{ type: "marker", kind: "active", north: Number(north), east: Number(east) },
];

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const [place, setPlace] = useDraft(ctx, "place", /** @type {Offset | null} */ (null));
	const form = useArguments(ctx, LAYOUT);
	useShapes(
		place ? circleOf({ ...form.args, ...place }).map((shape) => ({ ...shape, kind: "draft" })) : [],
	);
	return h(
		JobForm,
		{
			ctx,
			form,
			action: "Start inspection",
			args: { ...place },
			lacks: !place && "Pick what to inspect first.",
		},
		h(PlacePicker, {
			ctx,
			title: "What to inspect",
			prompt: "Click what to inspect",
			place,
			onChange: setPlace,
		}),
	);
}

/** @param {{report: PluginReport}} props */
function Details({ report }) {
	useShapes(report.status === "running" ? [] : circleOf(report.args));
	return null;
}

/** The report's arguments have the defaults filled in. @param {Ctx} ctx */
const overlay = ({ job }) =>
	job ? circleOf(Muster.latest(Muster.reportPath(job))?.args ?? job.args) : [];

export default { Planner, ...reportParts(Details), overlay };
