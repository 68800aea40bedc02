/** Dispatch's screen: the open incidents, a new one, and the one that is being answered. */
const {
	Button,
	Check,
	Facts,
	Field,
	Form,
	format,
	h,
	Input,
	Pill,
	Problem,
	reportParts,
	Section,
	Select,
} = Muster;
const { startJob, useApi, useArguments, useDraft, useShapes, useState } = Muster;

const API = "/plugins/dispatch/api";
const POLL_MS = 2000;
const LISTED_AT_ONCE = 20;
const REASONS_IN_SIGHT = 4;
const PRIORITIES = [["1", "1, most urgent"], "2", "3", "4", ["5", "5, least urgent"]];

/**
 * @typedef {{id: string, type: string, priority: number, description: string, status: string,
 *   location: LatLon & {name?: string}, assigned_to: string | null, created_at: string, note?: string,
 *   manual?: boolean, passed_over?: {drone: string, reason: string}[]}} Incident
 */

/** @param {Incident} incident */
const titleOf = ({ id, type }) => `${format.sentence(format.words(type || "incident"))} ${id}`;

/** @param {Job} job */
const pathOf = (job) =>
	`${API}/incidents/${encodeURIComponent(job.links.incident ?? job.args.incident_id)}`;

/** @type {(incident: Incident) => Shape} */
const markOf = (incident) => ({
	...{
		type: "marker",
		lat: incident.location.lat,
		lon: incident.location.lon,
		label: titleOf(incident),
	},
	color: incident.priority <= 2 ? "var(--bad)" : "var(--warn)",
});

/** @param {{incident: Incident}} props */
const Heading = ({ incident }) =>
	h(
		"div",
		{ className: "row spread" },
		h("strong", null, titleOf(incident)),
		h(Pill, { tone: incident.priority <= 2 ? "bad" : "warn" }, `Priority ${incident.priority}`),
	);

/** Why each vehicle was not sent, the closest first. @param {{incident: Incident}} props */
function PassedOver({ incident }) {
	const lines = (incident.passed_over ?? []).map(({ drone, reason }) =>
		h("p", { key: drone, className: "muted" }, h("b", null, drone), `: ${reason}`),
	);
	const more = lines.slice(REASONS_IN_SIGHT);
	return h(
		"div",
		null,
		lines.slice(0, REASONS_IN_SIGHT),
		more.length > 0 && h("details", null, h("summary", null, `${more.length} more`), more),
	);
}

/** @param {Incident} incident */
function stateOf({ status, note, manual, assigned_to }) {
	if (status === "dispatched") return `${assigned_to} is on its way`;
	if (status === "on_scene") return `${assigned_to} is on the scene`;
	const why = note ? `: ${note}` : "";
	return `${manual ? "Waits for someone to send a vehicle" : "Waiting"}${why}`;
}

/** @typedef {{ctx: Ctx, incident: Incident, onChange: () => void}} IncidentProps */
/** @typedef {(props: IncidentProps) => React.ReactNode} Sender Draws what sends a vehicle. */

/** @param {IncidentProps & {status: "resolved" | "cancelled"}} props */
function Close({ ctx, incident, status, onChange }) {
	const { id, assigned_to } = incident;
	const verb = status === "resolved" ? "Resolve" : "Cancel";
	const close = async () => {
		const text =
			incident.status === "new" ? "No vehicle is sent to it." : `${assigned_to} is called back.`;
		const question = {
			title: `${verb.toLowerCase()} ${id}?`,
			text,
			action: `${verb} the incident`,
		};
		if (!(await ctx.confirm(question))) return;
		await ctx.run(`${verb.toLowerCase()} ${id}`, () =>
			ctx.api("PATCH", `${API}/incidents/${id}`, { status }),
		);
		onChange();
	};
	const label = `${verb} ${titleOf(incident)}`;
	return h(Button, { disabled: !ctx.mayCommand, label, onClick: close }, verb);
}

/** Sends the closest vehicle that is able, or one that is named. @param {IncidentProps} props */
function SendAny({ ctx, incident, onChange }) {
	const [drone, setDrone] = useState("");
	const options = [["", "Closest able"], ...ctx.vehicles.map(({ name }) => name)];
	const send = async () => {
		const body = { incident_id: incident.id, drone: drone || undefined };
		await ctx.run(`send to ${incident.id}`, () => ctx.api("POST", `${API}/dispatch/trigger`, body));
		onChange();
	};
	const label = `Vehicle for ${titleOf(incident)}`;
	return h(
		"div",
		{ className: "row nowrap grow" },
		h(Select, { label, value: drone, onChange: setDrone, options }),
		h(Button, { kind: "primary", disabled: !ctx.mayCommand || ctx.busy, onClick: send }, "Send"),
	);
}

/** @param {IncidentProps & {sender: Sender}} props */
function Open({ sender, ...props }) {
	const { incident } = props;
	const waits = incident.status === "new";
	const about = [format.time(incident.created_at), incident.location.name].filter(Boolean);
	return h(
		"li",
		{ className: "stack tight" },
		h(Heading, { incident }),
		incident.description && h("p", null, incident.description),
		h(
			"p",
			null,
			h("strong", null, stateOf(incident)),
			h("span", { className: "muted" }, ` · raised ${about.join(" · ")}`),
		),
		waits && h(PassedOver, { incident }),
		h(
			"div",
			{ className: "row" },
			waits ? sender(props) : h(Close, { ...props, status: "resolved" }),
			h(Close, { ...props, status: "cancelled" }),
		),
	);
}

/** @param {{ctx: Ctx, sendsItself: boolean, onChange: () => void}} props */
function NewIncident({ ctx, sendsItself, onChange }) {
	const [place, setPlace] = useDraft(ctx, "incident", /** @type {LatLon | null} */ (null));
	const [description, setDescription] = useState("");
	const [priority, setPriority] = useState("3");
	useShapes(place ? [{ type: "marker", ...place, label: "New incident" }] : []);
	const pick = async () => {
		const picked = await ctx.map.pick("Click where the incident is");
		if (picked) setPlace({ lat: picked.lat, lon: picked.lon });
	};
	const raise = async () => {
		const body = { ...place, priority: Number(priority), description: description || undefined };
		if (!(await ctx.run("raise an incident", () => ctx.api("POST", `${API}/incidents`, body))))
			return;
		setPlace(null);
		setDescription("");
		onChange();
	};
	const details = h(
		Form,
		{ className: "stack tight", onSubmit: raise, noEnter: true },
		h(
			"div",
			{ className: "row" },
			h(
				Field,
				{ label: "What has happened" },
				h(Input, { value: description, onChange: setDescription }),
			),
			h(
				Field,
				{ label: "Priority" },
				h(Select, { value: priority, onChange: setPriority, options: PRIORITIES }),
			),
		),
		h(
			"div",
			{ className: "row" },
			h(
				Button,
				{ submit: true, kind: "primary", disabled: ctx.busy },
				sendsItself ? "Raise it and send a vehicle" : "Raise it",
			),
			h(Button, { onClick: () => setPlace(null) }, "Discard"),
		),
	);
	return h(
		Section,
		{ title: "New incident" },
		h(
			"div",
			{ className: "row spread" },
			h("p", { className: "grow", role: "status" }, place ? format.latLon(place) : "No place yet"),
			h(Button, { icon: "pin", onClick: () => void pick() }, "Pick on the map"),
		),
		place && details,
	);
}

/** @param {{ctx: Ctx, sender: Sender, fields?: React.ReactNode}} props */
function Incidents({ ctx, sender, fields }) {
	const { data, error, reload } = useApi(`${API}/incidents/active`, POLL_MS);
	const { data: settings, reload: reloadSettings } = useApi(`${API}/dispatch/status`, POLL_MS);
	const [listed, setListed] = useState(LISTED_AT_ONCE);
	/** @type {Incident[]} */
	const incidents = data ?? [];
	const sendsItself = settings?.mode === "auto" && !settings.paused;
	useShapes(incidents.map(markOf));
	const setAutomatic = async (/** @type {boolean} */ on) => {
		const text = "Vehicles may leave at once for the incidents that wait.";
		if (on && !(await ctx.confirm({ title: "send vehicles by itself?", text, action: "Turn on" })))
			return;
		await ctx.run(on ? "send by itself" : "send by hand", async () => {
			await ctx.api("POST", `${API}/dispatch/mode`, { mode: on ? "auto" : "manual" });
			if (on && settings.paused) await ctx.api("POST", `${API}/dispatch/resume`, {});
			reloadSettings();
		});
	};
	const items = incidents
		.slice(0, listed)
		.map((incident) => h(Open, { key: incident.id, ctx, incident, sender, onChange: reload }));
	return h(
		"div",
		{ className: "stack" },
		h(Problem, { error }),
		ctx.mayCommand && h(NewIncident, { ctx, sendsItself, onChange: reload }),
		settings &&
			ctx.mayCommand &&
			h(
				Check,
				{ checked: sendsItself, onChange: setAutomatic },
				"Send the nearest free vehicle to each new incident",
			),
		h(
			Section,
			{ title: "Open incidents", actions: data && h("strong", null, incidents.length || "None") },
			h("ul", { className: "items" }, items),
			incidents.length > listed &&
				h(Button, { onClick: () => setListed(listed + LISTED_AT_ONCE) }, "Show more"),
			ctx.obstacle && h("p", { className: "muted" }, ctx.obstacle),
			incidents.some(({ status }) => status === "new") && fields,
		),
	);
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const stay = { scene_seconds: "Stay there (s)" };
	const { args, fields } = useArguments(ctx, {
		fields: ctx.d?.kind === "rover" ? stay : { altitude: "Height (m)", ...stay },
	});
	/** @param {IncidentProps} props */
	const sender = ({ incident }) =>
		h(
			Button,
			{
				kind: "primary",
				className: "grow",
				disabled: Boolean(ctx.obstacle) || ctx.busy,
				onClick: () => startJob(ctx, { ...args, incident_id: incident.id }),
			},
			`Send ${ctx.drone}`,
		);
	return h(Incidents, { ctx, sender, fields });
}

/** @param {{ctx: Ctx}} props */
const AllIncidents = ({ ctx }) => h(Incidents, { ctx, sender: (props) => h(SendAny, props) });

/** @param {{ctx: Ctx, job: Job}} props */
function Details({ ctx, job }) {
	/** @type {{data?: Incident, error: Error | null, reload: () => void}} */
	const { data: incident, error, reload } = useApi(pathOf(job), job.ended ? undefined : POLL_MS);
	useShapes(incident && !ctx.job ? [markOf(incident)] : []);
	if (!incident) return h(Problem, { error });
	const resolve = () =>
		ctx
			.run(`resolve ${incident.id}`, () =>
				ctx.api("POST", `${API}/dispatch/resolve/${incident.id}`, {}),
			)
			.then(reload);
	return h(
		"div",
		{ className: "stack tight" },
		h(Heading, { incident }),
		incident.description && h("p", null, incident.description),
		h(Facts, {
			rows: [
				["Now", format.sentence(format.words(incident.status))],
				["Raised", format.time(incident.created_at)],
				["Place", format.latLon(incident.location)],
			],
		}),
		ctx.job &&
			!["resolved", "cancelled"].includes(incident.status) &&
			h(
				Button,
				{ icon: "check", disabled: !ctx.mayCommand, onClick: resolve },
				"Resolved: come home",
			),
	);
}

/** @param {Ctx} ctx */
function overlay({ job }) {
	const incident = job && Muster.latest(pathOf(job));
	return incident ? [markOf(incident)] : [];
}

export default { Planner, Work: { Incidents: AllIncidents }, ...reportParts(Details), overlay };
