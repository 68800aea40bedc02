import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";

const stack = await startStack();
await stack.addAircraft("quad1");

test("a place can be typed as well as clicked", async (t) => {
	const page = await openPage(t, stack);
	const picked = page.evaluate(async () => {
		const { liveMap } = await import("/web/map/field.js");
		const home = { lat: 47, lon: 8 };
		liveMap.draw(
			"test",
			[
				{
					type: "route",
					editable: true,
					points: [
						[0, 0],
						[20, 30],
					],
					label: "x",
				},
			],
			{ home },
		);
		return liveMap.pick("Where?", home);
	});
	await button(page, "Type coordinates").click();
	await page.getByLabel("Coordinates", { exact: true }).fill("47.001, 8");
	await screenshot(page, "map");
	await button(page, "Add").click();
	assert.deepEqual(await picked, { lat: 47.001, lon: 8, north: 111.3, east: 0 });
});
