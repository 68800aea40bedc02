/** Bad news of a vehicle that is not selected reaches a phone, and stays. So does a stop. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dock, openPage, PHONE, screenshot, startStack } from "./support/browser.js";
import { installPlugin, notice } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack({ plugins: ["patrol"] });
await stack.addAircraft("parked");

let lastUid = 1;

/** An aircraft of the test's own, and a phone that looks at another. */
async function watchFromAfar(t, name, options) {
	await stack.addAircraft(name, { simulator: ["--uid", `${++lastUid}`], ...options });
	t.after(async () => {
		await stack.pilot(name, "link on", "disarm");
		await stack.untilView(name, ({ armed }) => armed === false);
		await Promise.all([name, `${name}.sim`].map((label) => stack.stop(label)));
	});
	return openPage(t, stack, { at: "#/fleet/parked", viewport: PHONE });
}

/** Leaves it on its way home, from far enough for that to take a while. */
async function sendOutAndBack(name) {
	await stack.api("POST", `/drones/${name}/patrol`, {
		route: [
			[50, 0],
			[900, 0],
		],
		speed: 10,
	});
	await stack.untilView(name, ({ position }) => position.north > 300);
	await stack.api("POST", `/drones/${name}/return_home`);
	await stack.untilView(name, ({ velocity }) => velocity.north < -3);
}

/** Runs in the page. */
const batteryOf = async (name) =>
	(await import("/web/core/fleet.js")).views.value.get(name).battery.warning;

async function isInSight(locator) {
	await locator.waitFor();
	return locator.evaluate((part) => {
		const { left, top } = part.getBoundingClientRect();
		return part.contains(document.elementFromPoint(left + 20, top + 10));
	});
}

test("silence is not called holding, and a return that its pilot ends is reported", async (t) => {
	const page = await watchFromAfar(t, "quad1", { timeScale: 4 });
	await sendOutAndBack("quad1");
	await stack.pilot("quad1", "link off");
	await notice(page, "lost while it was armed").waitFor();
	const row = page
		.getByRole("navigation", { name: "Vehicles" })
		.getByRole("link", { name: /quad1/ });
	await row.getByText("No contact").waitFor();
	await stack.pilot("quad1", "consent off", "link on");
	const ended = notice(page, "The return of quad1 ended early");
	assert.ok(await isInSight(ended));
	await screenshot(page, "ended-early");

	await page.reload();
	await notice(page, "Contact with quad1").getByText("is back").waitFor();
	await ended.getByRole("link").click();
	await page.locator(".summary").getByText("Its return ended early").waitFor();
	await button(ended, "Dismiss").click();
	await page.reload();
	await dock(page).waitFor();
	assert.equal(await ended.count(), 0);

	await stack.pilot("quad1", "disarm");
	await notice(page, "Check quad1").getByText("fell").waitFor();
});

test("a new fence that ends a trip is reported", async (t) => {
	const page = await watchFromAfar(t, "quad2", { authority: "guided" });
	await stack.pilot("quad2", "arm", "takeoff 15", "mode hold");
	await stack.untilView("quad2", ({ commands }) => commands.goto === true);
	await stack.api("POST", "/drones/quad2/goto", { north: 900, east: 0 });
	await stack.untilView("quad2", ({ position }) => position.north > 20);
	const box = (south, north, half) => [
		[south, 8 - half],
		[south, 8 + half],
		[north, 8 + half],
		[north, 8 - half],
	];
	t.after(() => stack.api("DELETE", "/geofence"));
	await stack.api("PUT", "/geofence", {
		inclusion: box(46.999, 47.009, 0.005),
		exclusions: [box(47.007, 47.0071, 0.001)],
	});
	await notice(page, "The trip of quad2 ended early")
		.getByText(/fence|keep-out|exclusion/i)
		.waitFor();
});

test("a critical battery is reported once, also to a page that opens later", async (t) => {
	const page = await watchFromAfar(t, "quad3");
	await stack.pilot("quad3", "battery 9.3");
	const critical = notice(page, "Battery of quad3");
	assert.ok(await isInSight(critical));
	assert.match(await critical.innerText(), /Critical/);
	await notice(await openPage(t, stack, { at: "#/activity" }), "Battery of quad3").waitFor();

	await button(critical, "Dismiss").click();
	for (const [volts, warning] of [
		[12, "NONE"],
		[9.3, "CRITICAL"],
	]) {
		await stack.pilot("quad3", `battery ${volts}`);
		await until(warning, async () => (await page.evaluate(batteryOf, "quad3")) === warning);
	}
	assert.equal(await critical.count(), 0);
});

test("ending the job of an observed plane says that it flies on", async (t) => {
	const page = await watchFromAfar(t, "wing1", { airframe: "plane", authority: "observe" });
	const route = [
		[90, 0],
		[3000, 0],
		[3000, 3000],
	];
	await stack.api("POST", "/drones/wing1/job", { plugin: "patrol", args: { route } });
	await notice(page, "wing1 needs its pilot").getByRole("link").click();
	await page.getByText("It flies on if the job is ended").waitFor();
	await button(page, "End job").click();
	await notice(page, "wing1 flies on").getByText("Take it back with the radio").waitFor();
	await dock(page).getByText("Flies on", { exact: true }).waitFor();
	await page.getByText(/^\d+ told to stop$/).waitFor();
	assert.equal(await page.locator(".summary, .dock").getByText("Stopped").count(), 0);
	await screenshot(page, "flies-on");
	await button(page, "Hold all").click();
	const answers = page.locator(".notice.bad", { hasText: "Hold all" });
	await answers.getByText(/Failed for.*wing1.*parked: already on the ground/s).waitFor();
});

test("a job that failed while the tab was unloaded is told when that comes back", async (t) => {
	const { token } = await installPlugin(t, stack, { id: "survey" });
	const page = await openPage(t, stack, { at: "#/activity" });
	await stack.api("DELETE", "/drones/parked/control");
	const { id } = await stack.api("POST", "/drones/parked/job", { plugin: "survey" });
	await page
		.getByRole("row", { name: /survey/i })
		.filter({ hasText: "parked" })
		.first()
		.waitFor();
	await page.goto("about:blank");
	await stack.api(
		"DELETE",
		"/drones/parked/job",
		{ id, result: "failed", reason: "no light" },
		token,
	);
	await page.goto(stack.url);
	await notice(page, "The survey job of parked failed").getByText("No light").waitFor();
});
