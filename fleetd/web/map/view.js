import { useApi } from "../core/api.js";
import { readLatLon, readOffset } from "../core/coordinates.js";
import { metres } from "../core/format.js";
import { placeAt } from "../core/geo.js";
import { h, useEffect, useRef, useState } from "../core/react.js";
import { usePart } from "../core/store.js";
import { Button, Form, Input, Select } from "../ui/kit.js";
import { addGrid, addTiles, gridSquare } from "./ground.js";
import { toLeaflet } from "./shapes.js";

/** @typedef {import("./field.js").FieldMap} FieldMap */

const UNITS = [
	["degrees", "Lat, lon"],
	["metres", "North, east (m)"],
];

/** @param {{home: LatLon | null, action: string, onPlace: (place: LatLon) => void}} props */
function TypedPlace({ home, action, onPlace }) {
	const [text, setText] = useState("");
	const [unit, setUnit] = useState("degrees");
	const [problem, setProblem] = useState("");
	const origin = unit === "metres" ? home : null;
	const submit = () => {
		try {
			const offset = origin && readOffset(text);
			onPlace(origin && offset ? placeAt(origin, offset.north, offset.east) : readLatLon(text));
			setText("");
			setProblem("");
		} catch (error) {
			setProblem(/** @type {Error} */ (error).message);
		}
	};
	return h(
		Form,
		{ onSubmit: submit, className: "typed-place" },
		home && h(Select, { label: "Units", value: unit, onChange: setUnit, options: UNITS }),
		h(Input, {
			"aria-label": "Coordinates",
			placeholder: origin ? "40, -25" : "47.0012, 8.0034",
			value: text,
			onChange: setText,
			autoFocus: true,
		}),
		h(Button, { submit: true }, action),
		problem && h("p", { className: "bad-text", role: "alert" }, problem),
	);
}

/** Says what a click will do, and takes the place typed instead. @param {{field: FieldMap}} props */
function PromptBar({ field }) {
	const text = usePart(field.prompt, (prompt) => prompt?.text);
	const home = usePart(field.prompt, (prompt) => prompt?.home ?? null);
	const cancel = usePart(field.prompt, (prompt) => prompt?.cancel);
	const finish = usePart(field.prompt, (prompt) => prompt?.finish);
	const [typing, setTyping] = useState(false);
	useEffect(() => {
		const onKey = (/** @type {KeyboardEvent} */ { key }) =>
			key === "Escape" && (cancel ?? finish)?.();
		addEventListener("keydown", onKey);
		if (cancel) field.element.scrollIntoView({ block: "nearest" });
		return () => removeEventListener("keydown", onKey);
	}, [field, cancel, finish]);
	const onPlace = (/** @type {LatLon} */ place) => {
		const at = toLeaflet(place);
		if (!text || !field.leaflet.getBounds().contains(at)) field.leaflet.panTo(at);
		if (text) field.offer(place);
		else field.draw("typed", [{ type: "marker", ...place }]);
	};
	const toggle = () => {
		field.clear("typed");
		setTyping(!typing);
	};
	return h(
		"div",
		{ className: "map-prompt", "data-asking": Boolean(text) },
		h(
			"div",
			{ className: "row nowrap" },
			text && h("strong", { role: "status" }, text),
			h(Button, { icon: "pin", label: "Type coordinates", pressed: typing, onClick: toggle }),
			cancel && h(Button, { onClick: cancel }, "Cancel"),
			finish && h(Button, { kind: "primary", onClick: finish }, "Done"),
		),
		typing && h(TypedPlace, { home, action: text ? "Add" : "Show", onPlace }),
	);
}

/** @param {string} attribution MBTiles files often have it in HTML. */
const creditOf = (attribution) =>
	attribution.replace(/<\/?a\b[^>]*>/g, "").replaceAll("&copy;", "©");

/** @param {{map: L.Map}} props */
function Scale({ map }) {
	const [square, setSquare] = useState(() => gridSquare(map));
	useEffect(() => {
		const measure = () => setSquare(gridSquare(map));
		map.on("zoom moveend", measure);
		measure();
		return () => void map.off("zoom moveend", measure);
	}, [map]);
	return h(
		"div",
		{ className: "map-scale", style: { width: square.pixels } },
		metres(square.metres),
	);
}

/**
 * Shows a map, filling its parent. Children are more buttons for its toolbar.
 * @param {{field: FieldMap, home?: LatLon | null, onFit?: () => void,
 *   children?: React.ReactNode}} props The grid is counted from `home`.
 */
export function MapView({ field, home = null, onFit, children }) {
	const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
	const map = field.leaflet;
	const { data: tiles, error, reload } = useApi("/map");
	useEffect(() => {
		holder.current?.prepend(field.element);
		return () => field.element.remove();
	}, [field]);
	useEffect(() => addGrid(map, () => home), [map, home]);
	useEffect(
		() => (tiles && tiles.source !== "none" ? addTiles(map, tiles) : undefined),
		[map, tiles],
	);
	useEffect(() => {
		const retry = error ? setTimeout(reload, 5000) : 0;
		return () => clearTimeout(retry);
	}, [error, reload]);
	const fit = onFit ?? (() => field.fit(field.places()));
	return h(
		"div",
		{ className: "map", ref: holder },
		h(PromptBar, { field }),
		h(
			"div",
			{ className: "map-tools" },
			h(Button, { icon: "plus", label: "Zoom in", onClick: () => map.zoomIn(1) }),
			h(Button, { icon: "minus", label: "Zoom out", onClick: () => map.zoomOut(1) }),
			h(Button, { icon: "fit", label: "Show everything", onClick: fit }),
			children,
		),
		h(Scale, { map }),
		tiles?.attribution && h("div", { className: "map-credit" }, creditOf(tiles.attribution)),
	);
}
