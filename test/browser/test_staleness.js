/** What the page shows as a vehicle, or the server, falls silent. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage, screenshot, startStack } from "./support/browser.js";

const stack = await startStack();
await stack.addAircraft("quad1");

/** Runs in the page: records each age that the badge shows, with its colour. */
function recordAges() {
	const badge = document.querySelector(".dock .age");
	window.ages = [];
	new MutationObserver(() =>
		window.ages.push([Number.parseFloat(badge.textContent), badge.classList[2]]),
	).observe(badge, { attributes: true, characterData: true, subtree: true });
}

async function seeItGoStale(page, cut) {
	await page.locator(".dock .age.ok").waitFor();
	await page.evaluate(recordAges);
	await page.waitForFunction(() => window.ages.some(([, tone]) => tone === "ok"));
	cut();
	await page.locator(".dock .age.bad").waitFor();
	const ages = await page.evaluate("ages");
	for (const [age, tone] of ages)
		assert.equal(tone, age < 2 ? "ok" : age < 5 ? "warn" : "bad", `at ${age} s`);
	assert.deepEqual([...new Set(ages.map(([, tone]) => tone))], ["ok", "warn", "bad"]);
	await page.locator(".reading s").nth(5).waitFor();
	await page.locator(".dock s").getByText("Disarmed").waitFor();
}

const seeItFresh = (page) => page.locator(".app[data-server=up]:not(:has(s, .alarm))").waitFor();

test("a cut link goes green, amber and red, and its values are struck out", async (t) => {
	const page = await openPage(t, stack);
	await seeItGoStale(page, () => stack.signal("quad1.sim", "SIGSTOP"));
	await page.getByText("Nothing heard for").waitFor();
	await screenshot(page, "link-cut");
	stack.signal("quad1.sim", "SIGCONT");
	await seeItFresh(page);
});

test("a server that falls silent, or ends, is as plain", async (t) => {
	const page = await openPage(t, stack);
	await seeItGoStale(page, () => stack.signal("fleetd", "SIGSTOP"));
	await page.getByRole("alert").getByText("No contact with the server").waitFor();
	await screenshot(page, "server-lost");
	stack.signal("fleetd", "SIGCONT");
	await seeItFresh(page);

	await stack.stop("fleetd");
	await page.getByRole("alert").getByText("No contact with the server").waitFor();
	await stack.startFleetd();
	await seeItFresh(page);
});

test("a frame that was held up on its way counts as old", async (t) => {
	let delayMs = 0;
	const page = await openPage(t, stack);
	await page.routeWebSocket(/telemetry/, (socket) =>
		socket.connectToServer().onMessage((frame) => setTimeout(() => socket.send(frame), delayMs)),
	);
	await page.reload();
	await page.locator(".dock .age.ok").waitFor();
	delayMs = 3000;
	const lateAge = await page.evaluate(async () => {
		const { views, frameAge } = await import("/web/core/fleet.js");
		let last = performance.now();
		return new Promise((resolve) =>
			views.watch(() => {
				if (performance.now() - last > 2500) resolve(frameAge());
				last = performance.now();
			}),
		);
	});
	assert.ok(lateAge > 2, `${lateAge} s`);
});

test("the ages in the Link and Packets tabs rise while the server hangs", async (t) => {
	await stack.addRover("rover1");
	const link = await openPage(t, stack, { at: "#/fleet/quad1/link" });
	const packets = await openPage(t, stack, { at: "#/fleet/rover1/packets" });
	const lastFrame = link.locator(".facts div", { hasText: "Last frame" });
	const board = packets.getByRole("row", { name: /Nav/ });
	const packet = packets.locator(".packets li").first();
	await Promise.all([lastFrame, board.locator(".pill.ok"), packet].map((part) => part.waitFor()));
	stack.signal("fleetd", "SIGSTOP");
	t.after(() => stack.signal("fleetd", "SIGCONT"));
	// These come before the page gives a read up, which would take the figures away.
	for (const part of [lastFrame, board, packet])
		await part.getByText(/\b([3-9]\.\d|1\d) s/).waitFor();
	await link.getByText("What this tab shows is").waitFor();
	await board.locator(".pill.bad").waitFor();
});
