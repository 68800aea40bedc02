/** Why a job would be refused, as far as a vehicle's view tells. The arbiter has the last word. */
import { sentence, words } from "../core/format.js";

/** An aircraft on the ground can do none of these yet, but one that can take off will. */
const AFTER_TAKEOFF = ["goto", "orbit", "hold", "land", "return_home"];

/** @type {(view: View, command: string) => string} */
function whyNot(view, command) {
	const answer = view.commands[command] ?? "it has no such command";
	return answer === true ? "" : `No ${words(command)}: ${answer}`;
}

/** @type {(view: View, plugin: PluginInfo) => string} Empty if the vehicle can do this kind of job. */
export function unfitness(view, { available, onboard_mode: mode, needs }) {
	if (!available) return "Its service is not running";
	const onboard = view.capabilities?.modes.find(({ name }) => name === mode);
	if (mode && mode !== "PATROL" && !onboard?.heartbeat_fresh)
		return `The vehicle does not run the onboard mode ${mode}`;
	const all = [...(mode === "PATROL" ? ["patrol"] : []), ...(needs ?? [])];
	const takesOff = all.includes("takeoff") && view.landed_state !== "AIRBORNE";
	const now = all.filter((command) => !(takesOff && AFTER_TAKEOFF.includes(command)));
	return now.map((command) => whyNot(view, command)).find(Boolean) ?? "";
}

/** @type {(view: View, who: Me | null, isCutOff: boolean) => string} What stands against every job; empty if nothing. */
export function obstacle(view, who, isCutOff) {
	const { name, controller, out_of_service: grounded } = view;
	if (who?.role === "viewer") return "Viewers cannot start a job";
	if (isCutOff) return "No contact with the server";
	if (!view.online) return `${name} is offline`;
	if (!view.arbiter_online) return "The arbiter is away";
	if (typeof grounded === "string") return sentence(`out of service${grounded && `: ${grounded}`}`);
	if (view.failsafe) return `${name} is in failsafe`;
	if (controller && controller !== who?.operator) return `${controller} has control of ${name}`;
	return "";
}
