/** The Work view, with every vehicle busy, and stops and their release. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dock, openPage, PHONE, screenshot, startStack } from "./support/browser.js";
import { installPlugin, notice, press, screenOf } from "./support/screens.js";
import { until } from "./support/stack.js";

const INCIDENTS = "/plugins/dispatch/api/incidents";

const stack = await startStack({ plugins: ["patrol", "dispatch"] });
await stack.addAircraft("quad1");
await stack.addAircraft("quad2", { home: "47.0005,8.001,450", simulator: ["--uid", "2"] });
const args = {
	route: [
		[40, 0],
		[40, 600],
		[600, 600],
	],
	speed: 1,
	altitude: 10,
};
for (const name of ["quad1", "quad2"])
	await stack.api("POST", `/drones/${name}/job`, { plugin: "patrol", args });

const tab = (page, name) =>
	page.getByRole("navigation", { name: "Kinds of work" }).getByRole("link", { name });
const isStopped = async (name) => (await stack.api("GET", `/drones/${name}`)).stopped !== null;

test("with every vehicle busy, an incident is raised, explained and cancelled", async (t) => {
	const page = await openPage(t, stack, { at: "#/work", viewport: PHONE });
	await page.getByRole("region", { name: "At work (2)" }).waitFor();
	await screenshot(page, "work-jobs");
	await tab(page, "Incidents").click();
	const screen = screenOf(page);
	await press(screen, "Pick on the map");
	await button(page, "Type coordinates").click();
	await page.getByLabel("Coordinates", { exact: true }).fill("47.0002, 8.0005");
	await page.keyboard.press("Enter");
	await screen.getByLabel("What has happened").fill("gate open");
	await press(screen, "Raise it and send a vehicle");
	const incident = screen.getByRole("listitem").filter({ hasText: "gate open" });
	await incident.getByText("Waiting").waitFor();
	const [{ id, passed_over }] = await stack.api("GET", `${INCIDENTS}/active`);
	assert.equal(passed_over.length, 2);
	for (const { drone, reason } of passed_over)
		await incident.getByText(`${drone}: ${reason}`).waitFor();
	await page.locator(".notice.warn", { hasText: `Incident ${id}` }).waitFor();
	await screenshot(page, "work-incidents");

	await press(incident, `Cancel Incident ${id}`);
	await button(page.getByRole("dialog"), "Cancel the incident").click();
	await incident.waitFor({ state: "detached" });
	assert.equal((await stack.api("GET", `${INCIDENTS}/${id}`)).status, "cancelled");
});

test("with every vehicle busy, a schedule and its route are deleted", async (t) => {
	await stack.api("PUT", "/plugins/patrol/routes/gate", { points: [{ lat: 47.0005, lon: 8 }] });
	const schedule = { drone: "quad2", every_minutes: 600, args: { saved: "gate" } };
	await stack.api("PUT", "/plugins/patrol/schedules/night", schedule);
	const page = await openPage(t, stack, { at: "#/work", viewport: PHONE });
	for (const [title, name] of [
		["Schedules", "night"],
		["Saved routes", "gate"],
	]) {
		await tab(page, title).click();
		await press(screenOf(page), `Delete ${name}`);
		await screenshot(page, `work-delete-${name}`);
		await button(page.getByRole("dialog"), "Delete").click();
		await page.locator(".notice.ok", { hasText: `delete ${name}` }).waitFor();
	}
	assert.deepEqual(await stack.api("GET", "/plugins/patrol/schedules"), []);
	assert.deepEqual(await stack.api("GET", "/plugins/patrol/routes"), {});
});

test("a stop shows who and when, and is released in one step, singly or all at once", async (t) => {
	const page = await openPage(t, stack, {
		at: "#/fleet/quad1",
		token: await stack.addOperator("ada"),
	});
	await stack.api("POST", "/fleet/hold", {}, await stack.addOperator("ben"));
	await page
		.locator(".summary")
		.getByText(/Stopped by ben at \d\d:\d\d:\d\d \(told to hold\)/)
		.waitFor();
	await dock(page).getByText("Stopped", { exact: true }).waitFor();
	await page.getByText("2 stopped").waitFor();
	await screenshot(page, "stopped");
	await button(page, "Release").click();
	await page.getByText("1 stopped").waitFor();
	assert.deepEqual([await isStopped("quad1"), await isStopped("quad2")], [false, true]);

	await button(dock(page), "Land").click();
	await page.getByRole("link", { name: "Work" }).click();
	await page.getByText(/(Stopped|Told to land) by ada/).waitFor();
	await page.getByText(/2 (stopped|told to stop)/).waitFor();
	await screenshot(page, "work-stopped");
	await button(page, "Release all").click();
	await notice(page, "Release all").getByText("2 vehicles answered").waitFor();
	assert.deepEqual([await isStopped("quad1"), await isStopped("quad2")], [false, false]);

	await stack.api("POST", "/fleet/return_home", {});
	await stack.api("POST", "/fleet/release", {});
	await page.getByRole("link", { name: "Activity" }).click();
	await page.getByText("stopped by admin (return home)").first().waitFor();
});

test("a named vehicle is sent, and calling it back is no failure", async (t) => {
	await stack.api("POST", "/plugins/dispatch/api/dispatch/mode", { mode: "manual" });
	await stack.addAircraft("quad3", { simulator: ["--uid", "3"] });
	const { id } = await stack.api("POST", INCIDENTS, { lat: 47.004, lon: 8, type: "fire" });
	const page = await openPage(t, stack, { at: "#/work/dispatch/incidents" });
	const screen = screenOf(page);
	await screen.getByLabel(`Vehicle for Fire ${id}`).selectOption("quad3");
	await press(screen, "Send");
	await screen.getByText("quad3 is on its way").waitFor();
	await stack.untilView("quad3", ({ position }) => position.altitude > 3);
	await press(screen, `Cancel Fire ${id}`);
	await page.getByRole("dialog").getByText("quad3 is called back").waitFor();
	await button(page.getByRole("dialog"), "Cancel the incident").click();
	await notice(page, "job of quad3").getByText("Called back").waitFor();
	assert.equal(await page.locator(".notice.bad").count(), 0);
	await page.goto(`${stack.url}/#/fleet/quad3`);
	await page.locator(".job-card .pill.plain", { hasText: "Called back" }).waitFor();
});

test("an installed screen adds a tab, and can do nothing until that is open", async (t) => {
	const { calls } = await installPlugin(
		t,
		stack,
		{ id: "survey", name: "Survey" },
		{
			"/ui/job.js": `const { h, api } = window.DroneOS;
			await api("POST", "/plugins/survey/early").catch(() => {});
			const Fields = ({ ctx }) => h("p", null, ctx.vehicles.map(({ name }) => name).join(" "));
			export default { Work: { Fields } };`,
		},
	);
	const page = await openPage(t, stack, { at: "#/work" });
	await tab(page, "Fields").waitFor();
	assert.ok(!calls.some(({ call }) => call === "POST /early"));
	await tab(page, "Fields").click();
	await screenOf(page).getByText("quad1 quad2").waitFor();
	await until("its write", () => calls.some(({ call }) => call === "POST /early"));
});
