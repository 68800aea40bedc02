/** Patrol's screen: the vehicle's route, saved routes and schedules, and how each point went. */
const {
	Button,
	Field,
	Figures,
	Form,
	format,
	h,
	Input,
	JobForm,
	lengthOf,
	Pill,
	pointsOf,
	Problem,
	reportParts,
	RouteEditor,
	Select,
	Table,
} = Muster;
const { useApi, useArguments, useShapes, useState } = Muster;

const BASE = "/plugins/patrol";
const POLL_MS = 2000;
const NAME = {
	required: true,
	pattern: "[a-z][a-z0-9_\\-]{1,31}",
	title: "2 to 32 lower-case letters, digits, - or _, starting with a letter",
};
const MORE = { hold: "Wait at each (s)", radius: "Close enough (m)" };
const ON_GROUND = { speed: "Speed (m/s)", loops: "Loops" };

/** @type {Record<string, ["ok" | "bad" | "warn" | "plain", string]>} */
const POINT_STATES = {
	reached: ["ok", "Reached"],
	not_reached: ["bad", "Not reached"],
	pending: ["plain", "To come"],
};

/** @typedef {Record<string, {points: number[][], operator: string} | undefined>} Routes */

/** Saves go one after another, so that the last edit is the one that stays. */
let saving = Promise.resolve();

/**
 * The vehicle's own route, which other operators and fleetctl share. An edit shows at once, and
 * stands until the plugin gives the same.
 * @param {Ctx} ctx
 */
function useRoute(ctx) {
	const { data, error, reload } = useApi(`${BASE}/routes`, POLL_MS);
	const [edit, setEdit] = useState(
		/** @type {{points: number[][], saved?: boolean} | null} */ (null),
	);
	const [problem, setProblem] = useState(/** @type {Error | null} */ (null));
	const [seen, setSeen] = useState(data);
	if (data !== seen) {
		setSeen(data);
		if (edit?.saved) setEdit(null);
	}
	/** @type {Routes} */
	const routes = data ?? {};
	/** @param {number[][]} points */
	const change = (points) => {
		setEdit({ points });
		saving = saving
			.then(async () => {
				await ctx.api("PUT", `${BASE}/drones/${ctx.drone}/route`, { points });
				setEdit((last) => (last?.points === points ? { points, saved: true } : last));
				setProblem(null);
				reload();
			})
			.catch((cause) => setProblem(new Error(`the route is not saved: ${cause.message}`)));
	};
	return {
		points: edit?.points ?? routes[ctx.drone]?.points ?? [],
		change,
		routes,
		reload,
		error: problem ?? error,
		isKnown: Boolean(data),
	};
}

/** @type {(title: string, count: number, ...children: React.ReactNode[]) => React.ReactNode} */
const drawer = (title, count, ...children) =>
	h(
		"details",
		{ className: "drawer" },
		h("summary", null, count ? `${title} (${count})` : title),
		h("div", { className: "stack tight" }, ...children),
	);

/** @type {(name: string, remark: string, ...buttons: React.ReactNode[]) => React.ReactNode} */
const item = (name, remark, ...buttons) =>
	h(
		"li",
		{ key: name, className: "row nowrap" },
		h(
			"div",
			{ className: "grow" },
			h("strong", null, name),
			h("p", { className: "muted" }, remark),
		),
		...buttons,
	);

/** @param {{ctx: Ctx, route: ReturnType<typeof useRoute>}} props */
function SavedRoutes({ ctx, route: { routes, points, change, reload } }) {
	const [name, setName] = useState("");
	const names = Object.keys(routes)
		.filter((each) => each !== ctx.drone && routes[each]?.points.length)
		.sort();
	/** @type {(label: string, method: string, which: string, body?: object) => Promise<void>} */
	const send = async (label, method, which, body) => {
		await ctx.run(`${label} ${which}`, () => ctx.api(method, `${BASE}/routes/${which}`, body));
		reload();
	};
	const disabled = !ctx.mayCommand;
	const items = names.map((each) => {
		const saved = routes[each]?.points ?? [];
		return item(
			each,
			`${format.plural(saved.length, "point")} · by ${routes[each]?.operator}`,
			h(Button, { disabled, label: `Use ${each}`, onClick: () => change(saved) }, "Use"),
			h(Remove, { disabled, name: each, onRemove: () => send("delete", "DELETE", each) }),
		);
	});
	return drawer(
		"Saved routes",
		names.length,
		h("ul", { className: "items" }, items),
		h(
			Form,
			{ onSubmit: () => send("save", "PUT", name, { points }) },
			h(
				Field,
				{ label: "Keep this route as" },
				h(Input, { ...NAME, value: name, onChange: setName }),
			),
			h(
				Button,
				{ submit: true, disabled: disabled || points.length < 2 },
				names.includes(name) ? "Replace" : "Save",
			),
		),
	);
}

/** Takes two presses. @param {{name: string, disabled: boolean, onRemove: () => unknown}} props */
function Remove({ name, disabled, onRemove }) {
	const [sure, setSure] = useState(false);
	return h(
		"span",
		{ onBlur: () => setSure(false) },
		sure
			? h(Button, { kind: "danger", onClick: onRemove }, "Delete")
			: h(Button, {
					disabled,
					icon: "close",
					label: `Delete ${name}`,
					onClick: () => setSure(true),
				}),
	);
}

/** @param {any} schedule */
function describe({ every_minutes, at, enabled, next, last }) {
	const when = every_minutes ? `Every ${every_minutes} min` : `At ${at.join(", ")}`;
	const parts = [
		when,
		enabled === false ? "off" : next && `next ${format.time(next)}`,
		last?.message,
	];
	return parts.filter(Boolean).join(" · ");
}

/** @param {{ctx: Ctx, args: Record<string, any>}} props */
function Schedules({ ctx, args }) {
	const { data, error, reload } = useApi(`${BASE}/schedules`, 3 * POLL_MS);
	const [[name, kind, when], setNew] = useState(["", "every", "60"]);
	/** @type {any[]} */
	const own = (data ?? []).filter(
		(/** @type {{drone: string}} */ { drone }) => drone === ctx.drone,
	);
	/** @type {(label: string, method: string, which: string, body?: object) => Promise<void>} */
	const send = async (label, method, which, body) => {
		await ctx.run(`${label} ${which}`, () => ctx.api(method, `${BASE}/schedules/${which}`, body));
		reload();
	};
	const add = () => {
		if (data?.some((/** @type {any} */ other) => other.name === name && other.drone !== ctx.drone))
			return ctx.run(`schedule ${name}`, () =>
				Promise.reject(new Error("another vehicle's schedule has that name")),
			);
		const timing = kind === "every" ? { every_minutes: Number(when) } : { at: [when] };
		return send("schedule", "PUT", name, { drone: ctx.drone, args, ...timing });
	};
	const disabled = !ctx.mayCommand;
	const items = own.map((each) =>
		item(
			each.name,
			describe(each),
			h(Remove, { disabled, name: each.name, onRemove: () => send("delete", "DELETE", each.name) }),
		),
	);
	const kinds = [
		["every", "Every"],
		["at", "Daily at"],
	];
	const timing = kind === "every" ? { type: "number", min: 1, step: "any" } : { type: "time" };
	return drawer(
		"Schedules",
		own.length,
		h(Problem, { error }),
		h("ul", { className: "items" }, items),
		h("p", { className: "muted" }, `${ctx.drone} starts this route with these settings by itself.`),
		h(
			Form,
			{ onSubmit: add, className: "stack tight" },
			h(
				"div",
				{ className: "arguments" },
				h(
					Field,
					{ label: "Name" },
					h(Input, { ...NAME, value: name, onChange: (value) => setNew([value, kind, when]) }),
				),
				h(
					Field,
					{ label: "Repeat" },
					h(Select, {
						value: kind,
						options: kinds,
						onChange: (value) => setNew([name, value, ""]),
					}),
				),
				h(
					Field,
					{ label: kind === "every" ? "Minutes" : "Station's time" },
					h(Input, {
						...timing,
						required: true,
						value: when,
						onChange: (value) => setNew([name, kind, value]),
					}),
				),
			),
			h(
				Button,
				{ submit: true, disabled: disabled || !data || args.route.length < 2 },
				own.some((each) => each.name === name) ? "Replace schedule" : "Add schedule",
			),
		),
	);
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const route = useRoute(ctx);
	const { points } = route;
	const fields = ctx.d?.kind === "rover" ? ON_GROUND : { altitude: "Height (m)", ...ON_GROUND };
	const form = useArguments(ctx, { fields, more: MORE });
	const { loops = 1, speed } = form.args;
	const laps = Array.from({ length: Math.min(loops, 100) }, () => points).flat();
	const length = lengthOf([[0, 0], ...laps, [0, 0]]);
	const minutes = speed > 0 ? `, about ${Math.ceil(length / speed / 60)} min` : "";
	const editor = {
		ctx,
		title: "Route",
		points,
		onChange: route.change,
		closed: loops > 1,
		most: form.spec?.route?.max,
	};
	return h(
		"div",
		{ className: "stack" },
		h(
			JobForm,
			{
				ctx,
				form,
				action: "Start patrol",
				args: { route: points },
				lacks: points.length < 2 && "Add two points or more first.",
				summary: `${format.metres(length)} from home and back${minutes}`,
			},
			route.isKnown && h(RouteEditor, editor),
			h(Problem, { error: route.error }),
		),
		h(
			"div",
			null,
			h(SavedRoutes, { ctx, route }),
			h(Schedules, { ctx, args: { ...form.args, route: points } }),
		),
	);
}

/** @type {(route: unknown, args: Record<string, any>) => Shape} */
const routeOf = (route, args) => ({
	type: "route",
	kind: "active",
	points: pointsOf(route),
	closed: args.loops > 1,
});

/** @param {{ctx: Ctx, report: PluginReport}} props */
function Details({ ctx, report }) {
	/** @type {{n: number, loop: number, point: number, status: string, time?: string, off_target_m?: Maybe}[]} */
	const points = report.points ?? [];
	const loops = points.at(-1)?.loop ?? 1;
	const reached = points.filter(({ status }) => status === "reached").length;
	useShapes(ctx.job ? [] : [routeOf(report.route, report.args)]);
	const rows = points.map(({ n, loop, point, status, time, off_target_m: off }) => {
		const [tone, text] = POINT_STATES[status] ?? ["plain", status];
		const name = loops > 1 ? `${point}, loop ${loop}` : point;
		return {
			key: n,
			cells: [
				name,
				h(Pill, { tone }, text),
				time && format.time(time),
				typeof off === "number" && `${format.number(off, 1)} m`,
			],
		};
	});
	const table = h(Table, {
		label: "Points",
		dense: true,
		columns: ["Point", "State", "Time", "Off by"],
		rows,
	});
	return h(
		"div",
		{ className: "stack tight" },
		h(Figures, {
			items: [
				["Points reached", `${reached} of ${points.length}`],
				["Loops", loops],
			],
		}),
		points.length > 12 ? drawer("Every point", 0, table) : table,
	);
}

/** A saved route is in the report alone. @param {Ctx} ctx */
const overlay = ({ job }) =>
	job ? [routeOf(job.args.route ?? Muster.latest(Muster.reportPath(job))?.route, job.args)] : [];

export default { Planner, ...reportParts(Details), overlay };
