/** Patrol's screen: a vehicle's drawing, the saved routes and schedules, and how each point went. */
const { Button, Field, Figures, Form, GroundRouteEditor, Input, JobForm, Pill, Problem } = Muster;
const { format, h, inMetres, lengthOf, pairsOf, pointsOf, reportParts, Select, Table } = Muster;
const { placeAt, useApi, useArguments, useShapes, useState, useUndo } = Muster;

const BASE = "/plugins/patrol";
const POLL_MS = 2000;
const MOST_ROWS = 500;
const NAME = {
	required: true,
	pattern: "[a-z][a-z0-9_\\-]{1,31}",
	title: "2 to 32 lower-case letters, digits, - or _, starting with a letter",
};
const TIMES = {
	pattern: "\\s*\\d\\d?:\\d\\d([,\\s]+\\d\\d?:\\d\\d)*\\s*",
	title: "Times of day, such as 06:30, 18:00",
	placeholder: "06:30, 18:00",
};
const REPEATS = [
	["every", "Every"],
	["at", "Daily at"],
];
const HEIGHT = { altitude: "Height (m)" };
/** The highest is the ceiling, which a refusal names. */
const ABOVE_HOME = { altitude: { default: 30, min: 2, max: null } };
const PACE = { speed: "Speed (m/s)", loops: "Loops" };
const MORE = { hold: "Wait at each (s)", radius: "Close enough (m)" };
/** Choices of a schedule's route that no saved route can be named. */
const [OWN_POINTS, DRAWING] = ["(own)", "(drawing)"];

/** @type {Record<string, ["ok" | "bad" | "warn" | "plain", string]>} */
const POINT_STATES = {
	reached: ["ok", "Reached"],
	not_reached: ["bad", "Not reached"],
	skipped: ["plain", "Skipped"],
	pending: ["plain", "To come"],
};

/** @typedef {Record<string, Route & {operator: string, count: number, relative: boolean}>} Routes */

/** @type {(route: Route) => object} For a job, a schedule or a saved route. */
const bodyOf = ({ fixed = [], datum }) => ({ points: fixed, datum });

/** @type {(ctx: Ctx, name: string) => Promise<Route>} A relative one is laid out from the vehicle's home. */
async function readFixed({ api, home, drone }, name) {
	/** @type {Route} */
	const { fixed, datum, points = [] } = await api("GET", `${BASE}/routes/${name}`);
	if (fixed) return { fixed, datum };
	if (!home) throw new Error(`it counts from home, and ${drone} has none yet`);
	return { fixed: points.map(([north, east]) => placeAt(home, north, east)) };
}

/** @type {(route: Route, closed?: boolean) => Shape} */
const shapeOf = ({ fixed, points }, closed) => ({
	type: "route",
	kind: "active",
	geo: Boolean(fixed),
	points: fixed ? pairsOf(fixed) : pointsOf(points),
	closed,
});

/**
 * The vehicle's drawing, which other operators see too. An edit shows at once, and stands until
 * the plugin gives the same.
 * @param {Ctx} ctx
 */
function useDrawing(ctx) {
	const path = `${BASE}/drafts/${ctx.drone.split("@")[0]}`;
	const { data, error, reload } = useApi(path, POLL_MS);
	const [edit, setEdit] = useState(/** @type {{route: Route, saved?: boolean} | null} */ (null));
	const [problem, setProblem] = useState(/** @type {Error | null} */ (null));
	const [seen, setSeen] = useState(data);
	if (data !== seen) {
		setSeen(data);
		if (edit?.saved) setEdit(null);
	}
	/** @param {Route} route */
	const save = async (route) => {
		setEdit({ route });
		try {
			await ctx.api("PUT", path, bodyOf(route));
			setEdit((last) => (last?.route === route ? { route, saved: true } : last));
			setProblem(null);
			reload();
		} catch (cause) {
			setProblem(new Error(`the drawing is not saved: ${/** @type {Error} */ (cause).message}`));
		}
	};
	/** @type {Route} */
	const route = edit?.route ?? data ?? {};
	return { route, ...useUndo(route, save), error: problem ?? error, isKnown: Boolean(data) };
}

/** The saved routes or the schedules, and changes to one of them. @param {Ctx} ctx @param {string} kind */
function useStored(ctx, kind) {
	const { data, error, reload } = useApi(`${BASE}/${kind}`, 2 * POLL_MS);
	/** @type {(label: string, method: string, name: string, body?: object) => Promise<boolean>} */
	const send = (label, method, name, body) =>
		ctx
			.run(`${label} ${name}`, () => ctx.api(method, `${BASE}/${kind}/${name}`, body))
			.finally(reload);
	/** @type {(name: string, text: string) => React.ReactNode} */
	const deleteButton = (name, text) => {
		const question = { title: `Delete ${name}?`, text, action: "Delete", danger: true };
		return h(Button, {
			icon: "close",
			label: `Delete ${name}`,
			disabled: !ctx.mayCommand,
			onClick: async () => (await ctx.confirm(question)) && send("delete", "DELETE", name),
		});
	};
	return { data, error, send, deleteButton };
}

/** @typedef {ReturnType<typeof useStored>} Stored */

/** @type {(title: string, count: number, content: React.ReactNode) => React.ReactNode} */
const drawer = (title, count, content) =>
	h(
		"details",
		{ className: "drawer" },
		h("summary", null, count ? `${title} (${count})` : title),
		content,
	);

/** @type {(...parts: unknown[]) => React.ReactNode} */
const remark = (...parts) => h("p", { className: "muted" }, parts.filter(Boolean).join(" · "));

/** @type {(label: string, control: React.ReactNode) => React.ReactNode} */
const field = (label, control) => h(Field, { label }, control);

/** @type {(route: Route) => string} Those that its points have of their own. */
function heightsOf({ fixed = [], datum = "home" }) {
	const spans = ["home", "sea"].flatMap((above) => {
		const heights = fixed.flatMap((point) =>
			(point.datum ?? datum) === above ? (point.altitude ?? []) : [],
		);
		const ends = new Set([Math.min(...heights), Math.max(...heights)]);
		return heights.length ? `${[...ends].join(" to ")} m above ${above}` : [];
	});
	return spans.join(", ");
}

/** @param {{stored: Stored, action: (name: string) => React.ReactNode}} props */
function RouteList({ stored: { data, error, deleteButton }, action }) {
	const items = Object.entries(/** @type {Routes} */ (data ?? {})).map(([name, route]) =>
		h(
			"li",
			{ key: name, className: "row nowrap" },
			h(
				"div",
				{ className: "grow" },
				h("strong", null, name, " "),
				route.relative && h(Pill, null, "Relative to home"),
				remark(format.plural(route.count, "point"), heightsOf(route), `by ${route.operator}`),
			),
			action(name),
			deleteButton(name, "It is gone for every vehicle and operator."),
		),
	);
	return h(
		"div",
		null,
		h(Problem, { error }),
		h("ul", { className: "items" }, items),
		data &&
			!items.length &&
			remark("None yet. Draw one in a vehicle's Patrol planner, and keep it under a name."),
	);
}

/** @param {{ctx: Ctx, stored: Stored, route: Route}} props */
function KeepRoute({ ctx, stored, route }) {
	const [name, setName] = useState("");
	const isTaken = Object.hasOwn(stored.data ?? {}, name);
	const save = async () => {
		const text = "Schedules that name it will take the new points.";
		if (isTaken && !(await ctx.confirm({ title: `Replace ${name}?`, text, action: "Replace" })))
			return;
		await stored.send("save", "PUT", name, { ...bodyOf(route), origin: ctx.drone.split("@")[0] });
	};
	const disabled = !ctx.mayCommand || !stored.data || !route.fixed?.length;
	return h(
		Form,
		{ onSubmit: save },
		field("Keep this route as", h(Input, { ...NAME, value: name, onChange: setName })),
		h(Button, { submit: true, disabled }, isTaken ? "Replace" : "Save"),
	);
}

/**
 * Makes a schedule, or changes one. A change sends only what was entered anew.
 * @param {Planning & {schedules: Stored, old?: any, onDone?: () => void}} props
 */
function ScheduleForm({ ctx, routes, schedules, drawing, settings, old, onDone }) {
	const [first] = useState({
		name: old?.name ?? "",
		drone: old?.drone ?? ctx.drone,
		repeat: old?.at ? "at" : "every",
		when: old?.at?.join(", ") ?? `${old?.every_minutes ?? 60}`,
		route: old ? (old.route.name ?? OWN_POINTS) : "",
		height: `${old?.args.altitude ?? ""}`,
	});
	const [now, setNow] = useState(first);
	/** @param {keyof typeof first} key */
	const bound = (key) => ({
		value: now[key],
		onChange: (/** @type {string} */ value) =>
			setNow({ ...now, [key]: value, ...(key === "repeat" && { when: "" }) }),
	});
	const isNew = (/** @type {keyof typeof first} */ key) => !old || now[key] !== first[key];
	const isAboveSea =
		(now.route === DRAWING ? drawing : (routes.data?.[now.route] ?? old?.args))?.datum === "sea";
	const submit = async () => {
		const times = now.when
			.match(/\d+:\d+/g)
			?.map((/** @type {string} */ time) => time.padStart(5, "0"));
		const timing = now.repeat === "every" ? { every_minutes: Number(now.when) } : { at: times };
		const route = now.route === DRAWING ? bodyOf(drawing ?? {}) : { saved: now.route };
		const args = {
			...(!old && settings),
			...(isNew("route") && { datum: null, ...route }),
			...(now.height !== first.height && { altitude: now.height ? Number(now.height) : null }),
			...(isNew("route") && isAboveSea && { altitude: null }),
		};
		const body = {
			args,
			...(isNew("when") && timing),
			...(isNew("drone") && { drone: now.drone }),
		};
		if (!(await schedules.send("schedule", old ? "PATCH" : "PUT", now.name, body))) return;
		setNow(first);
		onDone?.();
	};
	const names = new Set([first.route, ...Object.keys(routes.data ?? {})]);
	const texts = new Map([
		["", "Choose one"],
		[OWN_POINTS, "Its own points"],
		[DRAWING, "A copy of the drawing"],
	]);
	if (drawing?.fixed?.length) names.add(DRAWING);
	const options = [...names].map((name) => [name, texts.get(name) ?? name]);
	const drones = [...new Set([first.drone, ...ctx.vehicles.map(({ name }) => name)])];
	const kind = drawing ? ctx.d?.kind : ctx.vehicles.find(({ name }) => name === now.drone)?.kind;
	const isTaken = !old && schedules.data?.some((/** @type {any} */ { name }) => name === now.name);
	const timing = now.repeat === "every" ? { type: "number", min: 1, step: "any" } : TIMES;
	const height = {
		type: "number",
		step: "any",
		placeholder: `${(!old && settings?.altitude) || "Usual"}`,
	};
	const disabled = !ctx.mayCommand || !schedules.data || !now.route || !now.drone || isTaken;
	return h(
		Form,
		{ onSubmit: submit, noEnter: true, className: "stack tight" },
		h(
			"div",
			{ className: "arguments wide" },
			!old && field("Name", h(Input, { ...NAME, ...bound("name") })),
			!drawing && field("Vehicle", h(Select, { ...bound("drone"), options: drones })),
			field("Route", h(Select, { ...bound("route"), options })),
			kind !== "rover" &&
				!isAboveSea &&
				field("Flown at (m)", h(Input, { ...height, ...bound("height") })),
			field("Repeat", h(Select, { ...bound("repeat"), options: REPEATS })),
			field(
				now.repeat === "every" ? "Minutes" : "Station's time",
				h(Input, { ...timing, required: true, ...bound("when") }),
			),
		),
		isTaken &&
			h("p", { className: "bad-text", role: "alert" }, "A schedule has that name already."),
		h(
			"div",
			{ className: "row" },
			h(Button, { submit: true, disabled }, old ? "Save changes" : "Add schedule"),
			old && h(Button, { onClick: onDone }, "Cancel"),
		),
	);
}

/** @param {Planning & {schedules: Stored, schedule: any}} props */
function Schedule({ schedule, ...props }) {
	const { name, drone, every_minutes, at, time_zone, enabled, next, last, route, altitude } =
		schedule;
	const { ctx, routes, schedules } = props;
	const [isOpen, setOpen] = useState(false);
	const disabled = !ctx.mayCommand;
	const turn = enabled ? "Turn off" : "Turn on";
	const toggle = () => schedules.send(turn.toLowerCase(), "PATCH", name, { enabled: !enabled });
	/** @type {Route} */
	const flown = routes.data?.[route.name] ?? {
		fixed: schedule.args.points,
		datum: schedule.args.datum,
	};
	const kind = ctx.vehicles.find((each) => each.name === drone)?.kind ?? ctx.d?.kind;
	const hasUsualHeight = !flown.fixed?.every((point) => point.altitude !== undefined);
	const heights = [
		heightsOf(flown),
		hasUsualHeight && `${altitude} m above ${flown.datum ?? "home"}`,
	].filter(Boolean);
	return h(
		"li",
		{ className: "stack tight" },
		h(
			"div",
			null,
			h(
				"div",
				{ className: "row" },
				h("strong", null, `${name} · ${drone}`),
				!enabled && h(Pill, { tone: "warn" }, "Off"),
				route.missing && h(Pill, { tone: "bad" }, "Its route is missing"),
			),
			remark(
				every_minutes ? `Every ${every_minutes} min` : `At ${at.join(", ")} (${time_zone})`,
				enabled && next && `next ${format.time(next)} on this device`,
			),
			remark(
				route.name ? `Route ${route.name}` : "Its own route",
				format.plural(route.count, "point"),
				route.relative && "relative to home",
				kind !== "rover" && heights.join(", otherwise "),
			),
			last && remark(`Last turn ${format.time(last.time)}`, last.message),
		),
		isOpen
			? h(ScheduleForm, { ...props, old: schedule, onDone: () => setOpen(false) })
			: h(
					"div",
					{ className: "row" },
					h(Button, { disabled, label: `Change ${name}`, onClick: () => setOpen(true) }, "Change"),
					h(Button, { disabled, label: `${turn} ${name}`, onClick: toggle }, turn),
					schedules.deleteButton(name, `${drone} will no longer start this patrol by itself.`),
				),
	);
}

/** @typedef {{ctx: Ctx, routes: Stored, drawing?: Route, settings?: Record<string, any>}} Planning */

/** In a planner, which has a drawing, those of its vehicle. Elsewhere all. @param {Planning} props */
function Schedules(props) {
	const { ctx, drawing } = props;
	const schedules = useStored(ctx, "schedules");
	/** @type {any[]} */
	const shown = (schedules.data ?? []).filter(
		(/** @type {any} */ { drone }) => !drawing || drone === ctx.drone,
	);
	const items = shown.map((schedule) =>
		h(Schedule, { key: schedule.name, schedule, schedules, ...props }),
	);
	const content = h(
		"div",
		{ className: "stack tight" },
		h(Problem, { error: schedules.error }),
		h("ul", { className: "items" }, items),
		h("h3", null, "New schedule"),
		remark("The vehicle starts by itself, on the saved route as it is by then."),
		h(ScheduleForm, { key: ctx.drone, schedules, ...props }),
	);
	return drawing ? drawer("Schedules", shown.length, content) : content;
}

/** @type {(ctx: Ctx, route: Route, args: Record<string, any>) => string} */
function summaryOf({ home }, { fixed = [] }, { loops = 1, speed }) {
	const pairs = home ? inMetres(home, pairsOf(fixed)) : [];
	const laps = lengthOf([...pairs, ...pairs.slice(0, 1)]) * Math.max(loops - 1, 0);
	const length = lengthOf([[0, 0], ...pairs, [0, 0]]) + laps;
	const minutes = speed > 0 ? `, about ${Math.ceil(length / speed / 60)} min` : "";
	return `${format.metres(length)} from home and back${minutes}`;
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const { route, change, undo, error, isKnown } = useDrawing(ctx);
	const routes = useStored(ctx, "routes");
	// Above sea level, each point has its own height.
	const fields = route.datum === "sea" ? PACE : { ...HEIGHT, ...PACE };
	const form = useArguments(ctx, { fields, more: MORE, narrower: ABOVE_HOME });
	const editor = { ctx, title: "Route", route, form, onChange: change, onUndo: undo };
	/** @param {string} name */
	const take = (name) =>
		ctx.run(`use ${name}`, async () => {
			change(await readFixed(ctx, name));
			const laidOut = routes.data[name].relative ? `laid out from the home of ${ctx.drone}; ` : "";
			return { message: `${laidOut}Undo brings the earlier drawing back` };
		});
	const disabled = !ctx.mayCommand || !isKnown;
	/** @param {string} name */
	const action = (name) =>
		h(Button, { disabled, label: `Use ${name}`, onClick: () => take(name) }, "Use");
	return h(
		"div",
		{ className: "stack" },
		h(
			JobForm,
			{
				ctx,
				form,
				action: "Start patrol",
				args: bodyOf(route),
				lacks: !route.fixed?.length && "Add a point first.",
				summary: summaryOf(ctx, route, form.args),
			},
			isKnown && h(GroundRouteEditor, { ...editor, closed: form.args.loops > 1 }),
			h(Problem, { error }),
		),
		h(
			"div",
			null,
			drawer(
				"Saved routes",
				Object.keys(routes.data ?? {}).length,
				h(
					"div",
					{ className: "stack tight" },
					h(RouteList, { stored: routes, action }),
					h(KeepRoute, { ctx, stored: routes, route }),
				),
			),
			h(Schedules, { ctx, routes, drawing: route, settings: form.args }),
		),
	);
}

/** @param {{ctx: Ctx}} props */
const AllSchedules = ({ ctx }) => h(Schedules, { ctx, routes: useStored(ctx, "routes") });

/** @param {{ctx: Ctx}} props */
function AllRoutes({ ctx }) {
	const stored = useStored(ctx, "routes");
	const [shown, setShown] = useState("");
	const isListed = Object.hasOwn(stored.data ?? {}, shown);
	const route = useApi(isListed ? `${BASE}/routes/${shown}` : null, 2 * POLL_MS).data;
	useShapes(
		route ? [{ ...shapeOf(route), label: route.fixed ? shown : `${shown}, for ${ctx.drone}` }] : [],
	);
	/** @param {string} name */
	const action = (name) =>
		h(
			Button,
			{
				label: `Show ${name}`,
				pressed: name === shown,
				onClick: () => setShown(name === shown ? "" : name),
			},
			"Show",
		);
	return h(RouteList, { stored, action });
}

/** @type {(args: Record<string, any>, relative?: unknown) => Shape} The route of a job. */
const routeOf = (args, relative) =>
	shapeOf({ fixed: args.points, points: args.route ?? relative }, args.loops > 1);

/** @param {{ctx: Ctx, report: PluginReport}} props */
function Details({ ctx, report }) {
	/** @type {{n: number, loop: number, point: number, status: string, time?: string, off_target_m?: Maybe}[]} */
	const points = report.points ?? [];
	const loops = points.at(-1)?.loop ?? 1;
	const reached = points.filter(({ status }) => status === "reached").length;
	useShapes(ctx.job ? [] : [routeOf(report.args, report.route)]);
	const from = Math.max(0, Math.min(reached - MOST_ROWS / 2, points.length - MOST_ROWS));
	const shown = points.slice(from, from + MOST_ROWS);
	const title =
		shown.length < points.length ? `${MOST_ROWS} points, from number ${from + 1}` : "Every point";
	const rows = shown.map(({ n, loop, point, status, time, off_target_m: off }) => {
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
		points.length > 12 ? drawer(title, 0, table) : table,
	);
}

/** A saved route is in the report alone. @param {Ctx} ctx */
function overlay({ job }) {
	const report = job && Muster.latest(Muster.reportPath(job));
	return job ? [routeOf(report?.args ?? job.args ?? {}, report?.route)] : [];
}

const Work = { Schedules: AllSchedules, "Saved routes": AllRoutes };

export default { Planner, ...reportParts(Details), Work, overlay };
