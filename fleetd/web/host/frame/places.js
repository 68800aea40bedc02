/** Choosing places on the page's map, where they can be clicked or typed. */
import { metres, number, plural } from "../../core/format.js";
import { offsetOf } from "../../core/geo.js";
import { h, useState } from "../../core/react.js";
import { Button, Section } from "../../ui/kit.js";
import { useUndo } from "./data.js";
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

/** @type {(origin: LatLon, points: number[][]) => number[][]} From latitudes and longitudes. */
export const inMetres = (origin, points) =>
	points.map(([lat, lon]) => Object.values(offsetOf(origin, { lat, lon })));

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
 *   most?: number | null, closed?: boolean, geo?: boolean, onUndo?: (() => void) | null,
 *   children?: React.ReactNode}} props With `geo`, a point is a latitude and a longitude. Numbers
 *   after its first two stay with it. An owner who gives `onUndo` keeps the history.
 */
export function RouteEditor({ ctx, title, points, onChange, most, closed, geo, onUndo, children }) {
	const [wantsMore, setWantsMore] = useState(false);
	const own = useUndo(points, onChange);
	const { change, undo } = onUndo === undefined ? own : { change: onChange, undo: onUndo };
	const mayAdd = Boolean(ctx.home) && ctx.mayCommand && points.length < (most ?? Infinity);
	const adding = wantsMore && mayAdd;
	/** @param {Place} place */
	const add = ({ lat, lon, north, east }) => change([...points, geo ? [lat, lon] : [north, east]]);
	useShapes(
		points.length
			? [{ type: "route", kind: "draft", points, closed, geo, editable: ctx.mayCommand }]
			: [],
		{
			onShape: (_, event) => event.kind === "edit" && change(event.points),
			onClick: adding ? add : undefined,
			onCancel: () => setWantsMore(false),
			clickHint: `Click to add point ${points.length + 1}`,
		},
	);
	const flat =
		geo && points.length ? inMetres({ lat: points[0][0], lon: points[0][1] }, points) : points;
	const length = lengthOf(closed && flat.length ? [...flat, flat[0]] : flat);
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
			h(Button, { disabled: !undo, onClick: () => undo?.() }, "Undo"),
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
