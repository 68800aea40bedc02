import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { notice, openPlanner, saved, screenOf, typePlaces } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack({ plugins: ["patrol"] });
await stack.addAircraft("quad1", { timeScale: 8 });

const storedRoute = async () =>
	(await stack.api("GET", "/plugins/patrol/drones/quad1/route")).points;

test("a route is drawn, flown, and replayed in its report", async (t) => {
	const page = await openPage(t, stack);
	await button(page, "Patrol").waitFor();
	await screenshot(page, "job-choices");
	const planner = await openPlanner(page, "Patrol");
	await planner.getByText("Add two points or more first.").waitFor();
	assert.ok(await button(planner, "Start patrol").isDisabled());

	await button(planner, "Add points").click();
	await typePlaces(page, "40, 0", "40, 45");
	await page.locator(".map-surface").click({ position: { x: 420, y: 420 } });
	await planner.getByText("3 points").waitFor();
	await button(planner, "Undo").click();
	await page.getByText("Click to add point 3").waitFor();
	await typePlaces(page, "5, 50");
	await button(planner, "Done").click();
	await page.getByTitle("Point 3").press("ArrowUp");
	const route = [
		[40, 0],
		[40, 45],
		[6, 50],
	];
	await until("the saved route", async () => `${await storedRoute()}` === `${route}`);
	await planner.getByLabel("Height (m)").fill("20");
	await screenshot(page, "patrol-planner");

	await button(planner, "Start patrol").click();
	await planner.getByText("Points reached").waitFor();
	const job = await stack.api("GET", "/drones/quad1/job");
	assert.deepEqual([job.args.route, job.args.altitude], [route, 20]);
	await page.locator(".pin.point").nth(2).waitFor();
	await screenshot(page, "patrol-live");

	await page.getByRole("link", { name: "Patrol report Completed" }).click();
	await page.getByRole("heading", { name: "Patrol on quad1" }).waitFor();
	await screenOf(page).getByText("3 of 3", { exact: true }).waitFor();
	const height = page.getByRole("figure", { name: "Height" }).locator("strong");
	const slider = page.getByRole("slider", { name: "Replay" });
	assert.ok(Number.parseFloat(await height.textContent()) < 10);
	await slider.fill(`${Math.round((await slider.getAttribute("max")) * 0.4)}`);
	assert.ok(Number.parseFloat(await height.textContent()) > 15);
	for (const name of ["Speed", "Battery"]) await page.getByRole("figure", { name }).waitFor();
	await screenshot(page, "patrol-report");
	await screenOf(page).getByText("What happened").scrollIntoViewIfNeeded();
	await screenshot(page, "patrol-report-below");
	await button(page, "Play the replay").click();
	await until(
		"the replay's end",
		async () => (await slider.inputValue()) === (await slider.getAttribute("max")),
	);

	assert.match((await saved(page, button(page, "GPX"))).text, /<trkpt lat="47\./);
	const whole = JSON.parse((await saved(page, button(page, "JSON"))).text);
	assert.deepEqual([whole.job.id, whole.report.route], [job.id, route]);
});

test("a route is kept under a name, and a schedule is set", async (t) => {
	const points = [
		[10, 0],
		[10, 20],
	];
	await stack.api("PUT", "/plugins/patrol/drones/quad1/route", { points });
	const page = await openPage(t, stack);
	const planner = await openPlanner(page, "Patrol");
	await planner.getByText("Saved routes").click();
	await planner.getByLabel("Keep this route as").fill("north-gate");
	await button(planner, "Save").click();
	await notice(page, "save north-gate").waitFor();
	await button(planner, "Clear").click();
	await until("an empty route", async () => (await storedRoute()).length === 0);
	await button(planner, "Use north-gate").click();
	await until("the route again", async () => `${await storedRoute()}` === `${points}`);

	await planner.getByText("Schedules").click();
	await planner.getByLabel("Name", { exact: true }).fill("hourly");
	await button(planner, "Add schedule").click();
	await planner.getByText("Every 60 min").waitFor();
	await screenshot(page, "patrol-drawers");
	const [schedule] = await stack.api("GET", "/plugins/patrol/schedules");
	assert.deepEqual([schedule.drone, schedule.args.route], ["quad1", points]);
	await button(planner, "Delete hourly").click();
	await button(planner, "Delete").click();
	await planner.getByText("Every 60 min").waitFor({ state: "detached" });
});
