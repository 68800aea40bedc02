/** Dispatch's screen: the incidents that wait, a new one, and the one that is being answered. */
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
	PlacePicker,
	Problem,
	reportParts,
	Section,
	Select,
} = Muster;
const { startJob, useApi, useArguments, useDraft, useShapes, useState } = Muster;

const API = "/plugins/dispatch/api";
const POLL_MS = 2000;
const MOST_LISTED = 20;
const PRIORITIES = [["1", "1, most urgent"], "2", "3", "4", ["5", "5, least urgent"]];

/**
 * @typedef {{id: string, type: string, priority: number, description: string, status: string,
 *   location: LatLon & {name?: string}, assigned_to: string | null, created_at: string, note?: string}} Incident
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

/** @param {{ctx: Ctx, incident: Incident, args: object, onChange: () => void}} props */
function Open({ ctx, incident, args, onChange }) {
	const { id, status, description, note, assigned_to } = incident;
	const cancel = () =>
		ctx
			.run(`cancel ${id}`, () =>
				ctx.api("PATCH", `${API}/incidents/${id}`, { status: "cancelled" }),
			)
			.then(onChange);
	const state = status === "new" ? note : `${assigned_to}: ${format.words(status)}`;
	const send = () => startJob(ctx, { ...args, incident_id: id });
	return h(
		"li",
		{ className: "stack tight" },
		h(Heading, { incident }),
		description && h("p", null, description),
		h(
			"p",
			{ className: "muted" },
			[format.time(incident.created_at), incident.location.name, state].filter(Boolean).join(" · "),
		),
		status === "new" &&
			h(
				"div",
				{ className: "row" },
				h(
					Button,
					{
						kind: "primary",
						className: "grow",
						disabled: Boolean(ctx.obstacle) || ctx.busy,
						onClick: send,
					},
					`Send ${ctx.drone}`,
				),
				h(
					Button,
					{ disabled: !ctx.mayCommand, label: `Cancel ${titleOf(incident)}`, onClick: cancel },
					"Cancel",
				),
			),
	);
}

/** @param {{ctx: Ctx, sendsItself: boolean, onChange: () => void}} props */
function NewIncident({ ctx, sendsItself, onChange }) {
	const [place, setPlace] = useDraft(ctx, "place", /** @type {Offset | null} */ (null));
	const [description, setDescription] = useState("");
	const [priority, setPriority] = useState("3");
	useShapes(place ? [{ type: "marker", ...place, label: "New incident" }] : []);
	const raise = async () => {
		const body = {
			...place,
			origin: ctx.drone,
			priority: Number(priority),
			description: description || undefined,
		};
		if (!(await ctx.run("raise an incident", () => ctx.api("POST", `${API}/incidents`, body))))
			return;
		setPlace(null);
		setDescription("");
		onChange();
	};
	return h(
		Form,
		{ className: "stack tight", onSubmit: raise },
		h(PlacePicker, {
			ctx,
			title: "New incident",
			prompt: "Click where the incident is",
			place,
			onChange: setPlace,
		}),
		place &&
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
		place &&
			h(
				Button,
				{ submit: true, disabled: !ctx.mayCommand || ctx.busy },
				sendsItself ? "Raise it and send the nearest vehicle" : "Raise it",
			),
	);
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const { data, error, reload } = useApi(`${API}/incidents/active`, POLL_MS);
	const { data: desk, reload: reloadDesk } = useApi(`${API}/dispatch/status`, POLL_MS);
	const stay = { scene_seconds: "Stay there (s)" };
	const form = useArguments(ctx, {
		fields: ctx.d?.kind === "rover" ? stay : { altitude: "Height (m)", ...stay },
	});
	/** @type {Incident[]} */
	const incidents = data ?? [];
	const sendsItself = desk?.mode === "auto" && !desk.paused;
	useShapes(incidents.map(markOf));
	const setAutomatic = (/** @type {boolean} */ on) =>
		ctx.run(on ? "send by itself" : "send by hand", async () => {
			await ctx.api("POST", `${API}/dispatch/mode`, { mode: on ? "auto" : "manual" });
			if (on && desk.paused) await ctx.api("POST", `${API}/dispatch/resume`, {});
			reloadDesk();
		});
	const items = incidents
		.slice(0, MOST_LISTED)
		.map((incident) =>
			h(Open, { key: incident.id, ctx, incident, args: form.args, onChange: reload }),
		);
	return h(
		"div",
		{ className: "stack" },
		h(Problem, { error }),
		h(
			Section,
			{
				title: "Open incidents",
				actions:
					data &&
					h(
						"strong",
						null,
						incidents.length > MOST_LISTED
							? `The first ${MOST_LISTED} of ${incidents.length}`
							: incidents.length || "None",
					),
			},
			h("ul", { className: "items" }, items),
			ctx.obstacle && h("p", { className: "muted" }, ctx.obstacle),
			incidents.some(({ status }) => status === "new") && form.fields,
		),
		h(NewIncident, { ctx, sendsItself, onChange: reload }),
		desk &&
			ctx.mayCommand &&
			h(
				Check,
				{ checked: sendsItself, onChange: setAutomatic },
				"Send the nearest free vehicle to each new incident",
			),
	);
}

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

export default { Planner, ...reportParts(Details), overlay };
