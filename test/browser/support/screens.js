/** Plugins' screens, and a plugin service that a test makes up. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { button } from "./browser.js";

/** The frame of the screen that is in sight. */
export const screenOf = (page) => page.frameLocator("iframe.screen:not([hidden])");

/** By the keyboard: under load, a click can reach a frame before the browser knows its new place. */
export const press = (screen, name) =>
	screen.getByRole("button", { name, exact: true, disabled: false }).press("Enter");

export const unfold = (screen, title) =>
	screen.locator("summary", { hasText: title }).press("Enter");

export const notice = (page, words) => page.locator(".notice", { hasText: words });

export async function openPlanner(page, name) {
	await button(page, name).click();
	return screenOf(page);
}

/** Answers the map's prompt with metres north and east of home, such as "40, -25". */
export async function typePlaces(page, ...places) {
	const prompt = page.locator(".map-prompt[data-asking=true]");
	await button(prompt, "Type coordinates").click();
	await prompt.getByLabel("Units").selectOption("metres");
	for (const place of places) {
		const asked = await prompt.getByRole("status").textContent();
		await prompt.getByLabel("Coordinates", { exact: true }).fill(place);
		await button(prompt, "Add").click();
		await prompt.getByText(asked, { exact: true }).waitFor({ state: "detached" });
	}
	const toggle = page.getByRole("button", { name: "Type coordinates", pressed: true });
	if (await toggle.count()) await toggle.click();
}

/** Resolves to the name and text of the file that pressing this saves. */
export async function saved(page, control) {
	const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
	return {
		name: download.suggestedFilename(),
		text: await readFile(await download.path(), "utf8"),
	};
}

/**
 * A plugin on loopback that accepts every job and flies nothing, until the test `t` ends.
 * `routes` maps a path, with or without its method, to text, JSON or a function of the response.
 */
export async function installPlugin(t, stack, manifest, routes = {}) {
	const calls = [];
	const server = createServer(async (request, response) => {
		const { pathname } = new URL(request.url, "http://localhost");
		const call = `${request.method} ${pathname}`;
		calls.push({ call, body: await text(request) });
		const otherwise = pathname.startsWith("/jobs") ? { text: "at work" } : undefined;
		const answer = routes[call] ?? routes[pathname] ?? otherwise;
		if (typeof answer === "function") return answer(response);
		response.statusCode = answer === undefined ? 404 : 200;
		const isBytes = typeof answer === "string" || Buffer.isBuffer(answer);
		response.end(isBytes ? answer : JSON.stringify(answer ?? { detail: "no such route" }));
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	const service_url = `http://127.0.0.1:${server.address().port}`;
	const ui = routes["/ui/job.js"] && "/ui/job.js";
	const install = (changes) =>
		stack.api("POST", "/plugins", { service_url, ui, ...manifest, ...changes });
	const remove = async () => {
		for (const job of Object.values(await stack.api("GET", "/jobs/active")))
			if (job.plugin === manifest.id) await stack.api("DELETE", `/drones/${job.drone}/job`, {});
		await stack.api("DELETE", `/plugins/${manifest.id}`);
	};
	t.after(async () => {
		if ((await stack.api("GET", "/plugins")).some(({ id }) => id === manifest.id)) await remove();
		server.close().closeAllConnections();
	});
	const { token } = await install();
	return { token, routes, calls, install, remove };
}

/** A screen whose planner is this expression, which may use `ctx` and DroneOS's members. */
export const moduleWith = (planner) => ({
	"/ui/job.js": `const { React, h, api, command } = window.DroneOS;
		export default { Planner({ ctx }) { window.ctx = ctx; return ${planner}; } };`,
});
