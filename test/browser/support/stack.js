/** Real daemons in a folder of their own, on ports that the kernel picks. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const BUILD = resolve(process.env.MUSTER_BUILD ?? "build");
export const PATIENCE_MS = 60_000;

/** Polls until `probe` gives something true, and returns that. */
export async function until(what, probe) {
	for (const giveUp = Date.now() + PATIENCE_MS; Date.now() < giveUp; await sleep(100)) {
		const found = await probe();
		if (found) return found;
	}
	throw new Error(`gave up waiting for ${what}`);
}

const addressIn = (line) => line.match(/127\.0\.0\.1:\d+/)[0];

export class Stack {
	dir = mkdtempSync(join(tmpdir(), "muster-"));
	processes = new Map();

	/** brokerd, jobd, fleetd with these extra flags, and the bundled plugins that are named. */
	static async start({ fleetd = [], plugins = [] } = {}) {
		const stack = new Stack();
		process.on("exit", () => {
			for (const child of stack.processes.values()) child.kill("SIGKILL");
		});
		await stack.spawn("brokerd", "brokerd");
		await stack.spawn("jobd", "jobd");
		await stack.startFleetd(fleetd);
		for (const id of plugins) await stack.spawn(id, `muster-${id}`);
		return stack;
	}

	/** Resolves to the program's readiness line. Its output goes to LABEL.log. */
	async spawn(label, program, args = []) {
		const path = join(this.dir, `${label}.log`);
		const log = openSync(path, "a");
		const child = spawn(resolve(BUILD, "bin", program), args, {
			env: { PATH: process.env.PATH, MUSTER_DIR: this.dir, MUSTER_READY_FD: "3" },
			stdio: ["ignore", log, log, "pipe"],
		});
		closeSync(log);
		this.processes.set(label, child);
		for await (const line of createInterface(child.stdio[3])) return line;
		throw new Error(`${label} did not start: ${readFileSync(path, "utf8")}`);
	}

	/** A second start takes the first one's address. */
	async startFleetd(flags = []) {
		const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
		const line = await this.spawn("fleetd", "fleetd", ["--listen", listen, ...flags]);
		this.url = `http://${addressIn(line)}`;
		this.adminToken = readFileSync(join(this.dir, "admin.token"), "utf8").trim();
	}

	/** A simulator (label NAME.sim) behind a real mspd (label NAME), ready to fly. */
	async addAircraft(name, options = {}) {
		const { airframe = "copter", authority = "modes", home = "47,8,450", timeScale = 5 } = options;
		const { pilot = "auto" } = options;
		const line = await this.spawn(`${name}.sim`, "mspsim", [
			...["--airframe", airframe, "--udp", "127.0.0.1:0", "--home", home, "--pilot", pilot],
			...["--time-scale", `${timeScale}`, "--set", "nav_wp_mission_restart=START"],
			...(options.simulator ?? []),
		]);
		await this.spawn(name, "mspd", [
			...["--name", name, "--udp", addressIn(line), "--bind", "127.0.0.1:0"],
			...["--authority", authority],
		]);
		await this.untilView(name, (view) => view.commands.patrol === true && view.position.valid);
	}

	untilView(name, holds) {
		return until(`${name}: ${holds}`, async () => {
			const view = (await this.api("GET", "/drones")).find((each) => each.name === name);
			return view && holds(view) && view;
		});
	}

	async api(method, path, body, token = this.adminToken) {
		const reply = await fetch(`${this.url}/api/v1${path}`, {
			method,
			headers: { Authorization: `Bearer ${token}` },
			body: body === undefined ? undefined : JSON.stringify(body),
		});
		const answer = await reply.json();
		if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${answer.detail}`);
		return answer;
	}

	/** Resolves to the new operator's token. */
	async addOperator(name, role = "pilot") {
		return (await this.api("POST", "/operators", { name, role })).token;
	}

	signal(label, signal) {
		this.processes.get(label).kill(signal);
	}

	async stop(label) {
		const child = this.processes.get(label);
		this.processes.delete(label);
		if (child.exitCode !== null || child.signalCode) return;
		child.kill("SIGTERM");
		child.kill("SIGCONT");
		await once(child, "exit");
	}

	async close() {
		for (const label of [...this.processes.keys()].reverse()) await this.stop(label);
	}
}
