/** The geofence's editor, which takes the vehicle panel's place. */

import { api, useApi } from "../core/api.js";
import { fencePath } from "../core/events.js";
import { views } from "../core/fleet.js";
import { latLon, plural, time } from "../core/format.js";
import { distance } from "../core/geo.js";
import { h, useState } from "../core/react.js";
import { usePart } from "../core/store.js";
import { fenceShape, useShapes } from "../map/overlays.js";
import { Button, Field, Input, Problem, Section } from "../ui/kit.js";
import { confirm, notify, run } from "../ui/notices.js";

/** @type {(pair: number[]) => LatLon} */
const placeOf = ([lat, lon]) => ({ lat, lon });

/** @param {number} at */
const areaName = (at) => (at === 0 ? "Allowed area" : `Keep-out ${at}`);

/** @type {(points: number[][], place: LatLon) => number} Where it lengthens the outline least. */
function bestSlot(points, place) {
	const detours = points.map((point, at) => {
		const [from, to] = [point, points[(at + 1) % points.length]].map(placeOf);
		return distance(from, place) + distance(place, to) - distance(from, to);
	});
	return detours.indexOf(Math.min(...detours)) + 1;
}

/** @type {(path: string, areas: number[][][], ceiling: string) => Promise<void>} */
async function store(path, [inclusion, ...exclusions], ceiling) {
	const { conflicts } = await api("PUT", path, {
		inclusion,
		exclusions: exclusions.filter((points) => points.length),
		max_altitude_m: ceiling,
	});
	const lines = Object.entries(conflicts ?? {}).map(([name, why]) => `${name}: ${why}`);
	if (lines.length) notify("Jobs under way break the new fence", lines.join("\n"), "bad");
}

/** @param {{points: number[][], onChange: (points: number[][]) => void}} props */
const Corners = ({ points, onChange }) =>
	h(
		"ol",
		{ className: "corners" },
		points.map((point, at) =>
			h(
				"li",
				{ key: at },
				h("b", null, at + 1),
				h("span", { className: "grow figures" }, latLon(placeOf(point))),
				h(Button, {
					kind: "quiet",
					icon: "close",
					label: `Remove corner ${at + 1}`,
					onClick: () => onChange(points.toSpliced(at, 1)),
				}),
			),
		),
	);

/** @typedef {{home: LatLon | null, onClose: () => void}} EditorProps */

/** @param {EditorProps & {path: string, saved: Fence | null}} props */
function Editor({ home, onClose, path, saved }) {
	const [areas, setAreas] = useState(saved ? [saved.inclusion, ...saved.exclusions] : [[]]);
	const [ceiling, setCeiling] = useState(`${saved?.max_altitude_m ?? 60}`);
	// An outline that is being drawn grows at its end, and a finished one on its nearest side.
	const [{ open, isNew }, setChoice] = useState({ open: 0, isNew: !saved });
	const points = areas[open];
	const change = (/** @type {number[][]} */ next) => setAreas(areas.with(open, next));
	useShapes(
		"fence-draft",
		areas.map((each, at) => ({
			...fenceShape(each, at > 0),
			...(at === open && { type: "route", editable: true }),
		})),
		{
			home,
			clickHint: `Click to add a corner to ${areaName(open).toLowerCase()}`,
			onClick: (place) => {
				const slot = isNew || points.length < 3 ? points.length : bestSlot(points, place);
				change(points.toSpliced(slot, 0, [place.lat, place.lon]));
			},
			onShape: (_, event) => event.kind === "edit" && change(event.points),
		},
	);
	const addArea = () => {
		setAreas([...areas, []]);
		setChoice({ open: areas.length, isNew: true });
	};
	const dropArea = () => {
		setAreas(areas.toSpliced(open, 1));
		setChoice({ open: 0, isNew: false });
	};
	const save = async () =>
		(await run("Save fence", () => store(path, areas, ceiling))) && onClose();
	const clear = async () => {
		const text = "No command will be checked against it any more.";
		if (!(await confirm({ title: "Remove the fence?", text, action: "Remove", danger: true })))
			return;
		if (await run("Remove fence", () => api("DELETE", path))) onClose();
	};
	const choices = areas.map((_, at) =>
		h(
			Button,
			{ key: at, pressed: at === open, onClick: () => setChoice({ open: at, isNew: false }) },
			areaName(at),
		),
	);
	return h(
		"aside",
		{ className: "panel panel-body stack", "aria-label": "Geofence" },
		h(
			"div",
			null,
			h("h2", null, "Geofence"),
			h(
				"p",
				{ className: "muted" },
				"For every vehicle whose home is inside it.",
				saved?.updated && ` Set by ${saved.by}, ${time(saved.updated)}.`,
			),
		),
		h(
			"div",
			{ className: "row" },
			choices,
			h(Button, { icon: "plus", onClick: addArea }, "Keep-out"),
		),
		h(
			Section,
			{
				title: `${areaName(open)}: ${plural(points.length, "corner")}`,
				actions: open > 0 && h(Button, { onClick: dropArea }, "Remove area"),
			},
			h(Corners, { points, onChange: change }),
			h("p", { className: "muted" }, "Click the map to add a corner, and drag one to move it."),
		),
		h(
			Field,
			{ label: "Ceiling (m above home)" },
			h(Input, { type: "number", min: 5, max: 120, value: ceiling, onChange: setCeiling }),
		),
		h(
			"div",
			{ className: "row" },
			h(Button, { kind: "primary", disabled: areas[0].length < 3, onClick: save }, "Save fence"),
			h(Button, { onClick: onClose }, "Discard"),
			saved && h(Button, { kind: "quiet", onClick: clear }, "Remove fence"),
		),
	);
}

/** Starts from the fence as it is now, so that saving never drops what was not shown.
 * @param {EditorProps} props */
export function FenceEditor(props) {
	const path = usePart(views, fencePath);
	const { data, error } = useApi(path);
	if (data) return h(Editor, { key: path, path, saved: data.fence, ...props });
	return h("aside", { className: "panel panel-body" }, h(Problem, { error }));
}
