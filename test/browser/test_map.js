/** The map with a file of tiles, with a tile server, and with neither. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { until } from "./support/stack.js";
import { makeTiles, TILE, TILE_COLOUR } from "./support/tiles.js";

const stack = await startStack({ plugins: ["patrol"] });
await stack.addAircraft("quad1", { home: "47,8,450", timeScale: 1 });
await stack.addAircraft("wing1", { airframe: "plane", home: "47.0002,8.0006,450" });
// It stays where it is while it waits for a pilot who never comes.
await stack.addAircraft("wing2", {
	airframe: "plane",
	authority: "observe",
	home: "46.9998,7.9995,450",
	pilot: "lines",
});

async function restartWith(flags) {
	await stack.stop("fleetd");
	await stack.startFleetd(flags);
}

/** Where a place is in the browser's window. */
const spotOf = (page, place) =>
	page.evaluate(async ({ lat, lon }) => {
		const { liveMap } = await import("/web/map/field.js");
		const { x, y } = liveMap.leaflet.latLngToContainerPoint([lat, lon]);
		const { left, top } = liveMap.element.getBoundingClientRect();
		return { x: left + x, y: top + y };
	}, place);

/** Whether the vehicles' canvas is solid at this spot of the window. */
const isPainted = (page, spot) =>
	page.locator("canvas.marks").evaluate((canvas, { x, y }) => {
		const { left, top } = canvas.getBoundingClientRect();
		return canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data[3] > 200;
	}, spot);

async function typePlace(page, text) {
	await page.getByLabel("Coordinates", { exact: true }).fill(text);
	await button(page, "Add").click();
}

/** A plane is a cross: it covers a spot ahead of its middle, and none ahead and to the side. */
async function checkPlaneIsDrawn(page) {
	const { gps, position } = await stack.api("GET", "/drones/wing1");
	const isPaintedTowards = async (degrees) => {
		const { x, y } = await spotOf(page, gps);
		const angle = ((position.heading + degrees) * Math.PI) / 180;
		return isPainted(page, { x: x + 14 * Math.sin(angle), y: y - 14 * Math.cos(angle) });
	};
	await until("wing1 to be drawn", () => isPaintedTowards(0));
	assert.equal(await isPaintedTowards(35), false);
}

async function checkPointsComeAndGo(page) {
	const points = page.locator(".leaflet-marker-draggable");
	await button(page, "Edit the fence").click();
	for (const [x, y] of [
		[100, 150],
		[600, 150],
		[600, 650],
		[350, 680],
	])
		await page.getByRole("application").click({ position: { x, y } });
	await points.nth(3).click({ button: "right" });
	await page.getByText("3 corners").waitFor();
	assert.equal(await points.count(), 3);
	await button(page, "Discard").click();
}

async function checkMap(page) {
	await checkPlaneIsDrawn(page);
	await page.locator(".leaflet-overlay-pane path").first().waitFor();
	await checkPointsComeAndGo(page);
}

test("without tiles, a grid carries vehicles, routes and points", async (t) => {
	const route = [
		[-20, 0],
		[-30, 40],
		[-40, 0],
	];
	await stack.api("POST", "/drones/wing2/job", { plugin: "patrol", args: { route } });
	const page = await openPage(t, stack);
	await checkMap(page);
	assert.match(await page.locator(".map-scale").innerText(), /^[125]0* m$/);
	assert.equal(await page.locator(".leaflet-tile").count(), 0);
	await page.mouse.click(...Object.values(await spotOf(page, { lat: 47.0002, lon: 8.0006 })));
	await page.getByRole("heading", { name: "wing1", exact: true }).waitFor();
});

test("the same works on a file of tiles, with no other host asked", async (t) => {
	await restartWith(["--tiles", makeTiles()]);
	const page = await openPage(t, stack);
	await checkMap(page);
	const colour = await page
		.locator(".leaflet-tile-loaded")
		.first()
		.evaluate((tile) => {
			const pen = new OffscreenCanvas(1, 1).getContext("2d");
			pen.drawImage(tile, 0, 0);
			return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
		});
	assert.deepEqual(colour, TILE_COLOUR);
	assert.equal(await page.locator(".map-credit").innerText(), "© Test <b>tiles</b>");
	await screenshot(page, "tiles");
});

test("a tile server gets asked, and never gets the token", async (t) => {
	const heard = [];
	const server = createServer((request, reply) => {
		heard.push(request);
		reply.setHeader("Content-Type", "image/png").end(TILE);
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	t.after(() => server.close().closeAllConnections());
	const origin = `http://127.0.0.1:${server.address().port}`;
	await restartWith(["--tiles", `${origin}/{z}/{x}/{y}.png`]);
	const page = await openPage(t, stack, { origins: [origin] });
	await page.locator("img.leaflet-tile-loaded").first().waitFor();
	assert.match(heard[0].url, /^\/\d+\/\d+\/\d+\.png$/);
	assert.ok(!heard.some(({ rawHeaders }) => rawHeaders.join().includes(stack.adminToken)));
});

test("an admin types a fence, edits it by keys and saves it", async (t) => {
	await restartWith([]);
	const page = await openPage(t, stack, { at: "#/fleet/quad1/fence" });
	await button(page, "Type coordinates").click();
	await typePlace(page, "somewhere");
	await page.getByText("Type a latitude and a longitude").waitFor();
	for (const text of ["46.999, 7.999", "47°0′3.6″N 7°59′56.4″E", "47,001; 8,001", "47.5 8.5"])
		await typePlace(page, text);
	await button(page, "Remove corner 4").click();
	await page.getByLabel("Units").selectOption("metres");
	await typePlace(page, "-111.3, 75.9");
	await page.getByTitle("Point 1").press("Shift+ArrowDown");
	await page.keyboard.press("Shift+ArrowDown");
	await page.getByLabel("Ceiling").fill("45");
	await button(page, "Save fence").click();
	const { fence } = await until("the fence", async () => {
		const answer = await stack.api("GET", "/geofence");
		return answer.fence && answer;
	});
	assert.equal(fence.max_altitude_m, 45);
	assert.deepEqual(
		fence.inclusion.map((pair) => pair.map((degrees) => degrees.toFixed(5)).join()),
		["46.99882,7.99900", "47.00100,7.99900", "47.00100,8.00100", "46.99900,8.00100"],
	);
});

test("a vehicle's name keeps off its neighbours", async (t) => {
	const page = await openPage(t, stack);
	const lefts = await page.evaluate(async () => {
		const { placeLabels } = await import("/web/map/labels.js");
		const inRow = [200, 255, 310].map((x) => ({ x, y: 100, width: 50 }));
		return placeLabels(inRow, window.L.point(500, 300)).map(({ min }) => [min.x, min.y]);
	});
	assert.deepEqual(lefts, [
		[124, 90],
		[230, 126],
		[336, 90],
	]);

	// On a map this low, the middle one's name could only lie on a neighbour.
	const isNamed = (isNeeded) =>
		page.evaluate(async (needed) => {
			const { placeLabels } = await import("/web/map/labels.js");
			const inRow = [255, 200, 310].map((x) => ({ x, y: 20, width: 50, isNeeded: needed }));
			return Boolean(placeLabels(inRow, window.L.point(500, 40))[0]);
		}, isNeeded);
	assert.deepEqual([await isNamed(false), await isNamed(true)], [false, true]);
});
