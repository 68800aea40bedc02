/** A person's stop, which keeps everything automatic from moving a vehicle until it is released. */
import { api, mayCommand } from "../core/api.js";
import { views } from "../core/fleet.js";
import { time } from "../core/format.js";
import { h, useEffect, useState } from "../core/react.js";
import { usePart } from "../core/store.js";
import { Button } from "../ui/kit.js";
import { run } from "../ui/notices.js";
import { commandAll } from "./safety.js";
import { isAtRest } from "./state.js";

/** @type {Record<string, string | undefined>} */
const ORDERS = {
	hold: "Told to hold",
	land: "Told to land",
	return_home: "Sent home",
	kill: "Told to stop its motors",
	job_stop: "Its job was ended",
	takeover: "Taken over",
};

const SETTLE_MS = 700;

/** It appears by itself, so it must not take a click that was aimed at what was there before.
 * @param {{onClick: () => unknown, children?: React.ReactNode}} props */
function ReleaseButton({ onClick, children }) {
	const [disabled, setDisabled] = useState(true);
	useEffect(() => {
		const timer = setTimeout(setDisabled, SETTLE_MS, false);
		return () => clearTimeout(timer);
	}, []);
	return h(Button, { onClick, disabled }, children);
}

/** @param {string} name */
export const release = (name) =>
	run(`Release ${name}`, () => api("DELETE", `/drones/${name}/control`));

/** @param {{view: View}} props */
export function Stopped({ view }) {
	const { name, stopped } = view;
	if (!stopped) return null;
	const who = stopped.command === "takeover" ? "its pilot" : stopped.by;
	const order = ORDERS[stopped.command] ?? "Told to stop";
	const [what, how] = isAtRest(view) ? ["Stopped", ` (${order.toLowerCase()})`] : [order, ""];
	return h(
		"div",
		{ className: "note warn stopped" },
		h(
			"p",
			null,
			h("strong", null, `${what} by ${who} at ${time(stopped.time)}`),
			`${how}. No incident or schedule sends it out.`,
		),
		mayCommand() && h(ReleaseButton, { onClick: () => release(name) }, "Release"),
	);
}

/** Releases the stops that it has counted, and none that the page has not shown yet. */
export function ReleaseAll() {
	const names = usePart(views, (all) =>
		[...all.values()].flatMap(({ name, stopped }) => (stopped ? name : [])).join(" "),
	);
	const allRest = usePart(views, (all) =>
		[...all.values()].every((view) => !view.stopped || isAtRest(view)),
	);
	if (!names) return null;
	const drones = names.split(" ");
	const onClick = () => commandAll("Release all", "release", { drones });
	return h(
		"div",
		{ className: "note warn stopped" },
		h("strong", null, `${drones.length} ${allRest ? "stopped" : "told to stop"}`),
		mayCommand() && h(ReleaseButton, { onClick }, "Release all"),
	);
}
