/** The Mission and Link tabs with an ArduPilot copter and a PX4 copter, each behind a radio. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { saved } from "./support/screens.js";

const WAYPOINTS = [
	"QGC WPL 110",
	"0 1 0 16 0 0 0 0 47 8 400 1",
	"1 0 3 22 0 0 0 0 47 8 15 1",
	"2 0 3 16 0 0 0 0 47.0005 8 20 1",
	"3 0 3 16 0 0 0 0 47.0005 8.0005 25 1",
	"4 0 2 20 0 0 0 0 0 0 0 1",
].map((line, at) => (at ? line.replaceAll(" ", "\t") : line));
const FILE = {
	name: "field.waypoints",
	mimeType: "text/plain",
	buffer: Buffer.from(WAYPOINTS.join("\n")),
};
const VEHICLES = [
	{ name: "ardu1", firmware: "copter", failsafe: "FS_GCS_ENABLE" },
	{ name: "pixhawk1", firmware: "px4", failsafe: "NAV_DLL_ACT" },
];

const stack = await startStack();
for (const { name, firmware } of VEHICLES)
	await stack.addMavlinkVehicle(name, firmware, ["--radio", "57600"]);

for (const { name, firmware, failsafe } of VEHICLES) {
	test(`a mission goes to a ${firmware}, is read back and is downloaded`, async (t) => {
		const page = await openPage(t, stack, { at: `#/fleet/${name}/mission` });
		await button(page, "Read").click();
		await page.getByText("No mission").waitFor();
		await page.getByLabel("Mission file").setInputFiles(FILE);
		await page.locator(".pin.point").first().waitFor();
		await screenshot(page, `${firmware}-draft`);
		await button(page, "Upload").click();
		await page.getByText("Saved", { exact: true }).waitFor();
		const items = await page.getByRole("table", { name: "Mission items" }).innerText();
		assert.match(items, /20 m.*25 m.*Return home/s);
		await screenshot(page, `${firmware}-stored`);
		assert.match((await saved(page, button(page, "Download"))).text, /47\.0005/);
	});

	test(`the link tab shows a ${firmware}'s texts, rates and missing failsafe`, async (t) => {
		const page = await openPage(t, stack, { at: `#/fleet/${name}/link` });
		await page.getByText("Up", { exact: true }).waitFor();
		await stack.pilot(name, "arm", "disarm");
		await page.getByText(/Arming motors|Armed by/).waitFor();
		await button(page, "Check its settings").click();
		await page.getByText(failsafe).first().waitFor();
		await page.getByText("Rates and counts").click();
		await page.getByRole("cell", { name: "Position" }).waitFor();
		await screenshot(page, `${firmware}-link`);
		await stack.pilot(name, "radio off");
		await page.getByText("Up", { exact: true }).waitFor({ state: "detached" });
		await stack.pilot(name, "radio on");
		await page.getByText("Up", { exact: true }).waitFor();
	});
}

test("a MAVLink vehicle's failsafe is told in words", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/ardu1/manual" });
	await stack.pilot("ardu1", "set BATT_FS_CRT_ACT 1", "pilot guided", "arm", "takeoff 30");
	await stack.untilView("ardu1", (view) => view.landed_state === "AIRBORNE");
	await stack.pilot("ardu1", "battery critical");
	await stack.untilView("ardu1", (view) => view.failsafe);
	await page.locator(".summary").getByText("Failsafe: its battery is nearly empty.").waitFor();
	assert.doesNotMatch(await page.locator(".app").innerText(), /[a-z]_[a-z]/);
});
