import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { button, dock, openPage, screenshot, startStack } from "./support/browser.js";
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
await Promise.all([
	stack.addAircraft("quad1", { timeScale: 8 }),
	stack.addAircraft("quad2", { home: "47,8.001,450", simulator: ["--uid", "2"] }),
]);

const patrol = (method, path, body) => stack.api(method, `/plugins/patrol${path}`, body);
const drawingOf = async (drone) => (await patrol("GET", `/drafts/${drone}`)).fixed ?? [];
const untilDrawn = (drone, count) =>
	until(`${count} points`, async () => (await drawingOf(drone)).length === count);
const latitudes = (points) => points.map(({ lat }) => lat);
const GATE = [
	{ lat: 47.0001, lon: 8, altitude: 15 },
	{ lat: 47.0002, lon: 8.0003, altitude: 25 },
];

test("a route is drawn on the ground with its heights, flown, and replayed", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	const planner = await openPlanner(page, "Patrol");
	await planner.getByText("Add a point first.").waitFor();
	assert.ok(await button(planner, "Start patrol").isDisabled());

	await press(planner, "Add points");
	await typePlaces(page, "40, 0", "40, 45");
	await page.locator(".map-surface").click({ position: { x: 120, y: 620 } });
	await planner.getByText("3 points").waitFor();
	await press(planner, "Undo");
	await page.getByText("Click to add point 3").waitFor();
	await typePlaces(page, "5, 50");
	await press(planner, "Done");
	await planner.getByLabel("Height (m)").fill("20");
	await unfold(planner, "wait at each point");
	await planner.getByLabel("Height at point 3").fill("12");
	await until("its height", async () => (await drawingOf("quad1"))[2]?.altitude === 12);
	await page.getByTitle("Point 3").press("ArrowUp");
	const points = await until("the moved point", async () => {
		const drawn = await drawingOf("quad1");
		return Math.round((drawn[2].lat - 47) * 111_320) === 6 && drawn;
	});
	assert.deepEqual(
		points.map(({ altitude }) => altitude),
		[undefined, undefined, 12],
	);

	await planner.getByLabel("Heights are").selectOption("sea");
	await until("heights above sea", async () => (await drawingOf("quad1"))[2].altitude === 462);
	await screenshot(page, "patrol-planner", ".panel .tabs");
	await press(planner, "Start patrol");
	const job = await until("the job's end", async () => (await stack.api("GET", "/jobs"))[0]);
	const route = points.map((point, at) => ({ ...point, altitude: [470, 470, 462][at] }));
	assert.deepEqual([job.result, job.args.points, job.args.datum], ["completed", route, "sea"]);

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
	assert.deepEqual([whole.job.id, whole.report.args.points], [job.id, route]);
});

test("a drawing is its vehicle's alone, and outlasts slow saves and Use", async (t) => {
	await patrol("PUT", "/drafts/quad1", { points: [] });
	await patrol("PUT", "/routes/gate", { points: GATE });
	// With no origin among different homes, it is relative, as those of 0.2.0 are.
	await patrol("PUT", "/routes/yard", { points: [[10, 0]] });
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	const saves = new EventEmitter();
	const released = once(saves, "release");
	await page.route("**/drafts/quad1", async (route) => {
		if (route.request().method() === "PUT") await released;
		await route.continue();
	});
	const planner = await openPlanner(page, "Patrol");
	await press(planner, "Add points");
	await typePlaces(page, "10, 0", "20, 0", "30, 0", "40, 0");
	await page.locator(".vehicle", { hasText: "quad2" }).click();
	await page.getByRole("heading", { name: "quad2" }).waitFor();
	saves.emit("release");
	await untilDrawn("quad1", 4);

	await openPlanner(page, "Patrol");
	await unfold(planner, "Saved routes (2)");
	const rows = planner.getByRole("listitem");
	await rows.filter({ hasText: /^gate 2 points · 15 to 25 m above home/ }).waitFor();
	await rows.filter({ hasText: /^yard Relative to home/ }).waitFor();
	await press(planner, "Use yard");
	await untilDrawn("quad2", 1);
	assert.equal((await drawingOf("quad2"))[0].lon.toFixed(5), "8.00100");
	await press(planner, "Use gate");
	await untilDrawn("quad2", 2);
	assert.deepEqual(await drawingOf("quad2"), GATE);
	await press(planner, "Undo");
	await untilDrawn("quad2", 1);
	assert.equal((await patrol("GET", "/routes/yard")).relative, true);

	await planner.getByLabel("Keep this route as").fill("gate");
	await press(planner, "Replace");
	await button(page.getByRole("dialog"), "Cancel").click();
	await planner.getByLabel("Keep this route as").fill("post");
	await press(planner, "Save");
	await notice(page, "save post").waitFor();
	const { gate, post } = await patrol("GET", "/routes");
	assert.deepEqual([gate.fixed, post.fixed], [GATE, await drawingOf("quad2")]);

	// One point is a patrol.
	await unfold(planner, "More settings");
	await planner.getByLabel("Wait at each (s)").fill("300");
	await press(planner, "Start patrol");
	await planner.getByText("Points reached").waitFor();
	await page.locator(".pin.point").waitFor();
	await screenshot(page, "patrol-live", ".panel .tabs");
	await page.getByRole("button", { name: /^(End job|Stop and return)$/ }).click();
	await page.getByRole("link", { name: "Patrol report Stopped" }).waitFor();
});

test("a schedule follows its saved route, and keeps it when its time is changed", async (t) => {
	await patrol("PUT", "/routes/gate", { points: GATE.map(({ lat, lon }) => ({ lat, lon })) });
	await patrol("PUT", "/drafts/quad1", { points: [{ lat: 47.0009, lon: 8 }] });
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	const screen = await openPlanner(page, "Patrol");
	await screen.getByLabel("Height (m)").fill("22");
	await unfold(screen, "Schedules");
	const add = async (name, route) => {
		await screen.getByLabel("Name", { exact: true }).fill(name);
		await screen.getByRole("combobox", { name: "Route" }).selectOption(route);
		await screen.getByLabel("Minutes").fill("600");
		await press(screen, "Add schedule");
		await button(screen, `Change ${name}`).waitFor();
	};
	await add("night", "gate");
	await add("own", "A copy of the drawing");
	await screen.getByLabel("Name", { exact: true }).fill("night");
	await screen.getByText("A schedule has that name already.").waitFor();
	await press(screen, "Clear");

	const before = await patrol("GET", "/schedules");
	assert.deepEqual(latitudes(before[1].args.points), [47.0009]);
	const rowOf = (name) => screen.getByRole("listitem").filter({ hasText: `${name} · quad1` });
	for (const name of ["night", "own"]) {
		await press(screen, `Change ${name}`);
		await rowOf(name).getByLabel("Repeat").selectOption("at");
		await rowOf(name).getByLabel("Station's time").fill("2:30, 23:00");
		await press(screen, "Save changes");
		await rowOf(name).getByText(`At 02:30, 23:00 (${before[0].time_zone})`).waitFor();
		await button(screen, `Change ${name}`).waitFor();
	}
	const argsOf = (schedules) => schedules.map(({ args }) => args);
	assert.deepEqual(argsOf(await patrol("GET", "/schedules")), argsOf(before));
	await rowOf("night").getByText("Route gate · 2 points · 22 m above home").waitFor();

	await patrol("PUT", "/routes/gate", { points: [...GATE, { ...GATE[0], altitude: 40 }] });
	await page.goto(`${stack.url}/#/work/patrol/schedules`);
	await rowOf("night").getByText("Route gate · 3 points · 15 to 40 m above home").waitFor();
	await page.getByRole("link", { name: "Saved routes" }).click();
	await press(screen, "Show gate");
	await page.getByTitle("Point 3").waitFor();
	await press(screen, "Delete gate");
	await button(page.getByRole("dialog"), "Delete").click();
	await notice(page, "delete gate").filter({ hasText: "night" }).waitFor();
	await page.getByRole("link", { name: "Schedules" }).click();
	await press(screen, "Turn off own");
	await rowOf("own").getByText("Off", { exact: true }).waitFor();
	await press(screen, "Delete night");
	await button(page.getByRole("dialog"), "Delete").click();
	await rowOf("night").waitFor({ state: "detached" });
});

test("schedules that cannot be read are not shown as none, nor replaced unseen", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	await page.route("**/plugins/patrol/schedules", (route) =>
		route.fulfill({ status: 503, json: { detail: "the database is away" } }),
	);
	const planner = await openPlanner(page, "Patrol");
	await unfold(planner, "Schedules");
	await planner.getByText("the database is away").waitFor();
	await planner.getByRole("combobox", { name: "Route" }).selectOption("gate");
	assert.ok(await planner.getByRole("button", { name: "Add schedule" }).isDisabled());
});

test("a patrol of 10,000 points starts from the page", async (t) => {
	await stack.addRover("rover1");
	const { home } = await stack.api("GET", "/drones/rover1");
	const points = Array.from({ length: 10_000 }, (_, at) => ({
		lat: home.lat + (10 + at) / 300_000,
		lon: home.lon,
	}));
	await patrol("PUT", "/drafts/rover1", { points });
	const page = await openPage(t, stack, { at: "#/fleet/rover1" });
	const planner = await openPlanner(page, "Patrol");
	await press(planner, "Start patrol");
	// A long report is saved only every 30 s, but must list its points from the start.
	await planner.getByText(/^\d+ of 10000$/).waitFor({ timeout: 25_000 });
	const { id } = await stack.api("GET", "/drones/rover1/job");
	assert.equal((await stack.api("GET", `/jobs/${id}`)).args.points.length, points.length);
	await button(dock(page), "Hold").click();
	await stack.untilView("rover1", (view) => view.task.phase === "paused");
});
