/** DroneOS's contract. DRONEOS_INSPECT_SCREEN names its plugins/inspect/ui/job.js. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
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

const STOCK = process.env.DRONEOS_INSPECT_SCREEN;
const skip = !STOCK && "DRONEOS_INSPECT_SCREEN is not set";

test("a screen gets every member of the contract, and fetch and storage of its own", async (t) => {
	await installPlugin(
		t,
		stack,
		{ id: "survey", name: "Survey" },
		{ ...moduleWith('"ready"'), "/notes": "kept" },
	);
	const page = await openPage(t, stack);
	const ready = (await openPlanner(page, "Survey")).getByText("ready");
	const given = await ready.evaluate(async () => {
		localStorage.setItem("colour", "green");
		const headers = { Authorization: `Bearer ${localStorage.getItem("droneos_operator_key")}` };
		const { drone, operator, busy, job, mission } = ctx;
		return {
			host: Object.keys(DroneOS).sort(),
			ctx: [drone, ctx.d.name, Math.round(ctx.home.lat), operator, busy, job, mission],
			notes: await (await fetch("/api/v1/plugins/survey/notes", { headers })).text(),
			failure: await ctx
				.api("GET", "/plugins/survey/none")
				.catch(({ message, status }) => [message, status]),
			ran: await ctx.run("Check", () => Promise.reject(new Error("no good"))),
		};
	});
	assert.deepEqual(given, {
		host: ["React", "api", "blobUrl", "command", "h", "version"],
		ctx: ["quad1", "quad1", 47, "admin", false, null, null],
		notes: "kept",
		failure: ["no such route", 404],
		ran: false,
	});
	await notice(page, "Survey: Check").getByText("No good").waitFor();
	await button(page, "All jobs").click();
	await openPlanner(page, "Survey");
	assert.equal(await ready.evaluate(() => localStorage.getItem("colour")), "green");
	assert.equal(await page.evaluate(() => localStorage.getItem("colour")), null);
});

test("DroneOS's screen for inspect plans, follows and reports a job", { skip }, async (t) => {
	// Its paths name the bundled plugin, so it takes the place of that one's own screen.
	const source = readFileSync(STOCK, "utf8");
	const page = await openPage(t, stack);
	await stack.spawn("camerad", "camerad", ["--simulate", "quad1"]);
	await stack.spawn("inspect", "muster-inspect");
	await page.route("**/plugins/inspect/ui/job.js", (route) => route.fulfill({ body: source }));
	const screen = await openPlanner(page, "Inspect");
	await press(screen, "Pick on map");
	await typePlaces(page, "10, 30");
	await page.getByText("inspect here").waitFor();
	await screen.locator(".cc-row", { hasText: "Minutes" }).locator("input").first().fill("10");
	await screenshot(page, "stock-planner", ".panel .tabs");
	await press(screen, "Start inspection");
	await page.locator(".map").getByText("inspecting").waitFor();
	const photo = screen.locator("img.pr-thumb").first();
	await until("a photo", () => photo.evaluate((image) => image.naturalWidth > 0));
	await screenshot(page, "stock-live", ".panel .tabs");
	await button(page, "Stop and return").click();
	await page.getByRole("link", { name: "Inspect report Stopped" }).click();
	await page.getByRole("heading", { name: "Inspect on quad1" }).waitFor();
	await screenOf(page).locator("img.pr-thumb").first().waitFor();
});
