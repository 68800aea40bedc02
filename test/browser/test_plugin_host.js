import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import {
	installPlugin,
	moduleWith,
	notice,
	openPlanner,
	press,
	screenOf,
	typePlaces,
} from "./support/screens.js";

import { until } from "./support/stack.js";

const stack = await startStack();
await stack.addAircraft("quad1");
await stack.addAircraft("wing1", { airframe: "plane", authority: "observe" });

const SURVEY = { id: "survey", name: "Survey", version: "1" };

test("a plugin appears, updates and goes without a reload", async (t) => {
	const page = await openPage(t, stack);
	const loadedAt = await page.evaluate(() => performance.timeOrigin);
	const markup = '<img src="x"> Maps a field';
	const plugin = await installPlugin(
		t,
		stack,
		{ ...SURVEY, description: markup },
		moduleWith('"first"'),
	);
	await page.getByText(markup).waitFor();
	const screen = await openPlanner(page, "Survey");
	await screen.getByText("first").waitFor();

	Object.assign(plugin.routes, moduleWith('"second"'));
	await plugin.install({ version: "2" });
	await screen.getByText("second").waitFor();
	Object.assign(plugin.routes, moduleWith('"same version"'));
	await plugin.install({ version: "2" });
	await screen.getByText("same version").waitFor();

	await plugin.remove();
	await page.locator("iframe").waitFor({ state: "detached" });
	assert.equal(await button(page, "Survey").count(), 0);
	assert.equal(await page.evaluate(() => performance.timeOrigin), loadedAt);
});

test("a job that the vehicle cannot do is not offered, for the server's own reason", async (t) => {
	await installPlugin(t, stack, { ...SURVEY, needs: ["takeoff", "goto"] });
	const page = await openPage(t, stack, { at: "#/fleet/wing1" });
	const reason = page.getByRole("listitem").filter({ hasText: "Survey" });
	const { commands } = await stack.api("GET", "/drones/wing1");
	await reason.getByText(commands.takeoff).waitFor();
	assert.equal(await button(page, "Survey").count(), 0);
	await assert.rejects(stack.api("POST", "/drones/wing1/job", { plugin: "survey" }), / 422 /);
	await screenshot(page, "job-unfit", ".panel .tabs");

	await page.evaluate(() => location.assign("#/fleet/quad1"));
	await button(page, "Survey").waitFor();
});

test("a plugin with no screen gets a form, which outlives a refusal and another tab", async (t) => {
	const plugin = await installPlugin(t, stack, SURVEY, {
		"/args": {
			north: { type: "number", required: true },
			east: { type: "number", required: true },
			passes: { type: "integer", default: 2, min: 1, max: 9, help: "how often to cross" },
			note: { type: "text" },
			thermal: { type: "boolean", default: false },
		},
		"POST /jobs": (response) => response.writeHead(422).end('{"detail": "too windy"}'),
	});
	const page = await openPage(t, stack);
	const form = await openPlanner(page, "Survey");
	await press(form, "Pick on the map");
	await typePlaces(page, "30, -10");
	await form.getByText("30 m north, 10 m west").waitFor();
	await form.getByLabel("Thermal").press("Space");
	await form.getByLabel("Passes").fill("12");
	await press(form, "Start");
	await form.getByLabel("Passes").fill("4");
	await screenshot(page, "plain-form", ".panel .tabs");
	await press(form, "Start");
	await notice(page, /start on quad1.*too windy/i).waitFor();

	await page.getByRole("link", { name: "Manual" }).click();
	await page.getByRole("link", { name: "Job", exact: true }).click();
	delete plugin.routes["POST /jobs"];
	await press(form, "Start");
	await notice(page, "at work").waitFor();
	const starts = plugin.calls.filter(({ call }) => call === "POST /jobs");
	const args = { north: 30, east: -10, passes: 4, thermal: true };
	assert.deepEqual(
		starts.map(({ body }) => JSON.parse(body).args),
		[args, args],
	);

	await page.getByRole("button", { name: /^(End job|Stop and return)$/ }).click();
	await page.getByRole("link", { name: "Survey report Stopped" }).waitFor();
});

test("a running job shows its live view, and keeps its shapes in every tab", async (t) => {
	await installPlugin(t, stack, SURVEY, {
		"/ui/job.js": `export default {
			Live: ({ ctx }) => "live for " + ctx.drone + ": " + ctx.job.args.field,
			overlay: (ctx) => [{ type: "marker", north: 5, east: 5, label: "<b>" + ctx.job.args.field }],
			status: () => "row 3",
		};`,
	});
	const page = await openPage(t, stack);
	await stack.api("POST", "/drones/quad1/job", { plugin: "survey", args: { field: "barley" } });
	await screenOf(page).getByText("live for quad1: barley").waitFor();
	await page.getByText("Row 3").waitFor();
	await page.getByRole("link", { name: "Manual" }).click();
	await page.locator("iframe:not([hidden])").waitFor({ state: "detached" });
	const label = page.locator(".map").getByText("<b>barley");
	await label.waitFor();
	await stack.api("DELETE", "/drones/quad1/job", {});
	await label.waitFor({ state: "detached" });
});

test("a viewer sees a planner but cannot start it", async (t) => {
	await installPlugin(t, stack, SURVEY, { "/args": {} });
	const page = await openPage(t, stack, { token: await stack.addOperator("guest", "viewer") });
	const form = await openPlanner(page, "Survey");
	await form.getByText("Viewers cannot start a job").waitFor();
	assert.ok(await button(form, "Start").isDisabled());
});

test("an onboard mode that declares no arguments is started with typed ones", async (t) => {
	await stack.spawn("spiral", "muster-spiral", ["--vehicle", "quad1"]);
	t.after(() => stack.stop("spiral"));
	await stack.api("POST", "/plugins", { id: "bare", name: "Bare", onboard_mode: "SPIRAL" });
	const page = await openPage(t, stack);
	const form = await openPlanner(page, "Bare");
	await form.getByLabel("Arguments, as JSON").fill("[20]");
	await form.getByText("That is not a JSON object.").waitFor();
	await form.getByLabel("Arguments, as JSON").fill('{"altitude": 20}');
	await press(form, "Start");
	await notice(page, "Bare: start on quad1").waitFor();
	const job = await until("the job", () => stack.api("GET", "/drones/quad1/job"));
	assert.deepEqual([job.plugin, job.args], ["bare", { altitude: 20 }]);
	await stack.api("DELETE", "/drones/quad1/job", {});
});
