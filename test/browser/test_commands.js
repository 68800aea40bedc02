/** Commands and control, on a simulated aircraft behind a real mspd. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, openPage, PHONE, screenshot, startStack } from "./support/browser.js";

const stack = await startStack({ plugins: ["patrol"] });
await stack.addAircraft("quad1");
await stack.addAircraft("wing1", { airframe: "plane", authority: "observe", pilot: "lines" });
const route = [
	[40, 0],
	[40, 600],
	[600, 600],
];

const dock = (page) => page.getByRole("region", { name: "Safety commands" });
const summary = (page) => page.locator(".summary");
const agree = (page, action) => button(page.getByRole("dialog"), action).click();

test("one operator holds and resumes a patrol, and a second takes over", async (t) => {
	const first = await openPage(t, stack, { token: await stack.addOperator("first") });
	const second = await openPage(t, stack, {
		token: await stack.addOperator("second"),
		viewport: PHONE,
	});
	const args = { route, speed: 1, altitude: 10 };
	const job = await stack.api("POST", "/drones/quad1/job", { plugin: "patrol", args });
	await dock(first).getByText("On patrol").waitFor();

	await button(dock(first), "Hold").click();
	await summary(second).getByText("Paused", { exact: true }).waitFor();
	assert.equal((await stack.api("GET", "/drones/quad1")).mode, "AUTO_LOITER");

	await button(summary(first), "Resume").click();
	await stack.untilView("quad1", (view) => view.mode === "PATROL");

	await second.getByRole("link", { name: "Manual" }).click();
	await second.locator(".panel .reasons").getByText("patrol has control").waitFor();
	assert.ok(await button(second, "Go to").isDisabled());
	await button(second, "Take over").click();
	await screenshot(second, "take-over");
	await agree(second, "Take over");
	await summary(second).getByText("You have control").waitFor();
	await summary(first).getByText("second has control").waitFor();
	const ended = await stack.api("GET", `/jobs/${job.id}`);
	assert.equal(ended.result, "stopped");
	assert.match(ended.reason, /second took control/);

	await button(second, "Go to").click();
	await button(second, "Type coordinates").click();
	await second.getByLabel("Units").selectOption("metres");
	await second.getByLabel("Coordinates", { exact: true }).fill("30, -10");
	await second.keyboard.press("Enter");
	await stack.untilView("quad1", ({ position }) => position.east < -7);
});

test("a command that a vehicle cannot do says why, and so does a wait", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/wing1" });
	const { commands } = await stack.api("GET", "/drones/wing1");
	assert.ok((await button(dock(page), "Land").innerText()).includes(commands.land));
	await stack.api("POST", "/drones/wing1/job", { plugin: "patrol", args: { route } });
	await summary(page)
		.getByText(/Waiting for the pilot/)
		.waitFor();
	await screenshot(page, "waiting");

	await button(dock(page), "Kill").click();
	await button(page.getByRole("dialog"), "Cancel").click();
	await button(dock(page), "Kill").click();
	assert.equal((await stack.api("GET", "/drones/wing1")).job, "patrol");
	await agree(page, "Kill wing1");
	await stack.untilView("wing1", (view) => view.job === null);
});

test("a safety command passes requests that hang", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/quad1" });
	await dock(page).waitFor();
	stack.signal("patrol", "SIGSTOP");
	t.after(() => stack.signal("patrol", "SIGCONT"));
	await page.evaluate(async () => {
		const { api } = await import("/web/core/api.js");
		window.answered = 0;
		for (let n = 0; n < 8; n++)
			for (const method of ["GET", "POST"])
				api(method, `/plugins/patrol/routes?n=${n}`).catch(({ message }) => {
					if (!message.startsWith("not sent")) window.answered++;
				});
	});
	await button(dock(page), "Hold").click();
	await page.locator(".notice.ok").getByText("Hold quad1").waitFor();
	assert.equal(await page.evaluate("answered"), 0);
});

test("a safety command takes a connection when an earlier one has the last", async (t) => {
	const page = await openPage(t, stack, { at: "#/activity" });
	stack.signal("patrol", "SIGSTOP");
	t.after(() => stack.signal("patrol", "SIGCONT"));
	const outcome = await page.evaluate(async () => {
		const { api, command } = await import("/web/core/api.js");
		const endings = [];
		const hang = () =>
			new Promise((resolve) => {
				api("POST", "/plugins/patrol/routes").catch(({ message }) =>
					message.startsWith("not sent") ? resolve(false) : endings.push(message),
				);
				setTimeout(resolve, 50, true);
			});
		for (let open = 0; open < 5; await new Promise((resolve) => setTimeout(resolve, 20)))
			open += await hang();
		await Promise.allSettled([command("quad1", "hold"), command("wing1", "hold")]);
		return endings;
	});
	assert.deepEqual(outcome, [
		"the server did not answer, so it is unknown whether this was carried out",
	]);
});

test("failures stay until they are dismissed, whatever comes after them", async (t) => {
	const page = await openPage(t, stack);
	await page.evaluate(async () => {
		const { notify } = await import("/web/ui/notices.js");
		for (let n = 1; n <= 8; n++) notify(`quad${n} is in failsafe`, "rc link lost", "bad");
		for (let n = 1; n <= 8; n++) notify(`Upload ${n}`, "waiting for an answer", "busy");
	});
	await page.getByText("Upload 8").waitFor();
	assert.equal(await page.locator(".notice.bad").count(), 8);
	await screenshot(page, "many-notices");
	await button(page, "Dismiss all 11").click();
	assert.equal(await page.locator(".notice").count(), 0);
});

test("the whole fleet is sent home from another view, by keys alone", async (t) => {
	const page = await openPage(t, stack, { at: "#/activity" });
	const focused = () => page.evaluate("document.activeElement.textContent");
	for (let tabs = 0; tabs < 15 && (await focused()) !== "Return all"; tabs++)
		await page.keyboard.press("Tab");
	await page.keyboard.press("Enter");
	await page.getByRole("dialog").waitFor();
	await page.keyboard.press("Tab");
	await page.keyboard.press("Enter");
	await page.getByText("2 vehicles answered").waitFor();
	await page
		.getByRole("row")
		.filter({ hasText: /quad1.*Return home/ })
		.waitFor();
});

test("a viewer gets no commands", async (t) => {
	const page = await openPage(t, stack, { token: await stack.addOperator("guest", "viewer") });
	assert.ok(await button(dock(page), "Hold").isDisabled());
	assert.equal(await page.getByRole("button", { name: /Take |all$|fence/ }).count(), 0);
	assert.equal(await page.getByRole("link", { name: "Operators" }).count(), 0);
});

// Last, since its aircraft stays in the fleet.
test("a question ends when what it says is no longer so", async (t) => {
	await stack.addAircraft("quad2", { simulator: ["--uid", "2"] });
	const page = await openPage(t, stack, { at: "#/fleet/quad2/manual" });
	const question = page.getByRole("dialog");

	// A yes would bring it down from 40 m.
	await button(page, "Take off").click();
	await question.getByText("It climbs to 10 m").waitFor();
	await stack.api("POST", "/drones/quad2/takeoff", { altitude: 40 });
	await question.waitFor({ state: "detached" });

	// A yes would end a job of which the question says nothing.
	const third = await stack.addOperator("third");
	await stack.api("POST", "/drones/quad2/control", { force: true }, third);
	await button(page, "Take over").click();
	await question.getByText("third has control.", { exact: true }).waitFor();
	await stack.api("POST", "/drones/quad2/job", { plugin: "patrol", args: { route } }, third);
	await question.waitFor({ state: "detached" });
});
