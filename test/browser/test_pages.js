/** Signing in, the admin's pages, the activity log and the mission tab. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { saved } from "./support/screens.js";
import { BUILD, until } from "./support/stack.js";

const MARKUP = '<img src=x onerror="document.title=1"><b id=forged>';
const MISSION = "test/fixtures/missions/every-action.mission";

const stack = await startStack();
await stack.addAircraft("wing1", {
	airframe: "plane",
	authority: "observe",
	pilot: "lines",
	simulator: ["--radio", "50hz"],
});

const visit = (page, name) => page.getByRole("link", { name, exact: true }).click();

test("a link signs in once, and no URL or cookie holds the token", async (t) => {
	const link = execFileSync(`${BUILD}/bin/fleetctl`, ["--dir", stack.dir, "web"], { env: {} });
	const at = new URL(link.toString()).hash;
	const page = await openPage(t, stack, { token: null, at });
	await page.locator(".app[data-server=up]").waitFor();
	const urls = [page.url()];
	page.on("request", (request) => urls.push(request.url()));
	page.on("websocket", (socket) => urls.push(socket.url()));
	await page.reload();
	await page.locator(".app[data-server=up]").waitFor();
	assert.ok(!urls.some((url) => url.includes(stack.adminToken) || url.includes("login=")));
	assert.deepEqual(await page.context().cookies(), []);

	const late = await openPage(t, stack, { token: null, at });
	await late.getByText("This link has been used").waitFor();
});

test("an admin adds an operator, changes its role and removes it", async (t) => {
	const page = await openPage(t, stack, { at: "#/operators" });
	await page.getByLabel("Name").fill("crew");
	await button(page, "Add operator").click();
	const token = await page.getByLabel("New token").inputValue();
	await screenshot(page, "operators");
	const crew = await openPage(t, stack, { token });
	await button(crew, "Hold all").waitFor();

	await page.getByLabel("Role of crew").selectOption("viewer");
	await button(page, "Change role").click();
	await button(page.getByRole("dialog"), "Make viewer").click();
	await button(crew, "Hold all").waitFor({ state: "detached" });
	await button(page, "Remove").click();
	await button(page.getByRole("dialog"), "Remove").click();
	await crew.getByText("That token is not known").waitFor();
});

test("markup stays text, and the log's export holds no formula", async (t) => {
	const page = await openPage(t, stack, { at: "#/plugins" });
	const manifest = { id: "odd", name: MARKUP, version: "<i>", description: MARKUP };
	await page.getByLabel("Manifest").fill(JSON.stringify(manifest));
	await button(page, "Install").click();
	await page.getByRole("cell", { name: MARKUP }).nth(1).waitFor();

	await stack.api("PUT", "/drones/wing1/service", { in_service: false, reason: MARKUP });
	await visit(page, "Fleet");
	await page.locator(".summary").getByText(`Out of service: ${MARKUP}`).waitFor();
	await page.evaluate(async (text) => {
		const { liveMap } = await import("/web/map/field.js");
		const place = { lat: 47, lon: 8, label: text, color: "url(//elsewhere.invalid)" };
		liveMap.draw("test", [
			{ type: "photo", n: text, ...place },
			{ type: "route", points: 7 },
			null,
		]);
	}, MARKUP);
	await page.locator(".pin-label").getByText(MARKUP).waitFor();
	assert.equal(await page.locator("#forged").count(), 0);

	await stack.api("PUT", "/drones/wing1/service", { in_service: true });
	await stack.api("PUT", "/drones/wing1/service", { in_service: false, reason: "x;=1+1" });
	await stack.api("PUT", "/drones/wing1/service", { in_service: true });
	await visit(page, "Activity");
	await page.getByRole("cell", { name: MARKUP }).first().waitFor();
	assert.equal(await page.locator("#forged").count(), 0);
	const { text: csv } = await saved(page, button(page, "Export CSV"));
	assert.ok(csv.includes("x;'=1+1") && !csv.includes(";=1+1"));
	assert.equal(csv.trim().split("\r\n").length - 1, (await stack.api("GET", "/log")).length);
});

test("the policy stops markup, inline scripts and other hosts", async (t) => {
	const page = await openPage(t, stack);
	await page.evaluate(async () => {
		window.directives = new Set();
		addEventListener("securitypolicyviolation", (event) =>
			window.directives.add(event.effectiveDirective),
		);
		await Promise.allSettled([
			(async () => Object.assign(document.createElement("p"), { innerHTML: "<b>" }))(),
			fetch(location.origin.replace("127.0.0.1", "localhost")),
			import("data:text/javascript,"),
		]);
	});
	const broken = () => page.evaluate(() => [...window.directives].sort());
	await until("three complaints", async () => (await broken()).length >= 3);
	assert.deepEqual(await broken(), ["connect-src", "require-trusted-types-for", "script-src-elem"]);
	page.faults.length = 0;
});

test("a dropped mission shows on the map and is uploaded", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/wing1/mission" });
	await page.getByLabel("Mission file").setInputFiles("Makefile");
	await page.getByRole("alert").getByText("Cannot use Makefile").waitFor();
	const huge = { name: "huge", mimeType: "text/plain", buffer: Buffer.alloc((1 << 20) + 1) };
	await page.getByLabel("Mission file").setInputFiles(huge);
	await page.getByText("at most 1 MiB").waitFor();

	await page.evaluate(
		(text) => {
			const dataTransfer = new DataTransfer();
			dataTransfer.items.add(new File([text], "field.mission"));
			document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
		},
		readFileSync(MISSION, "utf8"),
	);
	await page.locator(".pin.point").first().waitFor();
	const items = await page.getByRole("row").count();
	await screenshot(page, "mission-draft");
	await button(page, "Upload").click();
	await page.getByRole("progressbar", { name: "Transfer" }).waitFor();
	await page.getByText("Lost at a reboot").waitFor();
	assert.equal((await stack.api("GET", "/drones/wing1/mission")).items, items - 1);
	await screenshot(page, "mission-stored");
});

test("the link tab shows the connection log and the doctor's findings", async (t) => {
	const page = await openPage(t, stack, { at: "#/fleet/wing1/link" });
	await page.getByText("valid frames are arriving").waitFor();
	await button(page, "Check its settings").click();
	await page.getByText("Ready for").waitFor();
	await button(page, "Release the link").click();
	await button(page.getByRole("dialog"), "Release the link").click();
	await button(page, "Connect now").click();
	await page.getByText("Up", { exact: true }).waitFor();
});
