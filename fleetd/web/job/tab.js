/** The jobs that a vehicle can do, the planner of one of them, or the job that it is doing. */
import { api, command, mayCommand, me, useApi } from "../core/api.js";
import { jobs, plugins, useEvents } from "../core/events.js";
import { server } from "../core/fleet.js";
import { sentence, time } from "../core/format.js";
import { Fragment, h, useEffect, useRef } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { Store, usePart, useStore } from "../core/store.js";
import { FLIES_ON, ignoresStops } from "../fleet/state.js";
import { Screen } from "../host/screen.js";
import { liveMap } from "../map/field.js";
import { Icon } from "../ui/icons.js";
import { Button, Empty, Note, Section } from "../ui/kit.js";
import { run } from "../ui/notices.js";
import { obstacle, unfitness } from "./fitness.js";
import { screenStatus } from "./overlay.js";
import { nameOf, Result, usePlugin } from "./result.js";

/** The planner that is open, by vehicle. */
const planners = new Store(/** @type {Record<string, string | undefined>} */ ({}));

/** @type {(drone: string, plugin?: string) => void} */
const openPlanner = (drone, plugin) => planners.set({ ...planners.value, [drone]: plugin });

/** @param {{drone: string}} props */
function LastJob({ drone }) {
	const { data, reload } = useApi(`/jobs?drone=${drone}&limit=1`);
	useEvents((entry) => {
		if (entry.command === "hello" || (entry.command === "job_end" && entry.drone === drone))
			reload();
	});
	/** @type {Job | undefined} */
	const job = data?.[0];
	if (!job?.ended) return null;
	return h(
		Section,
		{ title: "Last job" },
		h(
			"a",
			{ className: "job-card", href: hrefOf("reports", job.id) },
			h(
				"div",
				{ className: "row" },
				h("strong", null, `${nameOf(job.plugin)} report`),
				h(Result, { job }),
			),
			h("p", null, [time(job.ended), sentence(job.reason)].filter(Boolean).join(" · ")),
			h(Icon, { name: "back" }),
		),
	);
}

/** @param {{view: View, hindrance: string, onChoose: (plugin: string) => void}} props */
function Choices({ view, hindrance, onChoose }) {
	const all = useStore(plugins).map((plugin) => ({ ...plugin, against: unfitness(view, plugin) }));
	// An offline vehicle can do nothing, but its next job can still be planned.
	const others = all.filter(({ against, available }) => against && (view.online || !available));
	const offered = all.filter((plugin) => !others.includes(plugin));
	if (!all.length)
		return h(Empty, { title: "No kinds of job" }, "Jobs come from plugins, and none is installed.");
	const cards = offered.map(({ id, name, description }) =>
		h(
			"button",
			{
				key: id,
				type: "button",
				className: "job-card",
				"aria-describedby": `about-${id}`,
				"data-plugin": id,
				onClick: () => onChoose(id),
			},
			h("strong", null, name),
			h("p", { id: `about-${id}`, "aria-hidden": true }, description),
			h(Icon, { name: "back" }),
		),
	);
	const reasons = others.map(({ id, name, against }) =>
		h("li", { key: id }, h("strong", null, name), h("span", null, against)),
	);
	return h(
		Fragment,
		null,
		hindrance && h(Note, { tone: "warn" }, hindrance),
		cards.length > 0 && h(Section, { title: "Start a job" }, cards),
		reasons.length > 0 &&
			h(Section, { title: "Not possible now" }, h("ul", { className: "job-reasons" }, reasons)),
	);
}

/** @param {{view: View, job: Job}} props */
function Stop({ view, job }) {
	const goesHome = view.commands.return_home === true;
	const end = async () => {
		await api("DELETE", `/drones/${view.name}/job`, { id: job.id });
		if (!ignoresStops(view)) return { message: "the job has ended" };
		return {
			message: `the job has ended, but ${view.name} flies on`,
			warnings: [FLIES_ON],
		};
	};
	const stop = () =>
		goesHome
			? run(`Stop ${view.name}'s job`, () => command(view.name, "return_home"))
			: run(`End ${view.name}'s job`, end, { about: `${view.name} flies on` });
	return h(
		Button,
		{ onClick: stop, disabled: !mayCommand() },
		goesHome ? "Stop and return" : "End job",
	);
}

/** The panel above has the job's name, text and progress. @param {{view: View, job: Job}} props */
function Running({ view, job }) {
	const status = usePart(screenStatus, (said) => (said.job === job.id ? said.text : ""));
	return h(
		"header",
		{ className: "job-heading" },
		h(
			"div",
			{ className: "grow" },
			status !== job.text && h("strong", null, sentence(status)),
			h("p", { className: "muted" }, `Started at ${time(job.started)}`),
			ignoresStops(view) && h("p", { className: "muted" }, "It flies on if the job is ended."),
		),
		h(Stop, { view, job }),
	);
}

/** @param {{plugin: PluginInfo, onBack: () => void}} props */
const Planning = ({ plugin, onBack }) =>
	h(
		"header",
		{ className: "job-heading" },
		h(Button, { kind: "quiet", icon: "back", label: "All jobs", onClick: onBack }),
		h("h2", { className: "grow" }, plugin.name),
	);

/** @param {{view: View}} props */
export function JobTab({ view }) {
	const drone = view.name;
	const job = usePart(jobs, (all) => all[drone]);
	const chosen = usePart(planners, (all) => all[drone]);
	const plugin = usePlugin(job?.plugin ?? chosen);
	const hindrance = obstacle(view, useStore(me), useStore(server) === "lost");
	const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
	const focusOn = useRef("");
	useEffect(() => {
		// What was pressed is gone, and the keyboard must not lose its place.
		/** @type {HTMLElement | null | undefined} */
		const target = focusOn.current ? holder.current?.querySelector(focusOn.current) : null;
		target?.focus();
		focusOn.current = "";
	});
	// A start that was refused leaves the planner open. A job that ran leads back to the list.
	const hasRun = Boolean(job?.text);
	useEffect(() => (hasRun ? openPlanner(drone) : undefined), [hasRun, drone]);
	/** @param {string} [id] */
	const choose = (id) => {
		focusOn.current = id ? ".job-heading button" : `[data-plugin="${chosen}"]`;
		openPlanner(drone, id);
	};
	return h(
		"div",
		{ className: "stack", ref: holder },
		!job && !plugin && h(LastJob, { drone }),
		job
			? h(Running, { view, job })
			: plugin
				? h(Planning, { plugin, onBack: () => choose() })
				: h(Choices, { view, hindrance, onChoose: choose }),
		plugin &&
			h(Screen, {
				plugin,
				part: job ? "Live" : "Planner",
				drone,
				job,
				map: liveMap,
				obstacle: hindrance || unfitness(view, plugin),
			}),
	);
}
