import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import {
	notice,
	openPlanner,
	press,
	saved,
	screenOf,
	typePlaces,
	unfold,
} from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack({ plugins: ["patrol"] });
await stack.addAircraft("quad1", { timeScale: 8 });

const storedRoute = async () =>
	(await stack.api("GET", "/plugins/patrol/drones/quad1/route")).points;

test("a route is drawn, flown, and replayed in its report", async (t) => {
	const page = await openPage(t, stack);
	await button(page, "Patrol").waitFor();
	await screenshot(page, "job-choices", ".panel .tabs");
	const planner = await openPlanner(page, "Patrol");
	await planner.getByText("Add two points or more first.").waitFor();
	assert.ok(await button(planner, "Start patrol").isDisabled());

	await press(planner, "Add points");
	await typePlaces(page, "40, 0", "40, 45");
	await page.locator(".map-surface").click({ position: { x: 420, y: 420 } });
	await planner.getByText("3 points").waitFor();
	await press(planner, "Undo");
	await page.getByText("Click to add point 3").waitFor();
	await typePlaces(page, "5, 50");
	await press(planner, "Done");
	await page.getByTitle("Point 3").press("ArrowUp");
	const route = [
		[40, 0],
		[40, 45],
		[6, 50],
	];
	await until("the saved route", async () => `${await storedRoute()}` === `${route}`);
	await planner.getByLabel("Height (m)").fill("20");
	await screenshot(page, "patrol-planner", ".panel .tabs");

	await press(planner, "Start patrol");
	const job = await until("the job's end", async () => (await stack.api("GET", "/jobs"))[0]);
	assert.deepEqual([job.result, job.args.route, job.args.altitude], ["completed", route, 20]);

	await page.getByRole("link", { name: "Reports" }).click();
	await page.getByRole("link", { name: "Patrol", exact: true }).click();
	await page.getByRole("heading", { name: "Patrol on quad1" }).waitFor();
	await screenOf(page).getByText("3 of 3", { exact: true }).waitFor();
	const height = page.getByRole("figure", { name: "Height" }).locator("strong");
	const slider = page.getByRole("slider", { name: "Replay" });
	assert.ok(Number.parseFloat(await height.textContent()) < 10);
	await until("a moment at the patrol's height", async () => {
		await slider.press("ArrowRight");
		return Math.round(Number.parseFloat(await height.textContent())) === 20;
	});
	for (const name of ["Speed", "Battery"]) await page.getByRole("figure", { name }).waitFor();
	await screenshot(page, "patrol-report");
	await screenshot(page, "patrol-report-below", ".report-columns");
	await button(page, "Play the replay").click();
	await until(
		"the replay's end",
		async () => (await slider.inputValue()) === (await slider.getAttribute("max")),
	);

	assert.match((await saved(page, button(page, "GPX"))).text, /<trkpt lat="47\./);
	const whole = JSON.parse((await saved(page, button(page, "JSON"))).text);
	assert.deepEqual([whole.job.id, whole.report.route], [job.id, route]);
});

test("schedules that cannot be read are not shown as none, nor replaced unseen", async (t) => {
	await stack.api("PUT", "/plugins/patrol/drones/quad1/route", {
		points: [
			[10, 0],
			[10, 20],
		],
	});
	const page = await openPage(t, stack);
	await page.route("**/plugins/patrol/schedules", (route) =>
		route.fulfill({ status: 503, json: { detail: "the shelf is away" } }),
	);
	const planner = await openPlanner(page, "Patrol");
	await unfold(planner, "Schedules");
	await planner.getByText("the shelf is away").waitFor();
	assert.ok(await planner.getByRole("button", { name: "Add schedule" }).isDisabled());
});

test("a route is kept under a name and scheduled, and a patrol on it is followed live", async (t) => {
	const points = [
		[10, 0],
		[10, 20],
	];
	// Before the page opens: a refused start is a job for a moment, which resets the planner.
	await stack.api("PUT", "/plugins/patrol/drones/quad1/route", { points: [] });
	await assert.rejects(
		stack.api("POST", "/drones/quad1/job", { plugin: "patrol" }),
		/none is saved/,
	);
	await stack.api("PUT", "/plugins/patrol/drones/quad1/route", { points });
	const page = await openPage(t, stack);
	const planner = await openPlanner(page, "Patrol");
	await unfold(planner, "Saved routes");
	await planner.getByLabel("Keep this route as").fill("north-gate");
	await press(planner, "Save");
	await notice(page, "save north-gate").waitFor();
	await press(planner, "Clear");
	await until("an empty route", async () => (await storedRoute()).length === 0);
	await press(planner, "Use north-gate");
	await until("the route again", async () => `${await storedRoute()}` === `${points}`);

	await unfold(planner, "Schedules");
	await planner.getByLabel("Name", { exact: true }).fill("hourly");
	await press(planner, "Add schedule");
	await planner.getByText("Every 60 min").waitFor();
	await screenshot(page, "patrol-drawers", ".panel .tabs");
	const [schedule] = await stack.api("GET", "/plugins/patrol/schedules");
	assert.deepEqual([schedule.drone, schedule.args.route], ["quad1", points]);
	await press(planner, "Delete hourly");
	await press(planner, "Delete");
	await planner.getByText("Every 60 min").waitFor({ state: "detached" });

	await unfold(planner, "More settings");
	await planner.getByLabel("Wait at each (s)").fill("300");
	await planner.getByLabel("Loops").fill("5");
	await press(planner, "Start patrol");
	await planner.getByText("Points reached").waitFor();
	await page.locator(".pin.point").nth(1).waitFor();
	await screenshot(page, "patrol-live", ".panel .tabs");
	await page.getByRole("button", { name: /^(End job|Stop and return)$/ }).click();
	await page.getByRole("link", { name: "Patrol report Stopped" }).waitFor();
});
