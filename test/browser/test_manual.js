/** A vehicle moves only where and when the operator meant it to. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dock, openPage, screenshot, startStack } from "./support/browser.js";
import { notice, openPlanner, press, typePlaces } from "./support/screens.js";

const stack = await startStack({ plugins: ["inspect"] });
await stack.addAircraft("quad1");
await stack.addAircraft("quad2", { home: "47.0005,8.0005,450", simulator: ["--uid", "2"] });
await stack.addAircraft("wing1", {
	...{ airframe: "plane", authority: "observe", pilot: "lines" },
	...{ home: "47.0005,7.9995,450", simulator: ["--uid", "3"] },
});

const prompt = (page) => page.locator(".map-prompt[data-asking=true]");
const agree = (page, action) => button(page.getByRole("dialog"), action).click();

/** The page of a vehicle's tab, and the commands that it sends, as "quad1/goto". */
async function openTab(t, path) {
	const page = await openPage(t, stack, { at: `#/fleet/${path}` });
	const sent = [];
	page.on("request", (request) => {
		if (request.method() !== "GET") sent.push(request.url().split("/").slice(-2).join("/"));
	});
	return { page, sent };
}

async function clickMapAt(page, { lat, lon }) {
	const position = await page.evaluate(
		async (place) =>
			(await import("/web/map/field.js")).liveMap.leaflet.latLngToContainerPoint(place),
		[lat, lon],
	);
	await page.locator(".map-surface").click({ position });
}

const EMPTY_GROUND = { lat: 47.0002, lon: 8.0003 };

test("Enter in a number field starts no flight", async (t) => {
	const { page, sent } = await openTab(t, "quad2");
	const screen = await openPlanner(page, "Inspect");
	await press(screen, "Pick on the map");
	await typePlaces(page, "30, 0");
	const height = screen.getByRole("spinbutton").first();
	await screen.locator("button[type=submit]:enabled").waitFor();
	await height.fill("20");
	await height.press("Enter");
	// Its messages reach the page in order, so a start would have come before this prompt.
	await press(screen, "Pick on the map");
	await prompt(page).waitFor();
	assert.deepEqual(sent, []);
});

test("Take off in the air says that it descends, and needs a height", async (t) => {
	await stack.api("POST", "/drones/quad1/takeoff", { altitude: 40 });
	await stack.untilView("quad1", ({ position }) => position.altitude > 39.5);
	const { page } = await openTab(t, "quad1/manual");
	await page.getByText("It is in the air. Give a height").waitFor();
	assert.ok(await button(page, "Take off").isDisabled());
	await page.getByLabel("Height (m)").fill("10");
	await button(page, "Take off").click();
	await page
		.getByRole("dialog")
		.getByText(/descends from 4\d m to 10 m/)
		.waitFor();
	await screenshot(page, "take-off-in-the-air");
});

test("the prompt names the vehicle, and a height that is typed after the press counts", async (t) => {
	const { page } = await openTab(t, "quad1/manual");
	await button(page, "Go to").click();
	await prompt(page).getByText("quad1 is to go at its present height").waitFor();
	await page.getByLabel("Height (m)").fill("25");
	await prompt(page).getByText("quad1 is to go at 25 m").waitFor();
	await screenshot(page, "go-to");
	await clickMapAt(page, EMPTY_GROUND);
	await stack.untilView("quad1", ({ position }) => position.altitude < 26 && position.east > 18);
});

test("a click on another vehicle selects it, and sends none onto it", async (t) => {
	const { page, sent } = await openTab(t, "quad1/manual");
	await button(page, "Go to").click();
	await clickMapAt(page, (await stack.api("GET", "/drones/quad2")).gps);
	await dock(page).getByText("quad2").waitFor();
	await prompt(page).waitFor({ state: "detached" });
	assert.deepEqual(sent, []);
});

test("another operator's safety command ends the prompt", async (t) => {
	const { page } = await openTab(t, "quad1/manual");
	await button(page, "Go to").click();
	await prompt(page).waitFor();
	await stack.api("POST", "/drones/quad1/hold", {}, await stack.addOperator("other"));
	await prompt(page).waitFor({ state: "detached" });
});

test("a click after Return all cancels no return, and each vehicle's answer is shown", async (t) => {
	const { page, sent } = await openTab(t, "quad1/manual");
	await button(page, "Go to").click();
	await button(page, "Return all").click();
	await agree(page, "Return all");
	await clickMapAt(page, { lat: 47.0003, lon: 7.9999 });
	const answers = notice(page, "3 vehicles answered");
	await answers.getByText("quad1: return").waitFor();
	await answers.getByText("quad2, wing1: already on the ground and disarmed").waitFor();
	assert.deepEqual(sent, ["fleet/return_home"]);
	await screenshot(page, "return-all");
});

test("a reload on another view leaves the safety commands with their vehicle", async (t) => {
	const { page } = await openTab(t, "wing1");
	await page.getByRole("link", { name: "Activity" }).click();
	await page.reload();
	assert.equal(await dock(page).locator("strong").innerText(), "wing1");
});

test("an upload's warning that iNAV will not arm stays on the screen", async (t) => {
	const { page } = await openTab(t, "wing1/mission");
	const far = `<mission><missionitem no="1" action="WAYPOINT" lat="47.004" lon="8" alt="40"
		parameter1="0" parameter2="0" parameter3="0" /><missionitem no="2" action="RTH" parameter1="1"/></mission>`;
	const file = { name: "far.mission", mimeType: "text/xml", buffer: Buffer.from(far) };
	await page.getByLabel("Mission file").setInputFiles(file);
	await button(page, "Upload").click();
	await page.locator(".notice.warn", { hasText: "iNAV will not arm here" }).waitFor();
});

test("tabs and home are what the link publishes, so an iNAV rover has a Mission tab", async (t) => {
	const { page } = await openTab(t, "wing1/manual");
	const changes = { kind: "rover", home: { lat: 47.25, lon: 8.5 } };
	await page.routeWebSocket(/telemetry/, (socket) =>
		socket.connectToServer().onMessage((text) => {
			const frame = JSON.parse(text);
			for (const view of frame.drones) Object.assign(view, changes);
			socket.send(JSON.stringify(frame));
		}),
	);
	await page.reload();
	await button(dock(page), "Park").waitFor();
	await page.getByText("47.250000, 8.500000").waitFor();
	const tabs = page.getByRole("navigation", { name: "About this vehicle" }).getByRole("link");
	assert.deepEqual(await tabs.allInnerTexts(), ["Job", "Manual", "Mission", "Link"]);
});
