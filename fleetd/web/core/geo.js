/** The fleet API's flat earth. */

export const METRES_PER_DEGREE = 111_320;

/** @param {number} degrees */
export const radians = (degrees) => (degrees * Math.PI) / 180;

/** @param {number} degrees */
const wrap = (degrees) => degrees - 360 * Math.round(degrees / 360);

/** @type {(home: LatLon, north: number, east: number) => LatLon} */
export const placeAt = (home, north, east) => ({
	lat: home.lat + north / METRES_PER_DEGREE,
	lon: home.lon + east / (METRES_PER_DEGREE * Math.cos(radians(home.lat))),
});

/** @type {(home: LatLon, place: LatLon) => Offset} */
export const offsetOf = (home, place) => ({
	north: (place.lat - home.lat) * METRES_PER_DEGREE,
	east: wrap(place.lon - home.lon) * METRES_PER_DEGREE * Math.cos(radians(home.lat)),
});

/** @type {(from: LatLon, to: LatLon) => number} Metres. */
export function distance(from, to) {
	const { north, east } = offsetOf(from, to);
	return Math.hypot(north, east);
}

/** @type {(home: LatLon | null | undefined, place: LatLon) => Place} To a decimetre. */
export function describePlace(home, place) {
	const { north, east } = home ? offsetOf(home, place) : { north: NaN, east: NaN };
	return {
		lat: Number(place.lat.toFixed(7)),
		lon: Number(wrap(place.lon).toFixed(7)),
		north: Math.round(north * 10) / 10,
		east: Math.round(east * 10) / 10,
	};
}
