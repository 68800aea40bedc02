import { jobs } from "../core/events.js";
import { h } from "../core/react.js";
import { Store, usePart } from "../core/store.js";
import { Screen } from "../host/screen.js";
import { liveMap } from "../map/field.js";
import { usePlugin } from "./result.js";

/** What the plugin's screen says of the selected vehicle's job. */
export const screenStatus = new Store({ job: "", text: "" });

/** Keeps the shapes of a vehicle's running job on the map, whatever tab is open. @param {{name: string | null}} props */
export function JobOverlay({ name }) {
	const job = usePart(jobs, (all) => all[name ?? ""]);
	const plugin = usePlugin(job?.plugin);
	if (!job || !plugin?.ui) return null;
	const onStatus = (/** @type {string} */ text) => screenStatus.set({ job: job.id, text });
	return h(Screen, {
		key: job.id,
		plugin,
		part: "overlay",
		drone: job.drone,
		job,
		map: liveMap,
		onStatus,
	});
}
