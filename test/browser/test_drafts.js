/** Nothing that an operator has drawn or dropped is lost, or overwrites another's work. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { notice } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack();
await Promise.all([stack.addAircraft("quad1"), stack.addAircraft("quad2")]);

const square = (lat, lon, size) => [
	[lat - size, lon - size],
	[lat + size, lon - size],
	[lat + size, lon + size],
	[lat - size, lon + size],
];
const setFence = (max_altitude_m, exclusions = []) =>
	stack.api("PUT", "/geofence", { inclusion: square(47, 8, 0.003), exclusions, max_altitude_m });
const storedFence = async () => (await stack.api("GET", "/geofence")).fence;
const untilCeiling = (metres) =>
	until(`a ceiling of ${metres}`, async () => (await storedFence())?.max_altitude_m === metres);

test("an unsaved fence outlasts a click in the vehicle list, and a reload", async (t) => {
	await setFence(60);
	const page = await openPage(t, stack, { at: "#/fleet/quad1/fence" });
	await page.getByLabel("Ceiling").fill("45");
	await button(page, "Remove corner 4").click();
	await page.locator(".vehicle", { hasText: "quad2" }).click();
	await notice(page, "Your changes are not saved").waitFor();
	await page.reload();
	await button(page, "Edit the fence").click();
	await page.getByText("3 corners").waitFor();
	await button(page, "Save fence").click();
	await untilCeiling(45);
	assert.equal((await storedFence()).inclusion.length, 3);
});

test("an open editor overwrites no fence that was saved meanwhile", async (t) => {
	await setFence(60);
	const page = await openPage(t, stack, { at: "#/fleet/quad1/fence" });
	const ceiling = page.getByLabel("Ceiling");
	await ceiling.waitFor();
	await setFence(70);
	await until("the other fence", async () => (await ceiling.inputValue()) === "70");

	// The page has not heard of the next change when Save is pressed.
	await ceiling.fill("45");
	const json = await stack.api("GET", "/geofence");
	await page.route("**/geofence?site=", (route) => route.fulfill({ json }));
	await setFence(80, [square(47.001, 8.001, 0.0002)]);
	await button(page, "Save fence").click();
	await notice(page, "has been changed since it was read").waitFor();
	assert.equal((await storedFence()).exclusions.length, 1);
	const stale = `/geofence?replaces=${json.fence.revision}`;
	await assert.rejects(stack.api("DELETE", stale), /409/);

	await page.unrouteAll();
	await page.getByText("admin saved another fence").waitFor();
	assert.ok(await button(page, "Save fence").isDisabled());
	await screenshot(page, "fence-conflict");
	await stack.stop("jobd");
	await stack.spawn("jobd", "jobd");
	await stack.untilView("quad1", (view) => view.arbiter_online);
	await button(page, "Keep mine").click();
	await button(page, "Save fence").click();
	await untilCeiling(45);
});

test("the editor and its refusals use the same plain words", async (t) => {
	const crossed = square(47.002, 8.002, 0.0002);
	await setFence(60, [square(47.001, 8.001, 0.0002), crossed]);
	const page = await openPage(t, stack, { at: "#/fleet/quad1/fence" });
	await page.getByLabel("Ceiling").fill("");
	await page.getByText("The ceiling must be 5 to 10000 m.").waitFor();
	assert.ok(await button(page, "Save fence").isDisabled());
	await page.getByLabel("Ceiling").fill("60");
	await button(page, "Exclusion zone 2").click();
	for (let presses = 0; presses < 6; presses++)
		await page.getByTitle("Point 1").press("Shift+ArrowRight");
	await page.getByTitle("Point 1").press("Shift+ArrowUp");
	await button(page, "Save fence").click();
	await notice(page, "Exclusion zone 2 crosses itself").waitFor();
	await button(page, "Exclusion zone").click();
	await page.getByText("Exclusion zone 3 needs three corners or more.").waitFor();
	await button(page, "Discard").click();
	await stack.api("DELETE", "/geofence");
});

const waypoint = (no, lat, flag = 0) =>
	`<missionitem no="${no}" action="WAYPOINT" lat="${lat}" lon="8.0003" alt="30" flag="${flag}"/>`;
const missionOf = (...items) => `<mission>${items.join("")}</mission>`;

const drop = (page, files) =>
	page.evaluate((given) => {
		const dataTransfer = new DataTransfer();
		for (const [name, text] of given) dataTransfer.items.add(new File([text], name));
		document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
	}, Object.entries(files));

test("a mission is taken wherever it is dropped, also over a draft", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad2" });
	await page.getByRole("link", { name: "Activity" }).click();
	await drop(page, { "one.mission": missionOf(waypoint(1, 47.0004, 165)) });
	const panel = page.getByRole("complementary", { name: "quad2" });
	await panel.getByRole("cell", { name: "47.000400, 8.000300" }).waitFor();

	const text = readFileSync("test/fixtures/missions/every-action.mission", "utf8");
	await drop(page, { "two.mission": text });
	await notice(page, "two.mission in place of one.mission").waitFor();
	await drop(page, { "notes.txt": "no mission" });
	await notice(page, "Cannot use notes.txt").waitFor();
	await drop(page, { "a.mission": text, "b.mission": text });
	await notice(page, "Drop one file at a time").waitFor();
	await panel.getByRole("link", { name: "Manual" }).click();
	await panel.getByRole("link", { name: "Mission" }).click();
	await panel.getByText("two.mission").waitFor();
});

async function previewAgreesWithUpload(page, name, body) {
	const headers = { Authorization: `Bearer ${stack.adminToken}` };
	const upload = `${stack.url}/api/v1/drones/quad1/mission`;
	const reply = await fetch(upload, { method: "PUT", headers, body });
	assert.equal(reply.ok, false);
	const { detail } = await reply.json();
	await drop(page, { [name]: body });
	await page.locator(".panel").getByText(name).waitFor();
	await page.locator(".panel").getByRole("alert").getByText(detail).waitFor();
	assert.ok(await button(page, "Upload").isDisabled());
}

test("a preview refuses what the upload would", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad1/mission" });
	await stack.api("PUT", "/geofence", { inclusion: square(47, 8, 0.0005) });
	t.after(() => stack.api("DELETE", "/geofence"));
	const files = {
		"several.mission": missionOf(waypoint(1, 47.0002, 165), waypoint(1, 47.0003, 165)),
		"outside.mission": missionOf(waypoint(1, 47.0009, 165)),
	};
	for (const [name, body] of Object.entries(files)) await previewAgreesWithUpload(page, name, body);
});

test("a preview of mwp's own file with three missions says what the upload would", async (t) => {
	const path = `${process.env.MUSTER_SHARED ?? "../shared"}/captures/missions/multi-meta.mission`;
	if (!existsSync(path)) return t.skip(`${path} is absent`);
	const page = await openPage(t, stack, { at: "#/fleet/quad1/mission" });
	await previewAgreesWithUpload(page, "multi-meta.mission", readFileSync(path, "utf8"));
});
