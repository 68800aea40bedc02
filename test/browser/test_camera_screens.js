import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { notice, openPlanner, press, screenOf, typePlaces, unfold } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack({ plugins: ["inspect", "search", "follow", "dispatch"] });
await stack.api("POST", "/plugins/dispatch/api/dispatch/mode", { mode: "manual" });

const person = "person:47.00045,8";
const cameras = ["inspect", "search", "follow"].flatMap((job) => ["--simulate", `${job}1`]);
await stack.spawn("camerad", "camerad", [...cameras, "--sim-target", person]);

/** Each job has an aircraft of its own, with a full battery and the person 50 m to its north. */
async function openFor(t, name) {
	const drone = `${name.toLowerCase()}1`;
	await stack.addAircraft(drone);
	const page = await openPage(t, stack, { at: `#/fleet/${drone}` });
	t.after(() => Promise.all([drone, `${drone}.sim`].map((label) => stack.stop(label))));
	const runningArgs = async () =>
		(await until("the job", () => stack.api("GET", `/drones/${drone}/job`))).args;
	return { page, screen: await openPlanner(page, name), runningArgs };
}

async function stopAndOpenReport(page, name) {
	await button(page, "Stop and return").click();
	await page.getByRole("link", { name: `${name} report Stopped` }).click();
	await page.getByRole("heading", { name: `${name} on` }).waitFor();
}

test("inspect circles a place that is picked, and shows its photos", async (t) => {
	const { page, screen, runningArgs } = await openFor(t, "Inspect");
	await press(screen, "Pick on the map");
	await typePlaces(page, "50, 0");
	await screen.getByLabel("Height (m)").fill("20");
	await screen.getByLabel("Minutes").fill("10");
	await unfold(screen, "More settings");
	await screen.getByLabel("Photo every (s)").fill("3");
	await screenshot(page, "inspect-planner", ".panel .tabs");
	await press(screen, "Start inspection");
	const { north, east, altitude, photo_every } = await runningArgs();
	assert.deepEqual([north, east, altitude, photo_every], [50, 0, 20, 3]);
	await screen.getByAltText("Photo").first().waitFor();
	await screenshot(page, "inspect-live", ".panel .tabs");
	await stopAndOpenReport(page, "Inspect");
	await screenOf(page).getByAltText("Photo 1", { exact: true }).waitFor();
	await screenshot(page, "inspect-report");
});

test("search lists what it finds, and a find is dispatched and followed with consent", async (t) => {
	const { page, screen, runningArgs } = await openFor(t, "Search");
	await press(screen, "Add points");
	await typePlaces(page, "20, 0", "20, 40");
	await screen.getByLabel("Travel height (m)").fill("35");
	await unfold(screen, "More settings");
	await screen.getByLabel("Each look (s)").fill("30");
	await screenshot(page, "search-planner", ".panel .tabs");
	await press(screen, "Start search");
	assert.deepEqual((await runningArgs()).points, [
		[20, 0],
		[20, 40],
	]);
	await press(screen, "Dispatch to Person 1");
	await button(page.getByRole("dialog"), "Send").click();
	await notice(page, "is raised").waitFor();
	const [{ location }] = await stack.api("GET", "/plugins/dispatch/api/incidents/active");
	assert.ok(Math.abs(location.lat - 47.00045) < 0.0001, `${location.lat}`);
	await screenshot(page, "search-live", ".panel .tabs");
	const { id } = await stack.api("GET", "/drones/search1/job");
	await press(screen, "Follow Person 1");
	await button(page.getByRole("dialog"), "Send").click();
	const { args } = await until("the follow", async () => {
		const { search1: job } = await stack.api("GET", "/jobs/active");
		return job?.plugin === "follow" && job.text && job;
	});
	assert.ok(Math.hypot(args.north - 50, args.east) < 10 && args.label === "person");
	await page.locator(".map").getByText("Last seen").waitFor();
	await page.goto(`${stack.url}/#/reports/${id}`);
	await page.getByText("Handed over to Follow").first().waitFor();
	await page.locator(".map").getByText("Person 1").waitFor();
	await screenshot(page, "search-report");
});

test("follow goes to where the person is said to be, and marks them", async (t) => {
	const { page, screen } = await openFor(t, "Follow");
	await press(screen, "Pick on the map");
	await typePlaces(page, "50, 0");
	await screen.getByText("50 m north").waitFor();
	await screenshot(page, "follow-planner", ".panel .tabs");
	await press(screen, "Start following");
	await page.locator(".map").getByText("Last seen").waitFor();
	await screenshot(page, "follow-live", ".panel .tabs");
	await stopAndOpenReport(page, "Follow");
	await screenOf(page).getByText("Times lost").waitFor();
	await screenshot(page, "follow-report", "iframe.screen:not([hidden])");
});

test("dispatch raises an incident, sends the vehicle and resolves it", async (t) => {
	const { page, screen, runningArgs } = await openFor(t, "Dispatch");
	await press(screen, "Pick on the map");
	await typePlaces(page, "-30, 20");
	await screen.getByLabel("What has happened").fill("<b>gate</b> open");
	await press(screen, "Raise it");
	const incident = screen.getByRole("listitem").filter({ hasText: "<b>gate</b> open" });
	await incident.waitFor();
	await screen.getByLabel("Stay there (s)").fill("300");
	await screenshot(page, "dispatch-planner", ".panel .tabs");
	await press(incident, "Send dispatch1");
	const { incident_id } = await runningArgs();
	await button(screen, "Resolved: come home").waitFor();
	await screenshot(page, "dispatch-live", ".panel .tabs");

	// One that was cancelled is not offered as resolved while its vehicle comes home.
	const path = `/plugins/dispatch/api/incidents/${incident_id}`;
	const json = { ...(await stack.api("GET", path)), status: "cancelled" };
	await page.route(`**${path}`, (route) => route.fulfill({ json }));
	await screen.getByText("Cancelled", { exact: true }).waitFor();
	assert.equal(await button(screen, "Resolved: come home").count(), 0);
	await page.unrouteAll();

	await press(screen, "Resolved: come home");
	await until("its end", async () => (await stack.api("GET", path)).status === "resolved");
	await page.getByRole("link", { name: "Dispatch report" }).click();
	await page.getByRole("heading", { name: "Dispatch on" }).waitFor();
	await screenshot(page, "dispatch-report");
});
