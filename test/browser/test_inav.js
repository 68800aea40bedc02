/** The page with iNAV's own SITL, which flies in real time. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { resolve } from "node:path";
import { test } from "node:test";
import { button, dock, openPage, screenshot, startStack } from "./support/browser.js";
import { peerNamed } from "./support/peer.js";
import { notice } from "./support/screens.js";
import { until } from "./support/stack.js";

const SITL = peerNamed("INAV_SITL");
const WORLD = resolve(process.env.MUSTER_SHARED ?? "../shared", "tools/inav_sitl_world.py");
const FLIGHT_MS = 180_000;
const RESTART = "set nav_wp_mission_restart = START";
const HAND_OVER = ["arm", "wait 1", "consent on", "wait 1", "mode hold", "wait 0.3", "ch 3 1500"];

/** Stands between mspd and the SITL's second UART, and loses every byte while it is not `on`. */
async function startRadio(t) {
	const radio = { on: true };
	const server = createServer({ noDelay: true }, (ground) => {
		const air = connect({ port: 5761, host: "127.0.0.1", noDelay: true });
		for (const [from, to] of [
			[ground, air],
			[air, ground],
		]) {
			from.on("data", (bytes) => radio.on && to.write(bytes));
			from.on("error", () => to.destroy()).on("close", () => to.destroy());
		}
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	t.after(() => void server.close());
	return Object.assign(radio, { address: `127.0.0.1:${server.address().port}` });
}

async function returnThroughGap(t) {
	const stack = await startStack();
	stack.launch("sitl", SITL, [`--path=${stack.dir}/eeprom.bin`]);
	stack.launch("quad1.sim", "python3", [WORLD, "5760", "--airframe", "copter", "--cli", RESTART]);
	await until("the SITL", () => stack.output("quad1.sim").includes('"ready"'), FLIGHT_MS);
	const radio = await startRadio(t);
	const flags = ["--name", "quad1", "--tcp", radio.address, "--authority", "modes"];
	await stack.spawn("quad1", "mspd", flags);
	await stack.untilView("quad1", (view) => view.commands.takeoff === true);

	const page = await openPage(t, stack, { at: "#/fleet/quad1/manual" });
	page.setDefaultTimeout(FLIGHT_MS);
	await button(page, "Take off").click();
	await button(page.getByRole("dialog"), "Take off").click();
	await notice(page, "quad1 needs its pilot").waitFor();
	await stack.pilot("quad1", ...HAND_OVER);
	await stack.untilView("quad1", ({ task }) => task?.outcome === "done", FLIGHT_MS);
	await button(page, "Go to").click();
	await button(page, "Type coordinates").click();
	await page.getByLabel("Units").selectOption("metres");
	await page.getByLabel("Coordinates", { exact: true }).fill("150, 0");
	await page.keyboard.press("Enter");
	await stack.untilView("quad1", ({ position }) => position.north > 140, FLIGHT_MS);

	await button(dock(page), "Return").click();
	await dock(page).getByText("Returning").waitFor();
	await stack.untilView("quad1", ({ velocity }) => velocity.north < -2, FLIGHT_MS);
	radio.on = false;
	await dock(page).getByText("No contact").waitFor();
	await notice(page, "lost while it was armed").waitFor();
	await page.getByText(/last seen at [1-9][\d.]* m\/s/).waitFor();
	assert.doesNotMatch(await dock(page).locator(".dock-vehicle").innerText(), /Holding|Stopped/);
	await page.getByText("Sent home by admin").waitFor();
	await screenshot(page, "inav-gap");

	radio.on = true;
	await notice(page, "is back").waitFor();
	await dock(page).getByText("Returning").waitFor();
	await dock(page).getByText("Disarmed").waitFor();
	const { position } = await stack.api("GET", "/drones/quad1");
	assert.ok(Math.hypot(position.north, position.east) < 10, JSON.stringify(position));
	assert.equal(await notice(page, "ended early").count(), 0);
	assert.equal(await notice(page, "is back").count(), 1);
	await screenshot(page, "inav-home");
}

const skip = !existsSync(WORLD) && `${WORLD} is absent`;
if (SITL)
	test("a return is followed through a radio gap, to its landing", { skip }, returnThroughGap);
