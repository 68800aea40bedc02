/** Draws vehicles on the live map. Trails are redrawn at each report; symbols glide between. */
import { now, tick } from "../core/clock.js";
import { ageOf, ageTone, framePeriodMs, homeOf, views } from "../core/fleet.js";
import { age, number } from "../core/format.js";
import { radians } from "../core/geo.js";
import { selected, showVehicle } from "../core/route.js";
import { colour, theme } from "../ui/theme.js";
import { MapCanvas } from "./canvas.js";
import { LABEL_PX, placeLabels } from "./labels.js";
import { SPRITE_PX, sprite } from "./sprites.js";
import { glide, project, shownAt, tracks } from "./tracks.js";

/** With more vehicles than this, symbols shrink and most labels are hidden. */
const CROWD = 40;
/** The map's buttons cover this much of its right side. */
const TOOLS_PX = 56;
/** A click within this distance of a vehicle selects it. */
const REACH_PX = 26;
/** A symbol is redrawn once it has moved this far. */
const VISIBLE_PX = 0.5;
const FRAME_MS = 17;

/** @typedef {import("./tracks.js").Track} Track */
/** @typedef {import("./labels.js").Spot} Spot */
/** @typedef {Spot & {view: View, tone: string, isSelected: boolean}} Mark */

/** @type {(map: L.Map) => (point: L.Point) => Spot} Turns zoom 0 pixels into screen pixels. */
function windowOf(map) {
	const scale = 2 ** map.getZoom();
	const corner = /** @type {L.Point} */ (map.getPixelBounds().min);
	return ({ x, y }) => ({ x: x * scale - corner.x, y: y * scale - corner.y });
}

/** @type {(spot: Spot, size: L.Point) => boolean} */
const isInSight = ({ x, y }, size) =>
	x > -SPRITE_PX && y > -SPRITE_PX && x < size.x + SPRITE_PX && y < size.y + SPRITE_PX;

/** @type {(pen: CanvasRenderingContext2D, picture: HTMLCanvasElement, spot: Spot, px?: number) => void} */
const stamp = (pen, picture, { x, y }, px = SPRITE_PX) =>
	pen.drawImage(picture, x - px / 2, y - px / 2, px, px);

/** @type {(pen: CanvasRenderingContext2D, spots: Spot[]) => void} */
function strokeThrough(pen, spots) {
	pen.beginPath();
	for (const { x, y } of spots) pen.lineTo(x, y);
	pen.stroke();
}

/** @type {(pen: CanvasRenderingContext2D, map: L.Map, size: L.Point) => void} */
function paintTrails(pen, map, size) {
	const place = windowOf(map);
	const chosen = tracks.get(selected.value ?? "");
	const isCrowded = tracks.size > CROWD;
	const trailOf = (/** @type {Track} */ track) => [...track.trail, track.from].map(place);
	pen.lineJoin = "round";
	Object.assign(pen, { strokeStyle: colour("edge"), lineWidth: isCrowded ? 1 / 2 : 2 });
	for (const track of tracks.values()) if (track !== chosen) strokeThrough(pen, trailOf(track));
	for (const name of isCrowded ? [] : tracks.keys()) {
		const home = homeOf(name);
		const spot = home && place(project(home));
		if (spot && isInSight(spot, size)) stamp(pen, sprite("home", "edge"), spot);
	}
	if (!chosen) return;
	Object.assign(pen, { strokeStyle: colour("surface"), lineWidth: 5 });
	strokeThrough(pen, trailOf(chosen));
	Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 3 });
	pen.stroke();
	const { name, target, armed } = chosen.view;
	const home = homeOf(name);
	if (home) stamp(pen, sprite("home", "accent"), place(project(home)));
	if (!target || !armed) return;
	pen.lineWidth = 1.5;
	pen.setLineDash([2, 5]);
	strokeThrough(pen, [chosen.from, project(target)].map(place));
	pen.setLineDash([]);
}

/** @type {(map: L.Map) => Mark[]} Those in sight, with the selected one last. */
function marksOn(map) {
	const place = windowOf(map);
	const size = map.getSize();
	const time = now();
	const marks = [];
	for (const track of tracks.values()) {
		const { view } = track;
		const spot = place(shownAt(track, time));
		const tone = view.failsafe ? "bad" : ageTone(ageOf(view, "position"));
		if (isInSight(spot, size))
			marks.push({ ...spot, view, tone, isSelected: view.name === selected.value });
	}
	return marks.sort((a, b) => Number(a.isSelected) - Number(b.isSelected));
}

/** @type {(pen: CanvasRenderingContext2D, mark: Mark, px: number) => void} */
function paintSymbol(pen, { x, y, view, tone, isSelected }, px) {
	const { heading } = view.position;
	const ink = tone !== "ok" ? tone : isSelected ? "accent" : "ink";
	pen.save();
	pen.translate(x, y);
	if (isSelected) {
		Object.assign(pen, { fillStyle: colour("accent"), globalAlpha: 0.16 });
		pen.beginPath();
		pen.arc(0, 0, REACH_PX, 0, 2 * Math.PI);
		pen.fill();
		pen.globalAlpha = 1;
	}
	pen.rotate(radians(heading ?? 0));
	const picture = sprite(heading === null ? "dot" : view.kind, ink);
	stamp(pen, picture, { x: 0, y: 0 }, isSelected ? SPRITE_PX : px);
	pen.restore();
}

/** @param {Mark} mark */
function captionOf({ view, tone }) {
	const { name, failsafe, landed_state, kind, position } = view;
	if (failsafe) return `${name} · failsafe`;
	if (tone !== "ok") return `${name} · ${age(ageOf(view, "position"))} ago`;
	const flies = landed_state === "AIRBORNE" && kind !== "rover";
	return flies ? `${name} · ${number(position.altitude)} m` : name;
}

/** @param {Mark} mark */
const worthNaming = ({ isSelected, tone }) => isSelected || tone !== "ok";

/** @type {(pen: CanvasRenderingContext2D, marks: Mark[], size: L.Point) => void} */
function paintLabels(pen, marks, size) {
	pen.font = `600 13px ${colour("font")}`;
	pen.textBaseline = "middle";
	const labels = marks
		.toReversed()
		.slice(0, CROWD)
		.map((mark) => ({ ...mark, text: captionOf(mark), isNeeded: worthNaming(mark) }))
		.map((label) => ({ ...label, width: pen.measureText(label.text).width + 12 }));
	for (const [at, box] of placeLabels(labels, size.subtract([TOOLS_PX, 0])).entries()) {
		if (!box) continue;
		const { text, width, tone, isSelected } = labels[at];
		const { x: left, y: top } = box.getTopLeft();
		const solid = tone !== "ok" ? tone : isSelected ? "accent" : null;
		pen.fillStyle = colour(solid ?? "surface");
		pen.beginPath();
		pen.roundRect(left, top, width, LABEL_PX, 5);
		pen.fill();
		pen.fillStyle = colour(solid ? "on-solid" : "ink");
		pen.fillText(text, left + 6, top + LABEL_PX / 2 + 1);
	}
}

/** @type {(pen: CanvasRenderingContext2D, map: L.Map, size: L.Point) => void} */
function paintMarks(pen, map, size) {
	const marks = marksOn(map);
	const isCrowded = marks.length > CROWD;
	for (const mark of marks) paintSymbol(pen, mark, isCrowded ? SPRITE_PX * 0.6 : SPRITE_PX);
	paintLabels(pen, isCrowded ? marks.filter(worthNaming) : marks, size);
}

/** @param {L.Map} map Milliseconds until the fastest symbol has moved far enough to show. */
function timeToMove(map) {
	const time = now();
	let longest = 0;
	for (const track of tracks.values())
		if (glide(track, time) < 1) longest = Math.max(longest, track.from.distanceTo(track.to));
	return (framePeriodMs() * VISIBLE_PX) / (longest * 2 ** map.getZoom());
}

/** @param {import("./field.js").FieldMap} field Returns a function that removes the layers. */
export function addTraffic(field) {
	const map = field.leaflet;
	let timer = 0;
	const trails = new MapCanvas(map, "trails", (pen, size) => paintTrails(pen, map, size));
	const marks = new MapCanvas(map, "marks", (pen, size) => {
		const waitMs = timeToMove(map);
		paintMarks(pen, map, size);
		clearTimeout(timer);
		if (waitMs <= FRAME_MS) marks.repaint();
		else if (waitMs < framePeriodMs()) timer = setTimeout(marks.repaint, waitMs);
	});
	const repaint = () => {
		trails.repaint();
		marks.repaint();
	};
	field.selectAt = (place, except) => {
		const click = windowOf(map)(project(place));
		const gap = (/** @type {Spot} */ { x, y }) => Math.hypot(x - click.x, y - click.y);
		const [nearest] = marksOn(map)
			.filter((mark) => mark.view.name !== except && gap(mark) <= REACH_PX)
			.sort((a, b) => gap(a) - gap(b));
		if (nearest) showVehicle(nearest.view.name);
		return Boolean(nearest);
	};
	const stops = [views, selected, theme].map((store) => store.watch(repaint));
	stops.push(tick.watch(marks.repaint));
	return () => {
		for (const stop of stops) stop();
		clearTimeout(timer);
		trails.remove();
		marks.remove();
	};
}
