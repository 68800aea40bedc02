/** Real peers, which are no part of Muster and run in a network namespace of their own. */
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const UNSHARE = ["--net", ...(process.geteuid() ? ["--map-root-user"] : [])];

function skip(why) {
	test("the real peer", { skip: why }, () => {});
	return null;
}

/**
 * The path in this variable, or null after a skip. Call it first in a file: it runs the file again
 * in a new namespace, and returns only there.
 */
export function peerNamed(variable) {
	if (!process.env[variable]) return skip(`${variable} is not set`);
	if (process.env.MUSTER_ISOLATED) return process.env[variable];
	if (spawnSync("unshare", [...UNSHARE, "ip", "link", "set", "lo", "up"]).status !== 0)
		return skip("cannot make a network namespace");
	const again = [process.execPath, ...process.execArgv, process.argv[1]];
	const { status } = spawnSync(
		"unshare",
		[...UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...again],
		{ stdio: "inherit", env: { ...process.env, MUSTER_ISOLATED: "1" } },
	);
	process.exit(status ?? 1);
}
