import assert from "node:assert/strict";
import { test } from "node:test";
import { sampleAt, samplesOf, stretchesOf } from "../../fleetd/web/reports/track.js";
import { button, openPage, screenshot, startStack } from "./support/browser.js";
import { installPlugin, saved, screenOf } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack();
await stack.addAircraft("quad1");
await stack.addAircraft("quad2");

const FORMULA = '=1+1,"<b>bold</b>"';

async function runJob({ token }, plugin, drone, ending) {
	const { id } = await stack.api("POST", `/drones/${drone}/job`, { plugin });
	await stack.api("DELETE", `/drones/${drone}/job`, { id, ...ending }, token);
	return id;
}

test("jobs are paged, filtered and exported, and their words stay text", async (t) => {
	const survey = await installPlugin(t, stack, { id: "survey", name: "<i>Survey</i>" });
	const gone = await installPlugin(t, stack, { id: "gone" });
	await runJob(gone, "gone", "quad2", { result: "failed", reason: FORMULA });
	await gone.remove();
	for (let n = 1; n <= 27; n++)
		await runJob(survey, "survey", "quad1", { reason: `mapped strip ${n}` });
	const page = await openPage(t, stack, { at: "#/reports" });
	const rows = page.getByRole("table", { name: "Jobs" }).locator("tbody tr");
	const untilRows = (count) => until(`${count} rows`, async () => (await rows.count()) === count);
	await untilRows(25);
	await rows
		.first()
		.filter({ hasText: /^<i>Survey<\/i>quad1Completed.*strip 27$/ })
		.waitFor();

	const file = await saved(page, button(page, "Export CSV"));
	const lines = file.text.trim().split("\r\n");
	assert.equal(lines.length, 29);
	assert.ok(lines[28].endsWith(`"failed","'=1+1,""<b>bold</b>"""`), lines[28]);

	await button(page, "Older").click();
	await untilRows(3);
	await screenshot(page, "reports");
	assert.ok(await button(page, "Older").isDisabled());
	await page.getByLabel("Job", { exact: true }).selectOption("gone");
	await untilRows(1);
	await rows.getByRole("link").click();
	await page.getByRole("alert").getByText(FORMULA).waitFor();
	await page.getByText("The plugin gone is not installed").waitFor();
	await page.getByRole("link", { name: "All reports" }).click();
	await untilRows(1);

	const today = new Date().toLocaleDateString("sv");
	await page.getByLabel("Started to").fill("2001-01-01");
	await page.getByText("No job fits these filters").waitFor();
	await page.getByLabel("Started to").fill(today);
	await untilRows(1);
	await button(page, "Clear filters").click();
	await stack.api("POST", "/drones/quad2/job", { plugin: "survey" });
	await untilRows(26);
	assert.match(await rows.first().textContent(), /quad2Running/);
});

test("a plugin with no screen has its photos and events shown", async (t) => {
	const survey = await installPlugin(t, stack, { id: "survey", name: "Survey" });
	const id = await runJob(survey, "survey", "quad1", {});
	const page = await openPage(t, stack);
	await page.evaluate(() => location.assign("#/reports"));
	const jpeg = await page.screenshot({
		type: "jpeg",
		clip: { x: 0, y: 0, width: 320, height: 240 },
	});
	const time = "2027-01-01T06:00:00Z";
	const photos = [1, 2, 3].map((n) => ({ n, time, north: 20 * n, east: 5, altitude: 30 }));
	Object.assign(survey.routes, {
		[`/reports/${id}`]: {
			id,
			status: "completed",
			photos,
			events: [{ time, what: "<u>lens</u> wiped" }],
		},
		[`/reports/${id}/photos/1.jpg`]: jpeg,
		[`/reports/${id}/photos/2.jpg`]: jpeg,
	});
	await page.getByRole("link", { name: "Survey" }).first().click();
	const report = screenOf(page);
	await report.getByText("<u>lens</u> wiped").waitFor();
	await report.getByText("Did not load").waitFor();
	await page.getByTitle("Photo 1").click();
	await report.getByRole("figure").press("ArrowRight");
	const large = report.getByAltText("Photo 2, enlarged");
	await until("the photo", () => large.evaluate((image) => image.naturalWidth === 320));
	await screenshot(page, "report-photos");
});

test("a track is broken where nothing was heard, and has no value there", () => {
	const samples = samplesOf({
		started_ms: 1000,
		columns: ["seconds", "height_m"],
		samples: [
			[0, 1],
			[1, 2],
			[9, 3],
			[10, null],
			[11, 5],
		],
		gaps: [[1, 9]],
	});
	const heights = stretchesOf(samples, "height_m").map((stretch) =>
		stretch.map((each) => each.height_m),
	);
	assert.deepEqual(heights, [[1, 2], [3], [5]]);
	const at = (seconds) => sampleAt(samples, 1000 + 1000 * seconds)?.height_m;
	assert.deepEqual([0.5, 1, 5, 9, 11].map(at), [1, 2, undefined, 3, 5]);
});
