/** Where each vehicle is and has been, in the map's pixels at zoom 0. */
import { now } from "../core/clock.js";
import { framePeriodMs, placeOf, views } from "../core/fleet.js";
import { distance } from "../core/geo.js";
import { toLeaflet } from "./shapes.js";

const LONGEST_TRAIL = 1500;
const ALL_TRAILS = 8000;
const STEP_M = 2;

/**
 * @typedef {{view: View, from: L.Point, to: L.Point, since: number, trail: L.Point[],
 *   trailEnd: LatLon}} Track
 */

/** @type {Map<string, Track>} */
export const tracks = new Map();

/** @type {(place: LatLon) => L.Point} */
export const project = (place) => L.CRS.EPSG3857.latLngToPoint(toLeaflet(place), 0);

/** @type {(track: Track, time: number) => number} 1 once it has reached its last report. */
export const glide = (track, time) => Math.min((time - track.since) / framePeriodMs(), 1);

/** @type {(track: Track, time: number) => L.Point} Never ahead of what the vehicle reported. */
export const shownAt = (track, time) =>
	track.from.add(track.to.subtract(track.from).multiplyBy(glide(track, time)));

/** @type {(track: Track, view: View, place: LatLon, time: number) => void} */
function advance(track, view, place, time) {
	const to = project(place);
	if (view.armed && track.view.armed === false) track.trail = [];
	track.view = view;
	if (to.equals(track.to)) return;
	if (distance(track.trailEnd, place) >= STEP_M) {
		track.trail.push(track.to);
		track.trail.splice(0, track.trail.length - Math.min(LONGEST_TRAIL, ALL_TRAILS / tracks.size));
		track.trailEnd = place;
	}
	Object.assign(track, { from: shownAt(track, time), to, since: time });
}

views.watch(() => {
	const time = now();
	for (const name of tracks.keys()) if (!views.value.has(name)) tracks.delete(name);
	for (const view of views.value.values()) {
		const place = placeOf(view);
		const track = tracks.get(view.name);
		if (track && place) advance(track, view, place, time);
		else if (track) track.view = view;
		else if (place) {
			const to = project(place);
			tracks.set(view.name, { view, from: to, to, since: -Infinity, trail: [], trailEnd: place });
		}
	}
});
