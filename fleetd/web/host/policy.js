/** What a plugin's screen may ask of the fleet API in the operator's name. */

import { words } from "../core/format.js";

const BASE = "http://fleet.invalid";
const NEW_INCIDENT = "/plugins/dispatch/api/incidents";
const WRITES = ["POST", "PUT", "PATCH", "DELETE"];
const SITE_READS = ["me", "config", "geofence"];
const VEHICLE_READS = [undefined, "job", "patrol", "sightings", "flights"];
const JOB_COMMANDS = ["hold", "resume", "land", "return_home", "patrol_pause", "patrol_resume"];
const FLIGHT_COMMANDS = [...JOB_COMMANDS, "takeoff", "goto", "orbit", "patrol"];

/** @typedef {Pick<ScreenState, "part" | "plugin" | "drone" | "tab" | "job"> & Pick<PluginInfo, "source">} Scope */
/** @typedef {{method: string, path: string, body?: any}} Call */
/** @typedef {{question: string, detail: string}} Consent What the operator must agree to first. */
/** @typedef {Call & {consent?: Consent, handsOver?: boolean}} Permit */

/** @type {(scope: Scope, parts: string[], query: URLSearchParams) => boolean} */
function mayRead({ plugin, drone, job }, [top, name, topic], query) {
	if (top === "plugins") return name === plugin && topic !== undefined;
	if (top === "drones") return name === drone && VEHICLE_READS.includes(topic);
	if (top !== "jobs") return name === undefined && SITE_READS.includes(top);
	if (name !== undefined) return name === job?.id;
	return `${query.getAll("drone")}` === drone && `${query.getAll("plugin")}` === plugin;
}

/** @type {(scope: Scope, call: Call, action: string) => Permit | null} */
function permitOnVehicle({ part, plugin, drone, job }, call, action) {
	const running = part === "Live" && job;
	if (action === "job" && call.method === "POST") return call.body?.plugin === plugin ? call : null;
	if (action === "job" && call.method === "DELETE")
		return running ? { ...call, body: { reason: call.body?.reason, id: job.id } } : null;
	if (call.method !== "POST" || !FLIGHT_COMMANDS.includes(action)) return null;
	if (running && JOB_COMMANDS.includes(action)) return call;
	const detail = Object.keys(call.body ?? {}).length ? JSON.stringify(call.body) : "";
	return { ...call, consent: { question: `Send ${words(action)} to ${drone}?`, detail } };
}

/** @type {(scope: Scope, call: Call, parts: string[]) => Permit | null} */
function permitWrite(scope, call, [top, name, ...rest]) {
	const isHidden = scope.part === "overlay" || (scope.part === "Work" && !scope.tab);
	if (isHidden || !WRITES.includes(call.method) || !rest.length) return null;
	if (top === "plugins" && name === scope.plugin)
		return rest[0] !== "drones" || rest[1] === scope.drone ? call : null;
	if (scope.source === "bundled" && call.method === "POST" && call.path === NEW_INCIDENT) {
		const detail = "Dispatch may send the nearest free vehicle at once.";
		return { ...call, consent: { question: "Raise an incident there?", detail } };
	}
	const isOwnVehicle = top === "drones" && name === scope.drone && rest.length === 1;
	const startsFollow =
		call.method === "POST" && rest[0] === "job" && call.body?.plugin === "follow";
	if (scope.source === "bundled" && scope.plugin !== "follow" && isOwnVehicle && startsFollow) {
		const detail = scope.part === "Live" ? "Its present job ends." : "It sets off at once.";
		const question = `Follow that ${call.body.args?.label} with ${name}?`;
		return { ...call, handsOver: true, consent: { question, detail } };
	}
	return isOwnVehicle && scope.part !== "Report" ? permitOnVehicle(scope, call, rest[0]) : null;
}

/**
 * The call to make, or null. The path is judged as the browser will send it, dots resolved.
 * @type {(scope: Scope, asked: Call) => Permit | null}
 */
export function permit(scope, { method, path, body }) {
	if (!path.startsWith("/")) return null;
	const url = new URL(BASE + path);
	const parts = url.pathname.split("/").slice(1);
	if (/%(2e|2f|5c|25)/i.test(url.pathname)) return null;
	const call = { method: method.toUpperCase(), path: url.pathname + url.search, body };
	if (call.method !== "GET") return permitWrite(scope, call, parts);
	return mayRead(scope, parts, url.searchParams) ? { ...call, body: undefined } : null;
}
