/** Load time, frame times and memory of the page, for test/bench/fleetd/bench_page.c. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { closeBrowser, openPage, screenshot } from "./support/browser.js";

const SECONDS = Number(process.env.PAGE_SECONDS ?? 30);
const ROUNDS = SECONDS > 60 ? 10 : 3;

const stateFile = (name) => readFileSync(join(process.env.MUSTER_DIR, name), "utf8").trim();
const stack = { url: stateFile("api.url"), adminToken: stateFile("admin.token") };

/** Runs in the page: the time from each frame to the next. */
function frameGaps(lastsMs) {
	const gaps = [];
	return new Promise((resolve) => {
		const step = (start, last) => (time) => {
			gaps.push(time - last);
			if (time - start > lastsMs) resolve(gaps.sort((a, b) => a - b));
			else requestAnimationFrame(step(start, time));
		};
		requestAnimationFrame((time) => requestAnimationFrame(step(time, time)));
	});
}

async function metricsOf(devtools) {
	const { metrics } = await devtools.send("Performance.getMetrics");
	return Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
}

async function loadMs(page) {
	await page.reload();
	const shown = await page.waitForFunction(
		() => document.querySelector(".vehicle .age") && performance.now(),
	);
	return Math.round(await shown.jsonValue());
}

after(closeBrowser);

test("200 moving vehicles", async (t) => {
	const page = await openPage(t, stack);
	const devtools = await page.context().newCDPSession(page);
	await devtools.send("Network.clearBrowserCache");
	const [cold, warm] = [await loadMs(page), await loadMs(page)];
	await page.getByText("200 of 200 online").waitFor();
	console.log(`page, 200 vehicles: live after ${cold} ms, or ${warm} ms with its files cached`);
	console.log("second  frames/s  p50 ms  p99 ms  CPU ms/frame  heap MB  nodes  listeners");
	await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
	for (let round = 1; round <= ROUNDS; round++) {
		const before = await metricsOf(devtools);
		const gaps = await page.evaluate(frameGaps, (SECONDS / ROUNDS) * 1000);
		const busyMs = ((await metricsOf(devtools)).TaskDuration - before.TaskDuration) * 1000;
		await devtools.send("HeapProfiler.collectGarbage");
		const { JSHeapUsedSize, Nodes, JSEventListeners } = await metricsOf(devtools);
		const row = [
			[(round * SECONDS) / ROUNDS, 6, 0],
			[(gaps.length * ROUNDS) / SECONDS, 10, 0],
			[gaps[Math.floor(gaps.length / 2)], 8, 1],
			[gaps[Math.floor(gaps.length * 0.99)], 8, 1],
			[busyMs / gaps.length, 14, 1],
			[JSHeapUsedSize / 1e6, 9, 1],
			[Nodes, 7, 0],
			[JSEventListeners, 11, 0],
		];
		console.log(
			row.map(([value, width, digits]) => value.toFixed(digits).padStart(width)).join(""),
		);
	}
	await page.locator(".app[data-server=up]").waitFor();
	await screenshot(page, "crowd");
});
