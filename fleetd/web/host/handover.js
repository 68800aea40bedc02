/** Starts another plugin's job in place of the one whose screen asks for it. */
import { ApiError, safetyCommandsSent } from "../core/api.js";
import { plugins } from "../core/events.js";
import { unfitness } from "../job/fitness.js";
import { writeFor } from "./calls.js";

/**
 * The page does both steps, because the screen is closed when its job ends.
 * @type {(state: ScreenState, start: import("./policy.js").Call) => Promise<Response>}
 */
export async function handOver({ plugin, drone, d, job }, start) {
	const next = plugins.value.find(({ id }) => id === start.body.plugin);
	const against = next ? d && unfitness(d, next) : "it is not installed";
	if (against)
		throw new ApiError(`${next?.name ?? start.body.plugin} cannot start: ${against}`, 409);
	const mustEnd = job?.status === "running";
	// Ending a job counts as a safety command itself.
	const safetyCommands = safetyCommandsSent.value + Number(mustEnd);
	if (mustEnd) {
		const body = { id: job.id, reason: `handed over to ${next?.name}` };
		await writeFor(plugin, { method: "DELETE", path: `/drones/${drone}/job`, body });
	}
	if (safetyCommandsSent.value !== safetyCommands)
		throw new ApiError("not started, because a safety command came first", 409);
	return writeFor(plugin, start);
}
