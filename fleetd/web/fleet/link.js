/** The Link tab: the state of a vehicle's radio link, and the doctor's check of its settings. */
import { api, mayCommand, request, useApi } from "../core/api.js";
import { useSecondsSince } from "../core/clock.js";
import { LOST_S } from "../core/fleet.js";
import { age, duration, number, sentence, time, words } from "../core/format.js";
import { Fragment, h, memo, useState } from "../core/react.js";
import { Button, Facts, Note, Pill, Problem, Section, Table } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";

const DOCTOR_MS = 60_000;

/** @param {{name: string, state: string}} props */
function LinkSwitch({ name, state }) {
	/** @type {(title: string, way: string, text?: string, body?: object) => Promise<unknown>} */
	const turn = async (title, way, text, body) =>
		(!text || (await confirm({ title: `${title}?`, text, action: title, danger: true }))) &&
		run(`${title}: ${name}`, () => api("POST", `/drones/${name}/link/${way}`, body));
	const release = () =>
		turn("Release the link", "down", `Nothing reaches ${name} until it is connected again.`);
	const adopt = () =>
		turn("Accept another aircraft", "up", `The next one that answers becomes ${name}.`, {
			new_aircraft: true,
		});
	return h(
		"div",
		{ className: "row" },
		state !== "up" && h(Button, { onClick: () => turn("Connect", "up") }, "Connect now"),
		state === "refused" && h(Button, { onClick: adopt }, "Accept another aircraft"),
		state !== "released" && h(Button, { onClick: release }, "Release the link"),
	);
}

/** @param {{name: string, link: any, at: number}} props */
function LinkState({ name, link, at }) {
	const oldness = link.age_s + useSecondsSince(at);
	const since = (/** @type {Maybe} */ seconds) =>
		typeof seconds === "number" && `${age(seconds + oldness)} ago`;
	const tone = link.state === "up" ? "ok" : link.state === "released" ? "plain" : "bad";
	const state = sentence(words(link.state));
	const isOld = oldness >= LOST_S;
	return h(
		Section,
		{ title: "Link", actions: isOld ? h("s", null, state) : h(Pill, { tone }, state) },
		isOld && h(Note, { tone: "warn" }, `What this tab shows is ${age(oldness)} old.`),
		link.state !== "up" && h(Note, { tone: "warn" }, sentence(link.reason)),
		h(Facts, {
			rows: [
				["Way", link.transport],
				["Peer", link.peer],
				["In this state for", duration(link.state_age_s + oldness)],
				["Next attempt", link.retry_in_s && `in ${duration(link.retry_in_s)}`],
				["Last frame", since(link.frame_age_s)],
				[
					"Round trip",
					typeof link.round_trip_ms === "number" && `${number(link.round_trip_ms, 1)} ms`,
				],
				["Flight controller", link.uid],
			],
		}),
		mayCommand() && h(LinkSwitch, { name, state: link.state }),
	);
}

/** @param {{link: any}} props */
function LinkFigures({ link }) {
	const rates = Object.entries(link.rates ?? {}).map(([key, { hz, wanted_hz }]) => ({
		key,
		cells: [sentence(words(key)), number(hz, 1), number(wanted_hz, 1)],
	}));
	/** @type {[string, string][]} */
	const counts = Object.entries(link.counts ?? {}).map(([key, count]) => [
		sentence(words(key)),
		`${count}`,
	]);
	return h(
		"details",
		null,
		h("summary", null, "Rates and counts"),
		h(Table, { label: "Rates", dense: true, columns: ["Poll", "Hz", "Wanted"], rows: rates }),
		h(Facts, { rows: counts }),
	);
}

/** @param {{log: {time: string, level: string, text: string, count: number}[]}} props */
const ConnectionLog = ({ log }) =>
	h(
		Section,
		{ title: "Connection log" },
		h(
			"ol",
			{ className: "lines" },
			log
				.toReversed()
				.map((line, key) =>
					h(
						"li",
						{ key },
						h("time", null, time(line.time)),
						h(
							"span",
							{ className: line.level === "info" ? undefined : "bad-text" },
							line.text,
							line.count > 1 && ` (${line.count} times)`,
						),
					),
				),
		),
	);

/** @typedef {{level: string, blocks: boolean, problem: string, lines: string[]}} Finding */

/** @param {{name: string}} props */
function Doctor({ name }) {
	const [{ found, error }, setOutcome] = useState(
		/** @type {{found?: {ready_for: string, authority: string, findings: Finding[]}, error?: Error}} */ ({}),
	);
	const examine = () =>
		request("GET", `/drones/${name}/doctor`, undefined, { timeoutMs: DOCTOR_MS })
			.then(async (reply) => setOutcome({ found: await reply.json() }))
			.catch((cause) => setOutcome({ error: cause }));
	return h(
		Section,
		{ title: "Doctor", actions: h(Button, { onClick: examine }, "Check its settings") },
		h(Problem, { error }),
		found &&
			h(
				"p",
				null,
				"Ready for ",
				h("strong", null, found.ready_for),
				`; its link runs at ${found.authority}.`,
			),
		found?.findings.map(({ level, blocks, problem, lines }, key) =>
			h(
				Note,
				{ key, tone: blocks ? "warn" : "plain" },
				`${blocks ? "Needed" : "Advice"} for ${level}: ${problem}`,
				lines.length > 0 && h("pre", null, lines.join("\n")),
			),
		),
	);
}

const Link = memo((/** @type {{name: string, hasDoctor: boolean}} */ { name, hasDoctor }) => {
	const { data, at, error } = useApi(`/drones/${name}/link`, 1000);
	const link = error ? null : data;
	return h(
		Fragment,
		null,
		h(Problem, { error }),
		link && h(LinkState, { name, link, at }),
		data && h(ConnectionLog, { log: data.log ?? [] }),
		hasDoctor && h(Doctor, { name }),
		link && h(LinkFigures, { link }),
	);
});

/** @param {{view: View}} props */
export const LinkTab = ({ view: { name, features } }) =>
	h(Link, { name, hasDoctor: features.includes("doctor") });
