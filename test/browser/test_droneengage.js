/** A module made with DroneEngage's own Python library, on the Modules page. */
import { spawn } from "node:child_process";
import { test } from "node:test";
import { openPage, screenshot, startStack } from "./support/browser.js";
import { peerNamed } from "./support/peer.js";

const LIBRARY = peerNamed("DE_PYTHON_CLIENT");
const MODULE = `
import sys, time
sys.path.insert(0, sys.argv[1])
from de_module import CModule
module = CModule()
module.defineModule("gen", "weather", "weather-key", "1.2.3", [])
module.init("127.0.0.1", 60000, "127.0.0.1", 61111, 8192)
time.sleep(300)
`;

if (LIBRARY) {
	const stack = await startStack();
	await stack.stop("brokerd");
	await stack.spawn("brokerd", "brokerd", ["--de-listen", "127.0.0.1:60000=quad1"]);

	test("a DroneEngage module shows as alive, and as silent once it has gone", async (t) => {
		const module = spawn("python3", ["-B", "-c", MODULE, LIBRARY], {
			cwd: stack.dir,
			stdio: ["ignore", "ignore", "inherit"],
		});
		t.after(() => module.kill("SIGKILL"));
		const page = await openPage(t, stack, { at: "#/modules" });
		const rows = page.getByRole("table", { name: "DroneEngage modules" }).getByRole("row");
		await rows.filter({ hasText: /^weatherquad1Alivegen 1\.2\.3/ }).waitFor();
		await screenshot(page, "modules-droneengage");
		module.kill("SIGKILL");
		await rows.filter({ hasText: /^weatherquad1Silent for/ }).waitFor();
		await page.getByText("Not running or not answering: weather").waitFor();
	});
}
