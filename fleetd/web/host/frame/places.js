/** Choosing places on the page's map, where they can be clicked or typed. */
import { metres, number, plural } from "../../core/format.js";
import { h, useState } from "../../core/react.js";
import { Button, Section } from "../../ui/kit.js";
import { useShapes } from "./drawing.js";

const NO_HOME = "The vehicle has no home yet, so places cannot be chosen.";

/** @type {(place: {north: Maybe, east: Maybe}) => string} */
export function fromHome({ north, east }) {
	if (typeof north !== "number" || typeof east !== "number") return "";
	const [along, across] = [north < 0 ? "south" : "north", east < 0 ? "west" : "east"];
	return `${number(Math.abs(north))} m ${along}, ${number(Math.abs(east))} m ${across}`;
}

/** @type {(points: number[][]) => number} Metres. */
export const lengthOf = (points) =>
	points
		.slice(1)
		.reduce(
			(sum, [north, east], at) => sum + Math.hypot(north - points[at][0], east - points[at][1]),
			0,
		);

/** Points as a job's arguments may have them: pairs, or "n,e n,e". @type {(given: unknown) => number[][]} */
export function pointsOf(given) {
	if (Array.isArray(given)) return given.map((pair) => [...pair].map(Number));
	const pairs = typeof given === "string" ? given.replace(/\s*,\s*/g, ",").match(/[^\s;]+/g) : null;
	return (pairs ?? []).map((pair) => pair.split(",").map(Number));
}

/**
 * One place. Children are other ways to choose it.
 * @param {{ctx: Ctx, title: string, prompt: string, place: Offset | null,
 *   onChange: (place: Offset) => void, children?: React.ReactNode}} props
 */
export function PlacePicker({ ctx, title, prompt, place, onChange, children }) {
	const [picking, setPicking] = useState(false);
	const pick = async () => {
		setPicking(true);
		const picked = await ctx.map.pick(prompt);
		setPicking(false);
		if (picked) onChange({ north: picked.north, east: picked.east });
	};
	const chosen = place ? h("strong", null, fromHome(place)) : "Not chosen yet";
	return h(
		Section,
		{ title },
		h(
			"div",
			{ className: "row spread" },
			h("p", { className: "grow", role: "status" }, ctx.home ? chosen : NO_HOME),
			h(
				Button,
				{ icon: "pin", pressed: picking, disabled: !ctx.home, onClick: pick },
				"Pick on the map",
			),
		),
		children,
	);
}

/**
 * A row of points that are added by clicks and moved by dragging.
 * @param {{ctx: Ctx, title: string, points: number[][], onChange: (points: number[][]) => void,
 *   most?: number | null, closed?: boolean, children?: React.ReactNode}} props
 */
export function RouteEditor({ ctx, title, points, onChange, most, closed, children }) {
	const [wantsMore, setWantsMore] = useState(false);
	const [history, setHistory] = useState(/** @type {number[][][]} */ ([]));
	const mayAdd = Boolean(ctx.home) && ctx.mayCommand && points.length < (most ?? Infinity);
	const adding = wantsMore && mayAdd;
	const change = (/** @type {number[][]} */ next) => {
		setHistory([...history, points]);
		onChange(next);
	};
	const undo = () => {
		setHistory(history.slice(0, -1));
		onChange(history[history.length - 1]);
	};
	useShapes(
		points.length
			? [{ type: "route", kind: "draft", points, closed, editable: ctx.mayCommand }]
			: [],
		{
			onShape: (_, event) => event.kind === "edit" && change(event.points),
			onClick: adding ? ({ north, east }) => change([...points, [north, east]]) : undefined,
			clickHint: `Click to add point ${points.length + 1}`,
		},
	);
	const length = lengthOf(closed && points.length ? [...points, points[0]] : points);
	const size = [
		plural(points.length, "point"),
		length && metres(length),
		points.length === most && "the most it takes",
	];
	return h(
		Section,
		{ title, actions: h("strong", { role: "status" }, size.filter(Boolean).join(" · ")) },
		h(
			"div",
			{ className: "row" },
			h(
				Button,
				{
					icon: adding ? "check" : "plus",
					className: "grow",
					pressed: adding,
					disabled: !mayAdd,
					onClick: () => setWantsMore(!adding),
				},
				adding ? "Done" : "Add points",
			),
			h(Button, { disabled: !history.length, onClick: undo }, "Undo"),
			h(
				Button,
				{ disabled: !points.length || !ctx.mayCommand, onClick: () => change([]) },
				"Clear",
			),
		),
		!ctx.home && h("p", { className: "muted" }, NO_HOME),
		points.length > 0 &&
			ctx.mayCommand &&
			h("p", { className: "muted" }, "Drag a point to move it. Select one to remove it."),
		children,
	);
}
