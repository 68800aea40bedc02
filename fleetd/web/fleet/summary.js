/** The top of a vehicle's panel: what it is, what is wrong, who has it and what it works on. */
import { api, command, mayCommand, me } from "../core/api.js";
import { tick } from "../core/clock.js";
import { jobs, plugins } from "../core/events.js";
import { ageOf, LOST_S, server } from "../core/fleet.js";
import { duration, sentence, time, words } from "../core/format.js";
import { h } from "../core/react.js";
import { usePart, useStore } from "../core/store.js";
import { actorName } from "../job/words.js";
import { Button, Pill, Progress } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";
import { Readings } from "./readings.js";
import { Age, Doing, FLIES_ON, fliesOn, lastSeen, Reported, taskName } from "./state.js";
import { release, Stopped } from "./stopped.js";

/** @param {{view: View}} props */
function Conditions({ view }) {
	const silence = usePart(tick, () => (ageOf(view) < LOST_S ? 0 : Math.floor(ageOf(view))));
	const reasons = view.failsafe_reasons.map(words).join(", ");
	const unheard = Number.isFinite(silence)
		? `Nothing heard for ${duration(silence)}. It may still be moving. ${lastSeen(view)}`
		: "Nothing has been heard from it yet.";
	const { ended_early: end, landing } = view;
	const early =
		end && `Its ${taskName(end.command)} ended early at ${time(end.time)}: ${end.reason}`;
	/** @type {[unknown, import("../ui/kit.js").Tone, string][]} */
	const conditions = [
		[silence && server.value !== "lost", "bad", unheard],
		[view.failsafe, "bad", reasons ? `Failsafe: ${reasons}.` : "Failsafe."],
		[early, view.armed ? "bad" : "plain", `${early}`],
		[
			landing && landing.verdict !== "landed_at_home",
			landing?.verdict === "landed" ? "plain" : "bad",
			sentence(landing?.text ?? ""),
		],
		[fliesOn(view), "bad", `It flies on. ${FLIES_ON}`],
		[!view.arbiter_online, "bad", "Its jobd is away, so commands are not sent."],
		[view.task?.phase === "waiting", "warn", sentence(view.task?.text || "waiting for the pilot")],
		[view.out_of_service, "warn", `Out of service: ${view.out_of_service}`],
	];
	return conditions.map(([holds, tone, text], key) =>
		holds ? h("div", { key, className: `note ${tone}` }, text) : null,
	);
}

/** @param {{view: View}} props */
function Control({ view: { name, controller, job, stopped } }) {
	const isMine = controller === useStore(me)?.operator;
	const path = `/drones/${name}/control`;
	const holder = controller ? actorName(controller).replace(/^the /, "The ") : "Nobody";
	const take = async () => {
		const question = {
			title: `Take over ${name}?`,
			text: `${holder} has control.${job ? ` The ${job} job ends.` : ""}`,
			action: "Take over",
			vehicle: name,
			restsOn: (/** @type {View} */ now) => `${now.controller} ${now.job}`,
		};
		if (controller && !(await confirm(question))) return;
		await run(`Take control of ${name}`, () => api("POST", path, { force: controller !== null }));
	};
	return h(
		"div",
		{ className: "row spread nowrap control" },
		h(
			"p",
			null,
			h("strong", null, isMine ? "You" : holder),
			isMine ? " have control" : " has control",
		),
		// The stop has its own button, which releases control too.
		mayCommand() &&
			!(isMine && stopped) &&
			h(
				Button,
				{ onClick: isMine ? () => release(name) : take },
				isMine ? "Release" : controller ? "Take over" : "Take control",
			),
	);
}

/** @param {View} view */
export const isAtWork = ({ job, task }) => Boolean(job || (task && task.phase !== "ended"));

/** @param {{view: View}} props */
export function Work({ view }) {
	const { name, task } = view;
	const job = usePart(jobs, (all) => (view.job ? all[name] : undefined));
	const plugin = usePart(plugins, (all) => all.find(({ id }) => id === view.job)?.name);
	if (!job && (!task || task.phase === "ended" || task.phase === "waiting")) return null;
	const isAutomatic = job && actorName(job.operator) !== job.operator;
	const isPaused = job ? job.paused : task?.phase === "paused";
	const title = job ? (plugin ?? job.plugin) : sentence(words(task?.command ?? ""));
	const text =
		task?.phase === "waiting" ? "" : (task?.phase !== "preparing" && job?.text) || task?.text;
	const resume = () => run(`Resume ${name}`, () => command(name, "resume"));
	return h(
		"div",
		{ className: "work" },
		h(
			"div",
			{ className: "row spread nowrap" },
			h(
				"p",
				null,
				h("strong", null, title),
				job &&
					h(
						"span",
						{ className: "muted" },
						isAutomatic ? " started automatically " : ` for ${job.operator} `,
					),
				isPaused && h(Pill, { tone: "warn" }, "Paused"),
			),
			isPaused &&
				mayCommand() &&
				h(Button, { kind: "primary", icon: "play", onClick: resume }, "Resume"),
		),
		typeof job?.progress === "number" && h(Progress, { value: job.progress, label: "Progress" }),
		text &&
			h(
				"p",
				{ className: "muted" },
				task?.interrupted ? sentence(task.text) : h(Reported, { view }, sentence(text)),
			),
	);
}

/** @param {{view: View}} props */
export function Summary({ view }) {
	const { name, kind, model, site, armed } = view;
	const about = [kind !== "unknown" && sentence(kind), model, site && `at ${site}`];
	return h(
		"div",
		{ className: "summary" },
		h(
			"header",
			null,
			h("h2", null, name),
			h("strong", null, h(Doing, { view })),
			armed && h(Pill, { tone: "busy" }, h(Reported, { view }, "Armed")),
			h(Age, { view }),
			h("p", { className: "muted" }, about.filter(Boolean).join(" · ")),
		),
		h(Conditions, { view }),
		h(Stopped, { view }),
		h(Readings, { view }),
		h(Work, { view }),
		h(Control, { view }),
	);
}
