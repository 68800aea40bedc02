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

const stack = await startStack();
await stack.addAircraft("quad1");

const FRAIL = { id: "frail", name: "Frail" };

async function assertPageWorks(page) {
	await Promise.all([page.waitForResponse(/quad1\/hold$/), button(page, "Hold").click()]);
	await page.locator(".app[data-server=up]").waitFor();
}

test("a screen that throws takes only its own panel and shapes with it", async (t) => {
	const planner = `window.broken ? null.gone : (ctx.map.draw([{ type: "marker", north: 9, east: 9, label: "mine" }]), "sound")`;
	await installPlugin(t, stack, FRAIL, { ...moduleWith(planner), "/args": {} });
	const page = await openPage(t, stack);
	const screen = await openPlanner(page, "Frail");
	await page.getByText("mine").waitFor();
	await screen.getByText("sound").evaluate(() => Object.assign(window, { broken: true }).broken);
	await page.getByText(/The screen of Frail has stopped: .*gone/).waitFor();
	assert.equal(await page.getByText("mine").count(), 0);
	await screenshot(page, "screen-failed", ".panel .tabs");
	await assertPageWorks(page);

	await button(page, "Use the plain screen").click();
	await button(screen, "Start").waitFor();
	page.faults.length = 0;
});

test("a module that cannot be read, or is not there, says so and can come back", async (t) => {
	const { routes } = await installPlugin(t, stack, FRAIL, { "/ui/job.js": "export default {" });
	const page = await openPage(t, stack);
	await openPlanner(page, "Frail");
	await page.getByText("The screen of Frail has stopped").waitFor();
	delete routes["/ui/job.js"];
	await button(page, "Try again").click();
	await page.getByText("The screen of Frail did not load: no such route").waitFor();
	Object.assign(routes, moduleWith('"mended"'));
	await button(page, "Try again").click();
	await screenOf(page).getByText("mended").waitFor();
});

test("a screen that is stuck leaves the page working, and is removed", async (t) => {
	const stick = "setTimeout(() => { for (const end = Date.now() + 30000; Date.now() < end; ); })";
	await installPlugin(
		t,
		stack,
		FRAIL,
		moduleWith(`h("button", { onClick: () => ${stick} }, "Stick")`),
	);
	const page = await openPage(t, stack);
	await button(await openPlanner(page, "Frail"), "Stick").dispatchEvent("click");
	await assertPageWorks(page);
	await page.getByText("it stopped answering").waitFor();
	await button(page, "Try again").click();
	await button(screenOf(page), "Stick").waitFor();
});

test("a screen that draws or says too much is stopped, with the limit named", async (t) => {
	await installPlugin(t, stack, FRAIL, moduleWith('"sound"'));
	const page = await openPage(t, stack);
	const sound = (await openPlanner(page, "Frail")).getByText("sound");
	await sound.evaluate(() => {
		setTimeout(() => ctx.map.draw([{ type: "marker", label: "a".repeat(500_000) }]));
	});
	await page.getByText("more than the 500 kB").waitFor();
	await button(page, "Try again").click();
	await sound.evaluate(() => {
		setTimeout(() => {
			for (let n = 0; n < 20_000; n++) localStorage.setItem("n", n);
		});
	});
	await page.getByText("over 2,000 messages").waitFor();
	await assertPageWorks(page);
});

test("the manual's screen starts its job where the operator says", async (t) => {
	const [module] = readFileSync("man/muster-screens.7", "utf8").match(/^const .*?^export .*?$/ms);
	const survey = { id: "survey", name: "Survey" };
	const { calls } = await installPlugin(t, stack, survey, { "/ui/job.js": module });
	const page = await openPage(t, stack);
	await press(await openPlanner(page, "Survey"), "Survey a field");
	await Promise.all([page.waitForResponse(/quad1\/job$/), typePlaces(page, "40, -25")]);
	const { north, east } = JSON.parse(calls.find(({ call }) => call === "POST /jobs").body).args;
	assert.deepEqual([Math.round(north), Math.round(east)], [40, -25]);
});

test("an action whose screen is closed half way is not shown as done", async (t) => {
	const routes = { ...moduleWith('"ready"'), "PUT /plan": {} };
	await installPlugin(t, stack, FRAIL, routes);
	const page = await openPage(t, stack);
	const screen = await openPlanner(page, "Frail");
	await screen.getByText("ready").evaluate(
		() =>
			new Promise((saved) => {
				window.ctx.run("start", async () => {
					saved(await window.ctx.api("PUT", "/plugins/frail/plan", {}));
					await new Promise(() => {});
				});
			}),
	);
	await page.getByRole("link", { name: "Manual" }).click();
	await page.locator(".notice:not(.busy)").waitFor();
	assert.match(await notice(page, "Frail: start").innerText(), /closed before it had finished/);
});

test("a screen's question does not take the place of the page's own", async (t) => {
	await installPlugin(t, stack, FRAIL, moduleWith('"ready"'));
	const page = await openPage(t, stack);
	const ready = (await openPlanner(page, "Frail")).getByText("ready");
	await ready.waitFor();
	await button(page, "Kill").click();
	await page.getByRole("dialog", { name: "Kill quad1?" }).waitFor();
	const status = await ready.evaluate(() =>
		Promise.race([
			window.DroneOS.command("quad1", "takeoff").catch((error) => error.status),
			new Promise((resolve) => setTimeout(resolve, 20_000, "it is being asked")),
		]),
	);
	assert.equal(status, 403);
	assert.equal(await page.getByRole("dialog").getAttribute("aria-label"), "Kill quad1?");
});

test("the page at ?plain loads no plugin's code", async (t) => {
	const { calls } = await installPlugin(t, stack, FRAIL, { ...moduleWith('"own"'), "/args": {} });
	const { code } = await stack.api("POST", "/me/login");
	calls.length = 0;
	const page = await openPage(t, stack, { token: null, at: `?plain#login=${code}` });
	await button(await openPlanner(page, "Frail"), "Start").waitFor();
	assert.ok(page.url().includes("?plain"));
	assert.ok(!calls.some(({ call }) => call === "GET /ui/job.js"));
});

test("a screen loads without AbortSignal.any, which Firefox and Safari lacked in 2023", async (t) => {
	await installPlugin(t, stack, FRAIL, moduleWith('"ready"'));
	const page = await openPage(t, stack);
	await page.evaluate(() => delete AbortSignal.any);
	await (await openPlanner(page, "Frail")).getByText("ready").waitFor();
});
