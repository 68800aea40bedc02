/** Every view fits its screen and passes axe-core. With SCREENSHOTS, each is saved to look at. */
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { button, LAPTOP, openPage, startStack } from "./support/browser.js";
import { notice, openPlanner, press, screenOf, unfold } from "./support/screens.js";
import { until } from "./support/stack.js";

const FOLDER = process.env.SCREENSHOTS;
const SMALL_PHONE = { width: 360, height: 740 };
const PATROL = "/plugins/patrol";
const ROUTE = [
	[30, 0],
	[30, 30],
];

const stack = await startStack({ plugins: ["patrol", "dispatch", "search", "inspect", "follow"] });
await Promise.all([
	stack.addAircraft("quad1", { home: "47,8,450" }),
	stack.addAircraft("quad2", { home: "47,8.0008,450", timeScale: 10, simulator: ["--uid", "2"] }),
	stack.addAircraft("wing1", {
		airframe: "plane",
		authority: "observe",
		pilot: "lines",
		home: "46.9996,8,450",
		simulator: ["--uid", "3"],
	}),
	stack.addRover("rover1"),
	stack.spawn("camerad", "camerad", ["--simulate", "quad1"]),
]);
await stack.api("POST", "/plugins/dispatch/api/dispatch/mode", { mode: "manual" });
const sighting = { lat: 47.0004, lon: 8.0002, label: "person" };
await stack.api("POST", "/plugins/dispatch/api/incidents", { sighting });
await stack.api("PUT", `${PATROL}/routes/north-gate`, { points: ROUTE, origin: "quad1" });
const schedule = { drone: "quad1", at: ["06:30"], enabled: false, args: { saved: "north-gate" } };
await stack.api("PUT", `${PATROL}/schedules/dawn`, schedule);
const job = await stack.api("POST", "/drones/quad2/job", {
	plugin: "patrol",
	args: { route: ROUTE, altitude: 10 },
});
const untilFlown = () =>
	until("a job's end", async () => (await stack.api("GET", `/jobs/${job.id}`)).ended);

/** The job waits for a pilot who never comes, and gives up after two minutes. So an old one is
 * replaced, or it could end while a slow machine is looking at it. */
async function keepAtWork() {
	const running = (await stack.api("GET", "/jobs/active")).wing1;
	if (running && Date.now() - Date.parse(running.started) < 50_000) return;
	if (running) await stack.api("DELETE", "/drones/wing1/job");
	await stack.api("POST", "/drones/wing1/job", { plugin: "patrol", args: { route: ROUTE } });
}

const visit = (page, place) => page.evaluate((hash) => location.assign(hash), `#/${place}`);
const view = (place, text) => async (page) => {
	await visit(page, place);
	await page.locator("main").getByText(text).filter({ visible: true }).first().waitFor();
};
const screen = (place, text) => async (page) => {
	await visit(page, place);
	await screenOf(page).getByText(text).first().waitFor();
};
const planner = (name, text) => async (page) => {
	await visit(page, "fleet/quad1/job");
	await button(page, "All jobs").or(button(page, name)).waitFor();
	if (await button(page, "All jobs").count()) await button(page, "All jobs").click();
	await (await openPlanner(page, name)).getByText(text).first().waitFor();
};

const VIEWS = {
	jobs: view("fleet/quad1/job", "Start a job"),
	running: (page) => keepAtWork().then(() => screen("fleet/wing1/job", "Points reached")(page)),
	manual: view("fleet/quad1/manual", "Take off"),
	camera: view("fleet/quad1/camera", "Sightings"),
	mission: view("fleet/quad2/mission", "On the vehicle"),
	link: view("fleet/quad1/link", "valid frames are arriving"),
	packets: view("fleet/rover1/packets", "Core"),
	fence: view("fleet/quad1/fence", "Ceiling"),
	inspect: planner("Inspect", "Minutes"),
	search: planner("Search", "Looks per point"),
	follow: planner("Follow", "Minutes"),
	dispatch: planner("Dispatch", "Stay there"),
	patrol: async (page) => {
		await planner("Patrol", "Loops")(page);
		await unfold(screenOf(page), "Saved routes");
		await press(screenOf(page), "Use north-gate");
		await unfold(screenOf(page), "wait at each point");
		await unfold(screenOf(page), "Schedules");
	},
	work: (page) => keepAtWork().then(() => view("work", "wing1")(page)),
	incidents: screen("work/dispatch/incidents", "person"),
	schedules: screen("work/patrol/schedules", "dawn"),
	routes: screen("work/patrol/saved-routes", "north-gate"),
	reports: (page) => untilFlown().then(() => view("reports", "Completed")(page)),
	report: screen(`reports/${job.id}`, "Points reached"),
	activity: view("activity", "Job end"),
	modules: view("modules", "link.quad1"),
	operators: view("operators", "Add operator"),
	plugins: view("plugins", "Install"),
	question: async (page) => {
		await visit(page, "fleet/quad1/manual");
		await page.getByRole("button", { name: /^Hold$|^Hold It/ }).click();
		await notice(page, "quad1").first().waitFor();
		await button(page, "Return all").click();
		await page.getByRole("dialog").waitFor();
	},
};

async function seriousIn(frame) {
	if (!(await frame.evaluate(() => "axe" in window))) await frame.evaluate(axe.source);
	const { violations } = await frame.evaluate(() =>
		window.axe.run({ iframes: false, preload: false, resultTypes: ["violations"] }),
	);
	return violations
		.filter(({ impact }) => impact === "serious" || impact === "critical")
		.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)}`);
}

/** What axe-core finds in the page and its screen, and what is wider than its room. */
async function inspect(page, name) {
	const holders = await page.locator("iframe.screen:not([hidden])").elementHandles();
	const frames = [page, ...(await Promise.all(holders.map((each) => each.contentFrame())))];
	const found = [];
	for (const frame of frames) {
		found.push(...(await seriousIn(frame)));
		const tooWide = await frame.evaluate(() =>
			[...document.querySelectorAll("html, main, .panel")]
				.filter((part) => part.scrollWidth > part.clientWidth)
				.map((part) => `${part.tagName} ${part.className} scrolls sideways`),
		);
		found.push(...tooWide);
	}
	if (FOLDER) await save(page, name);
	return found.map((fault) => `${name}: ${fault}`);
}

async function save(page, name) {
	const size = page.viewportSize();
	const hidden = await page.evaluate(() =>
		Math.max(
			0,
			...[...document.querySelectorAll("main, .panel")].map(
				(part) => part.scrollHeight - part.clientHeight,
			),
		),
	);
	mkdirSync(FOLDER, { recursive: true });
	// On a phone, the map takes a share of any added height.
	const added = size.width < LAPTOP.width ? hidden * 1.7 : hidden;
	await page.setViewportSize({ ...size, height: Math.min(Math.round(size.height + added), 2400) });
	await page.waitForTimeout(400);
	await page.screenshot({ path: join(FOLDER, `${name}.png`) });
	await page.setViewportSize(size);
}

// Contrast depends on the theme alone and layout on the width, so two rounds test all of it.
const ROUNDS = [
	["light", LAPTOP],
	["dark", SMALL_PHONE],
	...(FOLDER
		? [
				["dark", LAPTOP],
				["light", SMALL_PHONE],
			]
		: []),
];

for (const [theme, viewport] of ROUNDS)
	test(`every view is sound, ${theme} at ${viewport.width} px`, async (t) => {
		const page = await openPage(t, stack, { viewport, token: null });
		const round = `${theme}-${viewport.width}`;
		await page.evaluate((chosen) => localStorage.setItem("muster.theme", chosen), theme);
		await page.reload();
		await page.getByLabel("Token").fill(stack.adminToken);
		const found = await inspect(page, `${round}-sign-in`);
		await button(page, "Sign in").click();
		await page.locator(".app[data-server=up]").waitFor();
		for (const [name, open] of Object.entries(VIEWS)) {
			await open(page);
			found.push(...(await inspect(page, `${round}-${name}`)));
		}
		assert.deepEqual(found, []);
	});

/** The share of an element, from 0 to 1, that the window shows. */
const shareInSight = (locator) =>
	locator.evaluate(
		(element) =>
			new Promise((resolve) =>
				new IntersectionObserver(([seen]) => resolve(seen.intersectionRatio)).observe(element),
			),
	);

test("small screens keep Return all, the map and Done in sight", async (t) => {
	const viewport = { width: 320, height: 568 };
	const page = await openPage(t, stack, { viewport, at: "#/fleet/quad1" });
	assert.ok((await shareInSight(button(page, "Return all"))) > 0.99);
	const search = await openPlanner(page, "Search");
	await press(search, "Add points");
	const done = button(page.locator(".map-prompt"), "Done");
	await until("Done in sight", async () => (await shareInSight(done)) > 0.99);
	if (FOLDER) await page.screenshot({ path: join(FOLDER, "narrow.png") });
	await done.click();
	await button(search, "Add points").waitFor();

	await page.setViewportSize({ width: 740, height: 340 });
	const map = page.locator(".map");
	await until("a tall map, once the notices are dismissed", async () => {
		await button(page, "Dismiss").evaluateAll((all) => all.map((each) => each.click()));
		return (await shareInSight(map)) * (await map.boundingBox()).height > 220;
	});
	assert.ok((await shareInSight(button(page, "Edit the fence"))) > 0.99);
	const name = page.locator(".dock-vehicle strong");
	assert.ok(await name.evaluate((text) => text.scrollWidth <= text.clientWidth));
	if (FOLDER) await page.screenshot({ path: join(FOLDER, "sideways.png") });
});

test("a notice covers no part of the replay's slider", async (t) => {
	await untilFlown();
	const page = await openPage(t, stack, { at: `#/reports/${job.id}` });
	const slider = page.getByRole("slider", { name: "Replay" });
	await slider.waitFor();
	await page.evaluate(async () => {
		const { notify } = await import("/web/ui/notices.js");
		for (const title of ["One", "Two", "Three"]) notify(title, "went wrong", "bad");
	});
	await notice(page, "Three").waitFor();
	const isOnTop = await slider.evaluate((input) => {
		input.scrollIntoView({ block: "end" });
		const { left, top, width, height } = input.getBoundingClientRect();
		return document.elementFromPoint(left + width / 2, top + height / 2) === input;
	});
	assert.ok(isOnTop);
});
