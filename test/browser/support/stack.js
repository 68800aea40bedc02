/** Real daemons in a folder of their own, on ports that the kernel picks. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const BUILD = resolve(process.env.MUSTER_BUILD ?? "build");
export const PATIENCE_MS = 60_000;

/** Polls until `probe` gives something true, and returns that. */
export async function until(what, probe, patienceMs = PATIENCE_MS) {
	for (const giveUp = Date.now() + patienceMs; Date.now() < giveUp; await sleep(100)) {
		const found = await probe();
		if (found) return found;
	}
	throw new Error(`gave up waiting for ${what}`);
}

const addressIn = (line) => line.match(/127\.0\.0\.1:\d+/)[0];

export class Stack {
	dir = mkdtempSync(join(tmpdir(), "muster-"));
	processes = new Map();
	#tlsFlags = [];

	/** brokerd, jobd, fleetd with these extra flags, and the bundled plugins that are named. */
	static async start({ fleetd = [], plugins = [], tls = false } = {}) {
		const stack = new Stack();
		if (tls) stack.#makeCertificate();
		await stack.spawn("brokerd", "brokerd");
		await stack.spawn("jobd", "jobd");
		await stack.startFleetd(fleetd);
		for (const id of plugins) await stack.spawn(id, `muster-${id}`);
		return stack;
	}

	#makeCertificate() {
		const [certificate, key] = ["certificate.pem", "key.pem"].map((name) => join(this.dir, name));
		const request = "req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /O=test";
		const files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key];
		execFileSync("openssl", [...request.split(" "), ...files], { stdio: "pipe" });
		this.certificate = readFileSync(certificate);
		this.#tlsFlags = ["--tls-cert", certificate, "--tls-key", key];
	}

	/** Starts any program in the stack's folder. Its output goes to LABEL.log. */
	launch(label, program, args) {
		const log = openSync(join(this.dir, `${label}.log`), "a");
		// The kernel ends it with the test: node runs no handler when a file's setup throws.
		const child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], {
			cwd: this.dir,
			env: { PATH: process.env.PATH, MUSTER_DIR: this.dir, MUSTER_READY_FD: "3" },
			stdio: ["pipe", log, log, "pipe"],
		});
		closeSync(log);
		this.processes.set(label, child);
		return child;
	}

	output(label) {
		return readFileSync(join(this.dir, `${label}.log`), "utf8");
	}

	/** Starts one of Muster's programs, and resolves to its readiness line. */
	async spawn(label, program, args = []) {
		const child = this.launch(label, resolve(BUILD, "bin", program), args);
		for await (const line of createInterface(child.stdio[3])) return line;
		throw new Error(`${label} did not start: ${this.output(label)}`);
	}

	/** Has an aircraft's pilot carry out lines such as "consent off", and waits for each. */
	async pilot(name, ...lines) {
		const answers = () => this.output(`${name}.sim`).match(/^.*"event": ?"done".*$/gm) ?? [];
		for (const line of lines) {
			const before = answers().length;
			this.processes.get(`${name}.sim`).stdin.write(`${line}\n`);
			const answer = JSON.parse(await until(line, () => answers()[before]));
			if (!answer.ok) throw new Error(`the pilot could not ${line}: ${answer.reason}`);
		}
	}

	/** A second start takes the first one's address. */
	async startFleetd(flags = []) {
		const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
		const line = await this.spawn("fleetd", "fleetd", [
			"--listen",
			listen,
			...this.#tlsFlags,
			...flags,
		]);
		this.url = `${this.certificate ? "https" : "http"}://${addressIn(line)}`;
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

	/** mavsim (label NAME.sim) behind a real mavlinkd (label NAME) that may arm it. */
	async addMavlinkVehicle(name, firmware, simulator = []) {
		const link = ["--udp", "127.0.0.1:0", "--vehicle", `1=${name}`, "--authority", "arm"];
		const address = addressIn(await this.spawn(name, "mavlinkd", link));
		const flags = ["--firmware", firmware, "--udp", address, ...simulator];
		await this.spawn(`${name}.sim`, "mavsim", flags);
		await this.untilView(name, (view) => view.commands.arm === true && view.position.valid);
	}

	/** rovesim (label NAME.sim) behind a real rovecommd, on loopback addresses of this process's own. */
	async addRover(name) {
		const own = 0x2000 + (process.pid % 0xd000);
		const host = (number) => `127.${own >> 8}.${own & 255}.${number}`;
		const boards = ["core", "nav", "pms", "autonomy"].flatMap((board, at) => [
			"--board",
			`${board}=${host(at + 1)}`,
		]);
		const flags = ["--manifest", "rovesim", ...boards];
		await this.spawn(`${name}.sim`, "rovesim", flags);
		await this.spawn(name, "rovecommd", ["--name", name, "--bind", host(9), ...flags]);
		await this.untilView(name, (view) => view.commands.patrol === true && view.position.valid);
	}

	async untilView(name, holds, patienceMs) {
		let view;
		const probe = async () => {
			view = (await this.api("GET", "/drones")).find((each) => each.name === name);
			return view && holds(view) && view;
		};
		return until(`${name}: ${holds}`, probe, patienceMs).catch((error) => {
			const { mode, position, task } = view ?? {};
			throw new Error(`${error.message}\n${JSON.stringify({ mode, position, task })}`);
		});
	}

	async api(method, path, body, token = this.adminToken) {
		const content = body === undefined ? "" : JSON.stringify(body);
		const request = (this.certificate ? https : http).request(`${this.url}/api/v1${path}`, {
			method,
			headers: { Authorization: `Bearer ${token}`, "Content-Length": Buffer.byteLength(content) },
			ca: this.certificate,
			agent: false,
		});
		const [reply] = await once(request.end(content), "response");
		const answer = await json(reply);
		if (reply.statusCode !== 200)
			throw new Error(`${method} ${path}: ${reply.statusCode} ${answer.detail}`);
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
