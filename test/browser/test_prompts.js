/** No question, prompt or view stands between an operator and Hold, and none outlives it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dock, LAPTOP, openPage, PHONE, startStack } from "./support/browser.js";
import { installPlugin, moduleWith, screenOf, unfold } from "./support/screens.js";
import { until } from "./support/stack.js";

const PHONE_ON_ITS_SIDE = { width: 740, height: 340 };
const NARROW_PHONE = { width: 320, height: 568 };

const stack = await startStack({ plugins: ["patrol", "dispatch", "inspect", "search", "follow"] });
await stack.addAircraft("quad1", { pilot: "lines" });
await stack.addAircraft("quad2", {
	pilot: "lines",
	home: "47.001,8,450",
	simulator: ["--uid", "2"],
});
await Promise.all([stack.addRover("rover1"), stack.addMavlinkVehicle("ardu1", "copter")]);
await stack.spawn("camerad", "camerad", ["--simulate", "quad1"]);
const search = await stack.api("POST", "/drones/quad1/job", {
	plugin: "search",
	args: { points: [[20, 0]] },
});
await stack.api("DELETE", "/drones/quad1/job", {});
await stack.addOperator("crew");
await stack.api("POST", "/drones/quad2/control", {}, await stack.addOperator("other"));
await stack.api("POST", "/plugins/dispatch/api/dispatch/mode", { mode: "manual" });
await stack.api("POST", "/plugins/dispatch/api/incidents", { lat: 47.0005, lon: 8, type: "fire" });
const points = [{ lat: 47.0005, lon: 8 }];
await stack.api("PUT", "/plugins/patrol/routes/gate", { points });
await stack.api("PUT", "/plugins/patrol/drafts/quad1", { points });
await stack.api("PUT", "/plugins/patrol/schedules/night", {
	drone: "quad1",
	every_minutes: 600,
	args: { saved: "gate" },
});
await stack.api("PUT", "/geofence", {
	inclusion: [
		[46.995, 7.995],
		[46.995, 8.005],
		[47.005, 8.005],
		[47.005, 7.995],
	],
});

const ASKER = moduleWith(`h("button", {
	onClick: () => command(ctx.drone, "takeoff").catch(() => {}) }, "Ask")`);

const FIND = { n: 1, label: "person", score: 0.9, lat: 47.0005, lon: 8, north: 55, east: 0 };

/** Three states that only a flight or a swap of aircraft would bring about. */
const AMENDED = {
	"**/plugins/search/reports/*": (report) => ({ ...report, found: [FIND] }),
	"**/drones/quad2/link": (link) => ({ ...link, state: "refused", reason: "another aircraft" }),
	"**/incidents/active": ([fire]) => [
		fire,
		{ ...fire, id: "flood", type: "flood", status: "on_scene", assigned_to: "quad2" },
	],
};

async function amendAnswers(page) {
	for (const [url, amend] of Object.entries(AMENDED))
		await page.route(url, async (route) => {
			const path = route.request().url().split("/api/v1")[1];
			await route.fulfill({ json: amend(await stack.api("GET", path)) });
		});
}

const dialog = (page) => page.getByRole("dialog");
const prompt = (page) => page.locator(".map-prompt[data-asking=true]");
const menu = (page) => page.locator(".menu[data-open=true]");
const click = (name) => (page) => button(page, name).click();
const inScreen = (name) => (page) =>
	screenOf(page).getByRole("button", { name, disabled: false }).first().press("Enter");
const inRow = (row, name) => (page) => button(page.getByRole("row", { name: row }), name).click();

/** The steps that open a plugin's planner, whichever was open before. */
const planner = (name) => async (page) => {
	await button(page, "All jobs").or(button(page, name)).waitFor();
	if (await button(page, "All jobs").count()) await button(page, "All jobs").click();
	await button(page, name).click();
};

/** Where each is, what it shows, and the steps that open it. */
const PROMPTS = {
	Kill: ["fleet/quad1", dialog, (page) => button(dock(page), "Kill").click()],
	"Return all": ["activity", dialog, click("Return all")],
	"Take off": ["fleet/quad1/manual", dialog, click("Take off")],
	"Go to": ["fleet/rover1/manual", prompt, click("Go to")],
	"Go to, typed": ["fleet/rover1/manual", prompt, click("Go to"), click("Type coordinates")],
	Orbit: ["fleet/rover1/manual", prompt, click("Orbit")],
	Arm: ["fleet/ardu1/manual", dialog, click("Arm")],
	Disarm: ["fleet/ardu1/manual", dialog, click("Disarm")],
	"Take over": ["fleet/quad2", dialog, click("Take over")],
	"Accept another aircraft": ["fleet/quad2/link", dialog, click("Accept another aircraft")],
	"Release the link": ["fleet/quad1/link", dialog, click("Release the link")],
	"Remove the fence": ["fleet/quad1/fence", dialog, click("Remove fence")],
	"a route's points": ["fleet/quad1", prompt, planner("Patrol"), inScreen("Add points")],
	"replacing a route": [
		"fleet/quad1",
		dialog,
		(page) => unfold(screenOf(page), "Saved routes"),
		(page) => screenOf(page).getByLabel("Keep this route as").fill("gate"),
		inScreen("Replace"),
	],
	"a job's place": ["fleet/quad1", prompt, planner("Inspect"), inScreen("Pick on the map")],
	"a screen's command": ["fleet/quad1", dialog, planner("Asker"), inScreen("Ask")],
	"dispatching to a find": [`reports/${search.id}`, dialog, inScreen("Dispatch to Person 1")],
	"following a find": [`reports/${search.id}`, dialog, inScreen("Follow Person 1")],
	"an incident's place": ["work/dispatch/incidents", prompt, inScreen("Pick on the map")],
	"cancelling an incident": ["work/dispatch/incidents", dialog, inScreen("Cancel Fire")],
	"resolving an incident": ["work/dispatch/incidents", dialog, inScreen("Resolve Flood")],
	"automatic dispatch": [
		"work/dispatch/incidents",
		dialog,
		(page) => screenOf(page).getByRole("checkbox").press("Space"),
	],
	"deleting a schedule": ["work/patrol/schedules", dialog, inScreen("Delete night")],
	"deleting a route": ["work/patrol/saved-routes", dialog, inScreen("Delete gate")],
	"a new token": ["operators", dialog, inRow(/crew/, "New token")],
	"removing an operator": ["operators", dialog, inRow(/crew/, "Remove")],
	"another role": [
		"operators",
		dialog,
		(page) => page.getByLabel("Role of crew").selectOption("admin"),
		click("Change role"),
	],
	"removing a plugin": ["plugins", dialog, inRow(/Asker/, "Remove")],
	"a plugin's new token": [
		"plugins",
		dialog,
		(page) => page.getByLabel("Manifest").fill('{"id": "asker"}'),
		(page) => page.getByLabel("Replace its token").check(),
		click("Install"),
	],
};

const visit = (page, path) =>
	page.evaluate((to) => Object.assign(location, { hash: to }).hash, `#/${path}`);

/** Fails if any of the six is off the screen or under something. Runs in the page. */
function coveredButtons() {
	const buttons = [...document.querySelectorAll(".dock .safety, .fleet-commands button")];
	const isFree = (each) => {
		const { left, right, top, bottom } = each.getBoundingClientRect();
		const corners = [
			[left + 5, top + 5],
			[right - 5, bottom - 5],
		];
		return corners.every(([x, y]) => each.contains(document.elementFromPoint(x, y)));
	};
	return buttons.length === 6
		? buttons.filter((each) => !isFree(each)).map((each) => each.textContent)
		: ["some are missing"];
}

/** One press of the mouse or a finger where the button is, without Playwright's waits and retries. */
async function holdWorks(page, what) {
	assert.deepEqual(await page.evaluate(coveredButtons), [], what);
	const { x, y, width, height } = await button(dock(page), "Hold").boundingBox();
	const at = [x + width / 2, y + height / 2];
	const [reply] = await Promise.all([
		page.waitForResponse((each) => each.url().endsWith("/hold")),
		page.hasTouch ? page.touchscreen.tap(...at) : page.mouse.click(...at),
	]);
	assert.equal(reply.status(), 200, what);
}

/** Until the page has heard of the last hold, that would still end the next prompt. */
async function hearsAll(page) {
	const [{ seq }] = await stack.api("GET", "/log?limit=1");
	await until("the event", () =>
		page.evaluate((last) => sessionStorage["muster.seq"] >= last, seq),
	);
}

async function openEverything(t, viewport) {
	await installPlugin(t, stack, { id: "asker", name: "Asker" }, ASKER);
	const page = await openPage(t, stack, { viewport });
	page.hasTouch = viewport === PHONE;
	await amendAnswers(page);
	const writes = [];
	page.on("request", (request) => request.method() !== "GET" && writes.push(request.url()));
	for (const [what, [path, shown, ...steps]] of Object.entries(PROMPTS)) {
		await visit(page, path);
		for (const step of steps) await step(page);
		await shown(page).waitFor();
		await holdWorks(page, what);
		await shown(page).waitFor({ state: "detached" });
		await hearsAll(page);
	}
	await page.unrouteAll({ behavior: "wait" });
	assert.deepEqual(
		writes.filter((url) => !url.endsWith("/hold")),
		[],
	);

	// The views and their tabs are found on the page, so that a new one is not missed.
	const seen = new Set();
	const paths = [
		"fleet/quad1/job",
		"fleet/rover1/job",
		"work/dispatch/incidents",
		"work/patrol/schedules",
	];
	for (const path of paths) {
		await visit(page, path);
		await page.locator(`.tabs a[aria-current][href="#/${path}"]`).waitFor({ state: "attached" });
		await holdWorks(page, path);
		seen.add(path);
		const links = await page
			.locator(".tabs a")
			.evaluateAll((all) => all.map((a) => a.hash.slice(2)));
		paths.push(...links.filter((link) => !paths.includes(link)));
	}
	for (const path of ["reports", "fleet/quad1/mission", "fleet/rover1/packets", "work/jobs"])
		assert.ok(seen.has(path), path);
	return page;
}

test("Hold works with one press and ends each prompt, on a laptop", (t) =>
	openEverything(t, LAPTOP));

test("Hold works with one press and ends each prompt, on a phone", async (t) => {
	const page = await openEverything(t, PHONE);
	await button(page, "Hold all").click();
	for (const viewport of [PHONE, NARROW_PHONE, PHONE_ON_ITS_SIDE]) {
		await page.setViewportSize(viewport);
		for (const [name, shown] of [
			["Menu", menu],
			["Return all", dialog],
		]) {
			await button(page, name).click();
			await shown(page).waitFor();
			await holdWorks(page, `${name} at ${viewport.width} px`);
			await shown(page).waitFor({ state: "detached" });
		}
	}
});
