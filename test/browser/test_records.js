/** What Modules, Reports and Activity say is whole, findable and in plain words. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { installPlugin, notice, openPlanner, press, saved } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack({ plugins: ["patrol", "search"] });
await Promise.all([stack.addAircraft("quad1"), stack.addAircraft("quad2")]);
await stack.spawn("spiral", "muster-spiral", ["--vehicle", "quad1"]);

const rowsOf = (page, name) => page.getByRole("table", { name }).locator("tbody tr");
const untilCount = (rows, count) =>
	until(`${count} rows`, async () => (await rows.count()) === count);

async function runJob({ token }, drone, ending = {}, args = {}) {
	const { id } = await stack.api("POST", `/drones/${drone}/job`, { plugin: "survey", args });
	await stack.api("DELETE", `/drones/${drone}/job`, { id, ...ending }, token);
	return stack.api("GET", `/jobs/${id}`);
}

test("a plugin without a screen or a service gets fields for its arguments", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	const planner = await openPlanner(page, "Spiral");
	assert.equal(await planner.getByLabel("Spacing").inputValue(), "10");
	await screenshot(page, "spiral-planner", ".panel .tabs");

	// The manifest's limits are the mode's own.
	const declared = await stack.api("GET", "/plugins/spiral/args");
	for (const [name, { min, max }] of Object.entries(declared)) {
		if (max === undefined) continue;
		const args = { [name]: max + 1000 };
		const start = stack.api("POST", "/drones/quad1/job", { plugin: "spiral", args });
		await assert.rejects(start, new RegExp(`${name} must be .*${min} (to|and) ${max}`));
	}
});

test("a rover is asked for no height", async (t) => {
	await stack.addRover("rover1");
	const page = await openPage(t, stack, { at: "#/fleet/rover1" });
	const planner = await openPlanner(page, "Search");
	await planner.getByLabel("Looks per point").waitFor();
	assert.equal(await planner.getByLabel(/height/i).count(), 0);
});

test("a job that a plugin started says so", async (t) => {
	const { token } = await installPlugin(t, stack, { id: "survey", name: "Survey" });
	await stack.api("POST", "/drones/quad1/job", { plugin: "survey" }, token);
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	await page.getByText("Survey started automatically").waitFor();
	await page.getByText("The Survey plugin has control").waitFor();
});

test("a refusal names a field by its label", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad2" });
	const detail = "look_altitude must not be above altitude";
	const args = { look_altitude: { type: "number", default: 5 } };
	const refuse = (response) => response.writeHead(422).end(JSON.stringify({ detail }));
	await installPlugin(t, stack, { id: "survey", name: "Survey", args }, { "POST /jobs": refuse });
	await press(await openPlanner(page, "Survey"), "Start");
	await notice(page, "“Look altitude” must not be above altitude").first().waitFor();
});

test("reports go by the day of the start, also running ones, and over a reload", async (t) => {
	const survey = await installPlugin(t, stack, { id: "survey", name: "Survey" });
	const { id, started } = await stack.api("POST", "/drones/quad2/job", { plugin: "survey" });
	const page = await openPage(t, stack, { at: "#/reports" });
	const row = page.locator(`tr:has(a[href$="${id}"])`);
	const day = new Date(started).toLocaleDateString("sv");
	await row.waitFor();
	await page.getByLabel("Started from").fill("2999-01-01");
	await page.getByText("No job fits these filters").waitFor();
	await page.reload();
	await page.getByText("No job fits these filters").waitFor();
	await page.getByLabel("Started from").fill(day);
	await page.getByLabel("Started to").fill(day);
	await row.getByText("Running").waitFor();

	const nextSecond = new Date(Math.floor(Date.parse(started) / 1000 + 1) * 1000);
	await until("the next second", () => Date.now() > nextSecond);
	const asked = page.waitForRequest(/\/jobs\?.*started_from=.*started_to=/);
	await stack.api("DELETE", "/drones/quad2/job", { id }, survey.token);
	await asked;
	await row.getByText("Completed").waitFor();
	const lists = async (filter) => {
		const jobs = await stack.api(
			"GET",
			`/jobs?${filter}=${nextSecond.toISOString().slice(0, 19)}Z`,
		);
		return jobs.some((job) => job.id === id);
	};
	const found = await Promise.all(["started_to", "started_from", "to", "from"].map(lists));
	assert.deepEqual(found, [true, false, false, true]);
});

test("a job is exported while its plugin is down", async (t) => {
	const survey = await installPlugin(t, stack, { id: "survey", name: "Survey" });
	const { id } = await runJob(survey, "quad2");
	survey.routes[`/reports/${id}`] = (response) => response.destroy();
	const page = await openPage(t, stack, { at: `#/reports/${id}` });
	const file = JSON.parse((await saved(page, button(page, "JSON"))).text);
	assert.deepEqual([file.job.id, file.report], [id, null]);
	assert.ok(file.report_error);
	await notice(page, "Saved without the plugin's report").waitFor();
});

test("the log is searched by operator, action and text, and shows arguments", async (t) => {
	const survey = await installPlugin(t, stack, { id: "survey", name: "Survey" });
	await runJob(survey, "quad2", { reason: "mapped 100% of it" }, { strip_width_m: 12 });
	const ada = await stack.addOperator("ada");
	const ground = (reason) =>
		stack.api("PUT", "/drones/quad2/service", { in_service: !reason, reason }, ada);
	await ground("Bent arm");
	await ground();
	const page = await openPage(t, stack, { at: "#/activity" });
	const rows = rowsOf(page, "Activity");
	await rows.getByText("Strip width (m): 12").first().waitFor();
	await screenshot(page, "activity");

	await page.getByLabel("By", { exact: true }).fill("Ada");
	await untilCount(rows, 2);
	await page.getByLabel("Text").fill("bent ARM");
	await untilCount(rows, 1);
	await page.reload();
	await untilCount(rows, 1);
	await ground("cracked prop");
	await ground();
	await ground("another bent arm");
	await rows.getByText("another bent arm").first().waitFor();
	assert.equal(await rows.count(), 2);
	await ground();
	assert.equal((await saved(page, button(page, "Export CSV"))).text.trim().split("\n").length, 3);

	await button(page, "Clear filters").click();
	await page.getByLabel("Action").fill("Job end");
	await page.getByLabel("Text").fill("0% o");
	await untilCount(rows.filter({ hasText: /Job end.*mapped 100%/ }), 1);
	await untilCount(rows, 1);
});

test("a vehicle's failsafe is told in words, and by no px4", async (t) => {
	await stack.api("POST", "/drones/quad2/takeoff", { altitude: 20 });
	await stack.untilView("quad2", (view) => view.landed_state === "AIRBORNE");
	await stack.pilot("quad2", "radio off");
	const page = await openPage(t, stack, { at: "#/activity" });
	await page.getByLabel("By", { exact: true }).fill("the vehicle");
	const told = rowsOf(page, "Activity").filter({ hasText: "the pilot's radio is lost" });
	await told.first().getByRole("cell", { name: "the vehicle", exact: true }).waitFor();
	assert.doesNotMatch(await page.locator(".app").innerText(), /px4|rc.link.lost/i);
});

test("Modules keeps a stopped or hung daemon, lists plugins, and names modes", async (t) => {
	const page = await openPage(t, stack, { at: "#/modules" });
	const row = (text) => page.getByRole("row").filter({ hasText: text });
	await row(/^SPIRAL on quad1Alive/).waitFor();
	await row(/^PatrolAlive/).waitFor();
	await row(/^InspectNot started/).waitFor();
	stack.signal("quad2", "SIGSTOP");
	stack.signal("patrol", "SIGSTOP");
	await Promise.all([stack.stop("spiral"), stack.stop("search")]);
	await row(/^SPIRAL on quad1Stopped/).waitFor();
	await row(/^link\.quad2Not answering/).waitFor();
	await row(/^PatrolNot answering/).waitFor();
	await row(/^SearchNot answering/).waitFor();
	await screenshot(page, "modules-down");

	stack.signal("quad2", "SIGCONT");
	stack.signal("patrol", "SIGCONT");
	await stack.spawn("spiral", "muster-spiral", ["--vehicle", "quad1"]);
	for (const name of ["SPIRAL on quad1", "link.quad2", "Patrol"]) {
		await row(`${name}Alive`).waitFor();
		assert.equal(await row(name).count(), 1);
	}
});
