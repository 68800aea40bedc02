/** Whose page it is, and the admin's changes of access. All of it over TLS. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dock, openPage, screenshot, startStack } from "./support/browser.js";
import { installPlugin, notice } from "./support/screens.js";

const stack = await startStack({ tls: true });
await stack.addAircraft("quad1");
const viewer = await stack.addOperator("guest", "viewer");
const pilot = await stack.addOperator("crew");

const signedInAs = (page, name) =>
	page.locator(".app[data-server=up] .account strong", { hasText: name }).waitFor();
const roleOf = async (wanted) =>
	(await stack.api("GET", "/operators")).find(({ name }) => name === wanted).role;

async function signIn(page, token, remember = false) {
	await page.getByLabel("Token").fill(token);
	await page.getByLabel("Stay signed in").setChecked(remember);
	await button(page, "Sign in").click();
}

/** Resolves to the requests that change something, as they are sent from now on. */
function writesOf(page) {
	const writes = [];
	page.on("request", (request) => request.method() !== "GET" && writes.push(request.url()));
	return writes;
}

test("telemetry, events and commands pass over TLS", async (t) => {
	const page = await openPage(t, stack, { token: null });
	const sockets = [];
	page.on("websocket", (socket) => sockets.push(new URL(socket.url()).protocol));
	await signIn(page, pilot);
	await dock(page).locator(".age.ok").waitFor();
	await page.getByRole("link", { name: "Activity" }).click();
	await button(dock(page), "Hold").click();
	await notice(page, "Hold quad1").getByText("on the ground").waitFor();
	await page
		.getByRole("row")
		.filter({ hasText: /Hold.*crew/ })
		.first()
		.waitFor();
	assert.equal(new URL(page.url()).protocol, "https:");
	assert.deepEqual([...new Set(sockets)], ["wss:"]);
	await stack.api("DELETE", "/drones/quad1/control?force=1");
});

test("a link that is opened in a signed-in tab takes effect at once, and not later", async (t) => {
	const page = await openPage(t, stack, { token: viewer });
	const link = `${stack.url}/#login=${(await stack.api("POST", "/me/login")).code}`;
	await page.goto(link);
	await signedInAs(page, "admin");
	await button(page, "Sign out").click();
	await page.getByLabel("Token").waitFor();
	await page.reload();
	await signIn(page, viewer);
	await signedInAs(page, "guest");

	await page.goto(link);
	await notice(page, "This link has been used").waitFor();
	await signedInAs(page, "guest");
	assert.ok(!page.url().includes("login="));
});

test("signing out reaches every tab, and leaves the next operator nothing", async (t) => {
	const page = await openPage(t, stack, { token: null });
	const separate = await page.context().newPage();
	await separate.goto(stack.url);
	await signIn(separate, pilot);
	await signIn(page, pilot, true);
	await signedInAs(page, "crew");
	const remembered = await page.context().newPage();
	await remembered.goto(stack.url);
	for (const tab of [separate, remembered]) await signedInAs(tab, "crew");
	await page.evaluate(async () => {
		const { notify } = await import("/web/ui/notices.js");
		notify("For crew alone", "it failed", "bad");
		setInterval(notify, 100, "A late answer for crew", "it failed", "bad");
	});

	await button(page, "Sign out").click();
	for (const tab of [separate, remembered])
		await tab.getByText("signed out in another tab").waitFor();
	await remembered.reload();
	await remembered.getByLabel("Token").waitFor();
	await signIn(page, viewer);
	await signedInAs(page, "guest");
	assert.equal(await notice(page, "crew").count(), 0);
});

test("an arrow key changes nobody's role", async (t) => {
	const page = await openPage(t, stack, { at: "#/operators" });
	const writes = writesOf(page);
	await page.getByLabel("Role of crew").press("ArrowDown");
	await button(page, "Change role").click();
	await page.getByRole("dialog", { name: "Make crew admin?" }).waitFor();
	await screenshot(page, "change-role");
	await page.keyboard.press("Escape");
	await button(page, "Change role").waitFor({ state: "detached" });
	assert.equal(await page.getByLabel("Role of crew").inputValue(), "pilot");
	assert.deepEqual(writes, []);
	assert.equal(await roleOf("crew"), "pilot");
});

test("a double click issues one token, and the one that is shown works", async (t) => {
	const page = await openPage(t, stack, { at: "#/operators" });
	const writes = writesOf(page);
	const shown = async () => {
		const token = await page.getByLabel("New token").inputValue();
		await button(page, "Done").click();
		return (await stack.api("GET", "/me", undefined, token)).operator;
	};
	await page.getByLabel("Name").fill("twice");
	await button(page, "Add operator").dblclick();
	assert.equal(await shown(), "twice");
	await button(page.getByRole("row", { name: /twice/ }), "New token").dblclick();
	await button(page.getByRole("dialog"), "Replace").dblclick();
	assert.equal(await shown(), "twice");
	assert.equal(writes.length, 2, `${writes}`);
});

test("replacing a plugin's token asks first, and names the job that it fails", async (t) => {
	const manifest = { id: "survey", name: "Survey" };
	await installPlugin(t, stack, manifest);
	await stack.api("POST", "/drones/quad1/job", { plugin: "survey" });
	const page = await openPage(t, stack, { at: "#/plugins" });
	const writes = writesOf(page);
	await page.getByRole("cell", { name: "Survey" }).waitFor();
	await page.getByLabel("Manifest").fill(JSON.stringify(manifest));
	await page.getByLabel("Replace its token").check();
	await button(page, "Install").dblclick();
	await page.getByRole("dialog").getByText("Its running jobs fail: quad1").waitFor();
	await button(page.getByRole("dialog"), "Cancel").click();
	assert.deepEqual(writes, []);

	await button(page, "Install").dblclick();
	await button(page.getByRole("dialog"), "Replace").dblclick();
	await page.getByLabel("New token").waitFor();
	assert.equal(writes.length, 1);
});
