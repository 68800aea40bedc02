/** What lies under everything else: a metre grid, and tiles over it where there are some. */
import { request } from "../core/api.js";
import { METRES_PER_DEGREE, offsetOf, placeAt, radians } from "../core/geo.js";
import { colour, theme } from "../ui/theme.js";
import { MapCanvas } from "./canvas.js";
import { fromLeaflet, toLeaflet } from "./shapes.js";

const LEAST_SQUARE_PX = 56;
const LARGEST_FLAT_SQUARE_M = 20_000;

/**
 * @typedef {{source: "file" | "server" | "none", url?: string, min_zoom?: number,
 *   max_zoom?: number, attribution?: string}} Tiles
 */

/** One square of the grid, in metres and in pixels. @param {L.Map} map */
export function gridSquare(map) {
	const worldMetres = 360 * METRES_PER_DEGREE * Math.cos(radians(map.getCenter().lat));
	const perPixel = worldMetres / (256 * 2 ** map.getZoom());
	const least = perPixel * LEAST_SQUARE_PX;
	const decade = 10 ** Math.floor(Math.log10(least));
	const metres = decade * ([1, 2, 5].find((step) => step * decade >= least) ?? 10);
	return { metres, pixels: metres / perPixel };
}

/**
 * @param {L.Map} map
 * @param {() => LatLon | null} origin Where two lines cross, if that is near.
 */
export function addGrid(map, origin) {
	const grid = new MapCanvas(map, "grid", (pen, size) => {
		const { metres, pixels } = gridSquare(map);
		if (metres > LARGEST_FLAT_SQUARE_M) return;
		const centre = fromLeaflet(map.getCenter());
		const zero = origin() ?? { lat: Math.round(centre.lat), lon: Math.round(centre.lon) };
		const { north, east } = offsetOf(zero, centre);
		const snap = (/** @type {number} */ length) => Math.round(length / metres) * metres;
		const cross = map.latLngToContainerPoint(toLeaflet(placeAt(zero, snap(north), snap(east))));
		pen.fillStyle = colour("grid");
		for (let x = cross.x % pixels; x < size.x; x += pixels)
			pen.fillRect(Math.round(x), 0, 1, size.y);
		for (let y = cross.y % pixels; y < size.y; y += pixels)
			pen.fillRect(0, Math.round(y), size.x, 1);
	});
	const unwatch = theme.watch(grid.repaint);
	return () => {
		unwatch();
		grid.remove();
	};
}

/** fleetd's tiles need the token, which an image's own request could not carry. */
class FileTiles extends L.GridLayer {
	/** @type {(at: L.Coords, done: L.DoneCallback) => HTMLElement} */
	createTile({ z, x, y }, done) {
		const tile = document.createElement("canvas");
		const load = async () => {
			const reply = await request("GET", `/map/tiles/${z}/${x}/${y}`);
			const picture = await createImageBitmap(await reply.blob());
			Object.assign(tile, { width: picture.width, height: picture.height });
			tile.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
		};
		load().then(
			() => done(undefined, tile),
			(error) => done(error, tile),
		);
		return tile;
	}
}

/** @type {(map: L.Map, tiles: Tiles) => () => void} Returns what takes them away. */
export function addTiles(map, { url, min_zoom: minZoom, max_zoom: maxNativeZoom }) {
	const options = { minZoom, maxNativeZoom, maxZoom: map.getMaxZoom() };
	const layer = (url ? L.tileLayer(url, options) : new FileTiles(options)).addTo(map);
	return () => void layer.remove();
}
