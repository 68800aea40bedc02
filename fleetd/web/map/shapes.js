/** Turns a shape into Leaflet layers. Shapes may come from a plugin, so nothing in one is trusted. */
import { latLon } from "../core/format.js";
import { describePlace, placeAt } from "../core/geo.js";

/** @typedef {{home: LatLon | null, tell: (event: ShapeEvent) => void, map: L.Map}} Setting */

/** @type {Record<string, number[] | undefined>} Metres north and east. */
const NUDGES = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** @type {(place: LatLon) => L.LatLng} */
export const toLeaflet = ({ lat, lon }) => L.latLng(lat, lon);

/** @type {(place: L.LatLng) => LatLon} */
export const fromLeaflet = ({ lat, lng }) => ({ lat, lon: lng });

/** @type {(tag: string, className: string, text?: unknown) => HTMLElement} */
const element = (tag, className, text = "") =>
	Object.assign(document.createElement(tag), { className, textContent: `${text}`.slice(0, 80) });

/** @type {(pair: unknown, geo: boolean | undefined, home: LatLon | null) => LatLon | null} */
function placeOfPair(pair, geo, home) {
	if (!Array.isArray(pair) || !Number.isFinite(pair[0]) || !Number.isFinite(pair[1])) return null;
	return geo ? { lat: pair[0], lon: pair[1] } : home && placeAt(home, pair[0], pair[1]);
}

/** @type {(shape: Shape, home: LatLon | null) => LatLon[]} Empty unless all can be placed. */
export function placesOf(shape, home) {
	const places = Array.isArray(shape.points)
		? shape.points.map((pair) => placeOfPair(pair, shape.geo, home))
		: [
				placeOfPair([shape.lat, shape.lon], true, null) ??
					placeOfPair([shape.north, shape.east], false, home),
			];
	return places.every((place) => place !== null) ? places : [];
}

/** @param {Shape} shape */
function colourOf({ color, kind }) {
	if (typeof color === "string" && CSS.supports("color", color)) return color;
	return kind === "active" ? "var(--route)" : "var(--accent)";
}

/** @type {(shape: Shape, layer: L.Path) => L.Path} A presentation attribute takes no var(). */
const painted = (shape, layer) =>
	layer.on("add", () => {
		/** @type {SVGElement} */ (layer.getElement()).style.color = colourOf(shape);
	});

/** @type {(shape: Shape) => L.PathOptions} */
const strokeOf = (shape) => ({
	color: "currentColor",
	weight: 3,
	interactive: false,
	fill: shape.type === "circle" || Boolean(shape.filled),
	fillOpacity: 0.12,
	dashArray: shape.dashed || shape.kind === "draft" ? "7 7" : undefined,
});

/**
 * @param {Shape} shape
 * @param {LatLon} place
 * @param {{look: string, text?: unknown, label?: unknown} & L.MarkerOptions} options
 */
function pin(shape, place, { look, text, label, interactive = false, ...options }) {
	const html = element("div", `pin ${look}`);
	const head = html.appendChild(element("span", "pin-head", text));
	html.style.color = colourOf(shape);
	if (look === "arrow") head.style.rotate = `${shape.heading}deg`;
	if (label) html.append(element("span", "pin-label", label));
	const icon = L.divIcon({ html, className: "", iconSize: [32, 32] });
	return L.marker(toLeaflet(place), { icon, interactive, keyboard: interactive, ...options });
}

/** @type {(shape: Shape, place: LatLon, setting: Setting) => L.Marker} */
function spot(shape, place, { tell }) {
	const isPhoto = shape.type === "photo";
	const marker = pin(shape, place, {
		look: isPhoto ? "photo" : Number.isFinite(shape.heading) ? "arrow" : shape.n ? "point" : "dot",
		text: shape.n,
		label: shape.label,
		title: isPhoto ? `Photo ${shape.n ?? ""}` : `${shape.label ?? ""}`,
		interactive: isPhoto || Boolean(shape.clickable),
	});
	marker.on("click", () => tell({ kind: "click" }));
	return marker.on("keydown", (event) => keyOf(event).key === "Enter" && tell({ kind: "click" }));
}

/** @type {(event: L.LeafletEvent) => KeyboardEvent} */
const keyOf = (event) => /** @type {L.LeafletKeyboardEvent} */ (event).originalEvent;

/** @type {(shape: Shape, places: LatLon[]) => L.Polyline} */
function line(shape, places) {
	const make = shape.closed ? L.polygon : L.polyline;
	return /** @type {L.Polyline} */ (painted(shape, make(places.map(toLeaflet), strokeOf(shape))));
}

/**
 * Lets a point be dragged, moved by the arrow keys, and removed.
 * @param {L.Marker} marker
 * @param {{shape: Shape, places: LatLon[], at: number, path: L.Polyline}} point
 * @param {Setting} setting
 */
function makeEditable(marker, { shape, places, at, path }, { home, tell, map }) {
	const points = shape.points ?? [];
	const remove = () => {
		map.closePopup();
		tell({ kind: "edit", points: points.filter((_, index) => index !== at) });
	};
	const move = (/** @type {LatLon} */ to) => {
		const { lat, lon, north, east } = describePlace(home, to);
		const moved = [...(shape.geo ? [lat, lon] : [north, east]), ...points[at].slice(2)];
		tell({ kind: "edit", points: points.with(at, moved) });
	};
	marker.on("drag", () => path.setLatLngs(places.map(toLeaflet).with(at, marker.getLatLng())));
	marker.on("dragend", () => move(fromLeaflet(marker.getLatLng())));
	marker.on("contextmenu", remove);
	marker.on("keydown", (event) => {
		const { key, shiftKey } = keyOf(event);
		const step = NUDGES[key]?.map((metres) => metres * (shiftKey ? 10 : 1));
		if (step) move(placeAt(places[at], step[0], step[1]));
		else if (key === "Delete" || key === "Backspace") remove();
		else return;
		L.DomEvent.stop(keyOf(event));
	});
	const card = () => {
		const content = element("div", "stack tight");
		const button = element("button", "button", `Remove point ${at + 1}`);
		button.onclick = remove;
		content.append(element("span", "figures", latLon(places[at])), button);
		return content;
	};
	marker.bindPopup(card, { closeButton: false, offset: [0, -6] });
}

/** @type {(shape: Shape, places: LatLon[], setting: Setting) => L.Layer[]} */
function route(shape, places, setting) {
	const path = line(shape, places);
	const editable = Boolean(shape.editable);
	const markers = places.map((place, at) => {
		const marker = pin(shape, place, {
			look: "point",
			text: at + 1,
			label: at === 0 && shape.label,
			title: `Point ${at + 1}`,
			interactive: editable,
			draggable: editable,
		});
		if (editable) makeEditable(marker, { shape, places, at, path }, setting);
		return marker;
	});
	return [path, ...markers];
}

/** @type {(shape: Shape, setting: Setting) => L.Layer[]} None for a shape that makes no sense. */
export function layersOf(shape, setting) {
	const places = placesOf(shape, setting.home);
	if (!places.length) return [];
	const labels = shape.label ? [pin(shape, places[0], { look: "bare", label: shape.label })] : [];
	switch (shape.type) {
		case "marker":
		case "photo":
			return [spot(shape, places[0], setting)];
		case "circle": {
			const radius = Number(shape.radius);
			if (!(radius > 0 && radius < 1e6)) return [];
			const circle = L.circle(toLeaflet(places[0]), { ...strokeOf(shape), radius });
			return [painted(shape, circle), ...labels];
		}
		case "line":
			return [line(shape, places), ...labels];
		case "route":
			return places.length <= 500 ? route(shape, places, setting) : [line(shape, places)];
		default:
			return [];
	}
}
