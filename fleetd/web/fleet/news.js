/** Events that an operator must not miss, whichever vehicle or view is open. */
import { me } from "../core/api.js";
import { onEvent } from "../core/events.js";
import { views } from "../core/fleet.js";
import { words } from "../core/format.js";
import { notify } from "../ui/notices.js";

/** @type {Map<string, View>} */
let before = new Map();

/** @param {View} view */
function compare(view) {
	const { name, controller, online, failsafe, failsafe_reasons } = view;
	const last = before.get(name);
	if (!last) return;
	if (failsafe && !last.failsafe)
		notify(`${name} is in failsafe`, failsafe_reasons.map(words).join(", "), "bad");
	if (last.armed && last.online && !online)
		notify(`Contact with ${name}`, "lost while it was armed", "bad");
	if (view.armed && online && !last.online) notify(`Contact with ${name}`, "it is back", "ok");
	if (
		last.controller === me.value?.operator &&
		controller &&
		controller !== last.controller &&
		!view.job
	)
		notify(`Control of ${name}`, `it has passed to ${controller}`, "warn");
}

/** @param {Entry & {job?: Job}} entry */
function hear({ command, job }) {
	if (command === "job_end" && (job?.result === "failed" || job?.result === "failsafe"))
		notify(`The ${job.plugin} job of ${job.drone} failed`, job.reason, "bad");
}

/** Returns what stops it. */
export function followNews() {
	const unlisten = onEvent(hear);
	const unwatch = views.watch(() => {
		for (const view of views.value.values()) compare(view);
		before = views.value;
	});
	return () => {
		unlisten();
		unwatch();
		before = new Map();
	};
}
