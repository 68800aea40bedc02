/** What a plugin's screen may ask of the fleet API in the operator's name. */

const BASE = "http://fleet.invalid";
const WRITES = ["POST", "PUT", "PATCH", "DELETE"];
const SITE_READS = ["me", "config", "geofence"];
const VEHICLE_READS = [undefined, "job", "patrol", "sightings", "flights"];
const JOB_COMMANDS = ["hold", "resume", "land", "return_home", "patrol_pause", "patrol_resume"];
const FLIGHT_COMMANDS = [...JOB_COMMANDS, "takeoff", "goto", "orbit", "patrol"];

/** @typedef {Pick<ScreenState, "part" | "plugin" | "drone" | "job">} Scope */
/** @typedef {{method: string, path: string, body?: any}} Call */
/** @typedef {Call & {needsConsent?: string}} Permit The name of a command to confirm first. */

/** @type {(scope: Scope, parts: string[], query: URLSearchParams) => boolean} */
function mayRead({ plugin, drone, job }, [top, name, topic], query) {
	if (top === "plugins") return name === plugin && topic !== undefined;
	if (top === "drones") return name === drone && VEHICLE_READS.includes(topic);
	if (top !== "jobs") return name === undefined && SITE_READS.includes(top);
	if (name !== undefined) return name === job?.id;
	return `${query.getAll("drone")}` === drone && `${query.getAll("plugin")}` === plugin;
}

/** @type {(scope: Scope, call: Call, action: string) => Permit | null} */
function permitOnVehicle({ part, plugin, job }, call, action) {
	const running = part === "Live" && job;
	if (action === "job" && call.method === "POST") return call.body?.plugin === plugin ? call : null;
	if (action === "job" && call.method === "DELETE")
		return running ? { ...call, body: { reason: call.body?.reason, id: job.id } } : null;
	if (call.method !== "POST" || !FLIGHT_COMMANDS.includes(action)) return null;
	return running && JOB_COMMANDS.includes(action) ? call : { ...call, needsConsent: action };
}

/** @type {(scope: Scope, call: Call, parts: string[]) => Permit | null} */
function permitWrite(scope, call, [top, name, ...rest]) {
	if (scope.part === "overlay" || !WRITES.includes(call.method) || !rest.length) return null;
	if (top === "plugins" && name === scope.plugin)
		return rest[0] !== "drones" || rest[1] === scope.drone ? call : null;
	const isOwnVehicle = top === "drones" && name === scope.drone && rest.length === 1;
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
