import assert from "node:assert/strict";
import { test } from "node:test";
import { permit } from "../../fleetd/web/host/policy.js";
import { button, openPage, startStack } from "./support/browser.js";
import { installPlugin, moduleWith, openPlanner } from "./support/screens.js";
import { until } from "./support/stack.js";

const stack = await startStack();
await stack.addAircraft("quad1");
await stack.addAircraft("quad2");

const PROBE = { id: "probe", name: "Probe" };

/** `inside` runs a function as the screen's own code. */
async function openProbe(t, routes = {}) {
	const plugin = await installPlugin(t, stack, PROBE, {
		...moduleWith('h("p", null, "ready")'),
		...routes,
	});
	const page = await openPage(t, stack);
	const ready = (await openPlanner(page, "Probe")).getByText("ready");
	await ready.waitFor();
	return { plugin, page, inside: (code, value) => ready.evaluate(code, value) };
}

async function statusesOf(_, calls) {
	const statuses = [];
	for (const call of calls)
		statuses.push(
			await DroneOS.api(...call).then(
				() => 200,
				(error) => error.status,
			),
		);
	return statuses;
}

test("a screen sees no token, and has no way out but the page", async (t) => {
	const { page, inside } = await openProbe(t);
	const seen = await inside(async (_, url) => {
		const attempt = (look) =>
			Promise.resolve()
				.then(look)
				.catch((error) => error.name);
		const direct = new XMLHttpRequest();
		return {
			origin: window.origin,
			stored: localStorage.getItem("muster.token") ?? sessionStorage.getItem("muster.token"),
			page: await attempt(() => parent.sessionStorage.getItem("muster.token")),
			cookie: await attempt(() => document.cookie),
			direct: await new Promise((resolve) => {
				direct.onloadend = () => resolve(direct.status);
				direct.open("GET", `${url}/api/v1/health`);
				direct.send();
			}),
		};
	}, stack.url);
	assert.deepEqual(seen, {
		origin: "null",
		stored: null,
		page: "SecurityError",
		cookie: "SecurityError",
		direct: 0,
	});
	assert.ok(!(await inside(() => JSON.stringify(ctx))).includes(stack.adminToken));
	await until("the policy's complaint", () =>
		page.faults.some((fault) => /connect-src|default-src/.test(fault)),
	);

	await inside(() => location.assign("/web/host/frame.html?again"));
	await page.getByText("it left its page").waitFor();
	page.faults.length = 0;
});

test("an admin's screen acts only on its own plugin and the selected vehicle", async (t) => {
	const other = await installPlugin(t, stack, { id: "other" }, { "/notes": {} });
	const { inside } = await openProbe(t, { "/notes": {} });

	const refused = [
		["GET", "/operators"],
		["POST", "/operators", { name: "extra", role: "admin" }],
		["DELETE", "/geofence"],
		["DELETE", "/plugins/probe"],
		["GET", "/plugins/other/notes"],
		["GET", "/plugins/probe/../other/notes"],
		["GET", "/plugins/probe/%2e%2e/%2e%2e/operators"],
		["POST", "/plugins/probe/drones/quad2/pause"],
		["GET", "/drones/quad2"],
		["POST", "/drones/quad2/hold"],
		["POST", "/drones/quad2/job", { plugin: "probe" }],
		["POST", "/drones/quad1/job", { plugin: "other" }],
		["POST", "/drones/quad1/control", { force: true }],
		["POST", "/drones/quad1/kill"],
		["POST", "/fleet/return_home"],
		["POST", "/plugins/dispatch/api/incidents", { lat: 47, lon: 8 }],
	];
	const allowed = [
		["GET", "/drones/quad1"],
		["GET", "/config"],
		["PUT", "/plugins/probe/notes", {}],
	];
	assert.deepEqual(
		await inside(statusesOf, refused),
		refused.map(() => 403),
	);
	assert.deepEqual(
		await inside(statusesOf, allowed),
		allowed.map(() => 200),
	);
	assert.ok(!other.calls.some(({ call }) => call.includes("notes")));
	const done = (await stack.api("GET", "/log")).filter(({ operator }) => operator === "admin");
	assert.deepEqual(
		done.filter(({ command }) => !command.startsWith("plugin_")),
		[],
	);
});

test("a report and an overlay command nothing, and a live view only its own job", () => {
	const scope = (part) => ({ part, plugin: "probe", drone: "quad1", job: { id: "j1" } });
	const post = (part, path, body) => permit(scope(part), { method: "POST", path, body });
	for (const part of ["Report", "overlay"]) {
		assert.equal(post(part, "/drones/quad1/land"), null);
		assert.equal(post(part, "/drones/quad1/job", { plugin: "probe" }), null);
	}
	assert.equal(post("overlay", "/plugins/probe/notes"), null);
	assert.equal(post("Live", "/drones/quad1/land").consent, undefined);
	assert.equal(post("Live", "/drones/quad1/goto").consent.question, "Send goto to quad1?");
	assert.equal(post("Planner", "/drones/quad1/land").consent.question, "Send land to quad1?");
	const end = { method: "DELETE", path: "/drones/quad1/job", body: { id: "j2" } };
	assert.equal(permit(scope("Live"), end).body.id, "j1");
	const read = (path) => permit(scope("Live"), { method: "GET", path });
	assert.ok(read("/jobs?drone=quad1&plugin=probe"));
	for (const path of [
		"/jobs",
		"/jobs/active",
		"/jobs?drone=quad1&plugin=probe&plugin=other",
		"/log",
	])
		assert.equal(read(path), null, path);
});

test("a command of its own needs the operator's word, and one no is final", async (t) => {
	const { page, inside } = await openProbe(t);
	const hold = () => inside(statusesOf, [["POST", "/drones/quad1/hold"]]);
	const holds = async () =>
		(await stack.api("GET", "/log")).filter(({ command }) => command === "hold").length;
	await Promise.all([hold(), button(page.getByRole("dialog"), "Send").click()]);
	await until("the hold in the log", async () => (await holds()) === 1);
	const [statuses] = await Promise.all([
		hold(),
		button(page.getByRole("dialog"), "Cancel").click(),
	]);
	assert.deepEqual([statuses, await hold(), await holds()], [[403], [403], 1]);
});

test("a service that never answers does not keep a safety command waiting", async (t) => {
	const { page, plugin, inside } = await openProbe(t, { "/slow": () => {} });
	await inside(() => {
		for (let n = 0; n < 20; n++) DroneOS.api("POST", `/plugins/probe/slow?${n}`).catch(() => {});
	});
	const open = () => plugin.calls.filter(({ call }) => call === "POST /slow").length;
	await until("its calls", () => open() >= 2);
	await Promise.all([page.waitForResponse(/quad1\/land$/), button(page, "Land").click()]);
	assert.equal(open(), 2);
});
