import { jobs } from "../core/events.js";
import { h } from "../core/react.js";
import { usePart } from "../core/store.js";
import { Empty } from "../ui/kit.js";

/** @param {{view: View}} props */
export function JobTab({ view }) {
	const job = usePart(jobs, (all) => all[view.name]);
	return h(Empty, { title: job ? job.plugin : "No job" }, job?.text);
}
