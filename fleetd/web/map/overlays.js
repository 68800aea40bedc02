/** What the live map shows beside the vehicles. Each part draws, and renders nothing. */
import { useApi } from "../core/api.js";
import { cameras, fence, jobs, useEvents } from "../core/events.js";
import { homeOf, views } from "../core/fleet.js";
import { distance, placeAt } from "../core/geo.js";
import { useEffect } from "../core/react.js";
import { usePart, useStore } from "../core/store.js";
import { liveMap } from "./field.js";

const SIGHTINGS_MS = 5000;
const MOST_SIGHTINGS = 200;
const NAMED_SIGHTINGS = 5;
const NAMES_APART_M = 40;

/** Keeps shapes on the live map for as long as a component lives.
 * @type {(owner: string, shapes: Shape[], drawing?: Drawing) => void} */
export function useShapes(owner, shapes, drawing) {
	useEffect(() => liveMap.draw(owner, shapes, drawing));
	useEffect(() => () => liveMap.clear(owner), [owner]);
}

/** @type {(points: number[][], keepsOut: boolean) => Shape} */
export const fenceShape = (points, keepsOut) => ({
	type: "line",
	geo: true,
	closed: true,
	points,
	filled: keepsOut,
	color: keepsOut ? "var(--bad)" : "var(--fence)",
});

export function FenceOverlay() {
	const current = useStore(fence);
	const areas = current ? [current.inclusion, ...current.exclusions] : [];
	useShapes(
		"fence",
		areas.map((points, at) => fenceShape(points, at > 0)),
	);
	return null;
}

/** @type {(job: Job) => LatLon[]} Points that are fixed to the ground, or metres from home. */
function placesOf({ drone, args: { points, route } }) {
	const home = homeOf(drone);
	if (Array.isArray(points) && points.every((point) => point?.lat !== undefined)) return points;
	if (!home || !Array.isArray(route) || !route.every(Array.isArray)) return [];
	return route.map(([north, east]) => placeAt(home, Number(north), Number(east)));
}

/** @type {(job: Job | undefined) => Shape[]} */
function routeOf(job) {
	const points = job?.args ? placesOf(job).map(({ lat, lon }) => [Number(lat), Number(lon)]) : [];
	return points.length ? [{ type: "line", kind: "active", geo: true, dashed: true, points }] : [];
}

export function RoutesOverlay() {
	const active = Object.values(useStore(jobs));
	usePart(views, () => active.filter((job) => job && homeOf(job.drone)).length);
	useShapes("routes", active.flatMap(routeOf));
	return null;
}

/** @type {(seen: Sighting[], at: number) => boolean} A recent one, with no later one beside it. */
const isNamed = (seen, at) =>
	seen.length - at <= NAMED_SIGHTINGS &&
	seen.slice(at + 1).every((later) => distance(seen[at], later) > NAMES_APART_M);

export function SightingsOverlay() {
	const { data, reload } = useApi(useStore(cameras).length ? "/sightings" : null, SIGHTINGS_MS);
	/** @type {Sighting[]} */
	const seen = data?.slice(-MOST_SIGHTINGS) ?? [];
	useEvents(({ command }) => command === "detected" && reload());
	useShapes(
		"sightings",
		seen.map(({ id, lat, lon, label }, at) => ({
			type: "marker",
			id,
			lat,
			lon,
			color: "var(--sighting)",
			label: isNamed(seen, at) ? label : "",
		})),
	);
	return null;
}
