/** Commands by hand, and the rest of what a vehicle reports. */
import { api, command, mayCommand } from "../core/api.js";
import { homeOf, placeOf } from "../core/fleet.js";
import { latLon, number, words } from "../core/format.js";
import { h, useEffect, useRef, useState } from "../core/react.js";
import { liveMap } from "../map/field.js";
import { Button, Facts, Field, Form, Input, Section, Select } from "../ui/kit.js";
import { confirm, run } from "../ui/notices.js";
import { Reasons, reasonAgainstSteering } from "./reasons.js";
import { Reported } from "./state.js";

const JOB_FATES = [
	["finish", "May finish"],
	["stop", "Is stopped"],
	["return", "Is sent home"],
];

const TAKEOFF_M = 10;

/** @type {(view: View) => boolean} */
const isAirborne = ({ landed_state }) => landed_state === "AIRBORNE";

/** @type {(view: View, height: string) => string} */
function takeoffWords(view, height) {
	const { altitude } = view.position;
	const to = Number(height || TAKEOFF_M);
	if (!isAirborne(view) || altitude === null) return `It climbs to ${to} m and holds there.`;
	const way = to < altitude ? "descends" : "climbs";
	return `It is in the air already. It ${way} from ${number(altitude)} m to ${to} m and holds there.`;
}

/** @type {(view: View, verb: string, height: string, radius: string) => string} */
function promptOf({ name, kind }, verb, height, radius) {
	const level = kind === "rover" ? "" : height ? ` at ${height} m` : " at its present height";
	return verb === "orbit"
		? `Click the centre for ${name} to orbit${level}, ${radius || "20"} m around it`
		: `Click where ${name} is to go${level}`;
}

/** @param {{view: View}} props */
function Commands({ view }) {
	const { name, kind } = view;
	const flies = kind !== "rover";
	const [height, setHeight] = useState("");
	const [radius, setRadius] = useState("20");
	const [picking, setPicking] = useState(/** @type {{verb: string} | null} */ (null));
	const altitude = (flies && height) || undefined;
	// What is typed while the map waits for its click counts, and the prompt shows it.
	const entered = useRef({});
	entered.current = { altitude, radius: (picking?.verb === "orbit" && radius) || undefined };
	const prompt = picking && promptOf(view, picking.verb, height, radius);
	useEffect(() => void (prompt && liveMap.rewordPick(prompt)), [prompt]);
	useEffect(() => () => liveMap.cancelPick(), []);
	const about = { vehicle: name, restsOn: isAirborne };
	/** @type {(title: string, verb: string, text: string, args?: object) => Promise<unknown>} */
	const ask = async (title, verb, text, args) =>
		(await confirm({ title: `${title} ${name}?`, text, action: title, ...about })) &&
		run(`${title} ${name}`, () => command(name, verb, args));
	/** @type {(title: string, verb: string) => Promise<unknown>} */
	const toPlace = async (title, verb) => {
		const mine = { verb };
		setPicking(mine);
		const place = await liveMap.pick(promptOf(view, verb, height, radius), homeOf(name), name);
		const args = place && { north: place.north, east: place.east, ...entered.current };
		setPicking((last) => (last === mine ? null : last));
		return args && run(`${title}: ${name}`, () => command(name, verb, args));
	};
	/** @type {typeof reasonAgainstSteering} */
	const why = (_, verb) =>
		reasonAgainstSteering(view, verb) ||
		(verb === "takeoff" && isAirborne(view) && !height
			? "It is in the air. Give a height to send it to"
			: "");
	const climb = takeoffWords(view, height);
	/** @type {[string, string, () => unknown][]} */
	const commands = [
		["takeoff", "Take off", () => ask("Take off", "takeoff", climb, { altitude })],
		["goto", "Go to", () => toPlace("Go to", "goto")],
		["orbit", "Orbit", () => toPlace("Orbit", "orbit")],
		["arm", "Arm", () => ask("Arm", "arm", "Its motors may start.")],
		["disarm", "Disarm", () => ask("Disarm", "disarm", "Its motors stop.")],
	];
	const offered = commands
		.filter(([verb]) => flies || verb !== "takeoff")
		.map(([verb, text, onClick]) => ({ name: verb, text, onClick }));
	const buttons = offered.map(({ name: verb, text, onClick }) =>
		h(Button, { key: verb, disabled: why(view, verb) !== "", onClick }, text),
	);
	const amount = (/** @type {string} */ label, /** @type {Parameters<typeof Input>[0]} */ props) =>
		h(Field, { label }, h(Input, { type: "number", min: 2, ...props }));
	return h(
		Section,
		{ title: "By hand" },
		h(
			"div",
			{ className: "row" },
			flies && amount("Height (m)", { value: height, onChange: setHeight, placeholder: "auto" }),
			amount("Orbit radius (m)", { value: radius, onChange: setRadius }),
		),
		h("div", { className: "manual-commands" }, buttons),
		h(Reasons, { view, commands: offered, why }),
	);
}

/** @param {{view: View}} props */
function Details({ view }) {
	const { attitude, gps, signal, health } = view;
	const place = placeOf(view);
	const home = homeOf(view.name);
	/** @type {(group: AgeGroup, text: unknown) => React.ReactNode} */
	const live = (group, text) => (text ? h(Reported, { view, group }, `${text}`) : null);
	const tilt = attitude.roll !== null && `${number(attitude.roll)}°, ${number(attitude.pitch)}°`;
	return h(
		Section,
		{ title: "Details" },
		h(Facts, {
			rows: [
				["Mode", live("status", view.mode_name)],
				["Warnings", live("status", health.warnings.map(words).join(", "))],
				["Position", live("position", place && latLon(place))],
				["Above sea", live("position", gps.alt_msl !== null && `${number(gps.alt_msl)} m`)],
				["Roll, pitch", live("attitude", tilt)],
				["Radio signal", live("signal", signal !== null && `${signal}%`)],
				["Home", home && latLon(home)],
				["Authority", view.authority],
				["Site", view.site],
			],
		}),
	);
}

/** @param {{view: View}} props */
function Service({ view: { name, out_of_service, job } }) {
	const [reason, setReason] = useState("");
	const [jobs, setJobs] = useState("finish");
	const change = (/** @type {object} */ body) =>
		run(`Service of ${name}`, () => api("PUT", `/drones/${name}/service`, body));
	return h(
		Section,
		{ title: "Service" },
		out_of_service
			? h(Button, { onClick: () => change({ in_service: true }) }, "Put back in service")
			: h(
					Form,
					{
						onSubmit: () => change({ in_service: false, reason: reason || undefined, jobs }),
						noEnter: Boolean(job),
					},
					h(Field, { label: "Reason" }, h(Input, { value: reason, onChange: setReason, size: 14 })),
					job &&
						h(
							Field,
							{ label: "Its job" },
							h(Select, { value: jobs, onChange: setJobs, options: JOB_FATES }),
						),
					h(Button, { submit: true }, "Take out of service"),
				),
	);
}

/** @param {{view: View}} props */
export const ManualTab = ({ view }) =>
	h(
		"div",
		{ className: "stack" },
		mayCommand() && h(Commands, { view }),
		h(Details, { view }),
		mayCommand() && h(Service, { view }),
	);
