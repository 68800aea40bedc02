/** Every vehicle's job or task in one list, and those that wait for a release. */
import { views } from "../core/fleet.js";
import { Fragment, h } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { useStore } from "../core/store.js";
import { Age, Doing } from "../fleet/state.js";
import { Stopped } from "../fleet/stopped.js";
import { isAtWork, Work } from "../fleet/summary.js";
import { Empty, Section } from "../ui/kit.js";

/** @param {View} view */
const rowOf = (view) =>
	h(
		"li",
		{ key: view.name },
		h(
			"div",
			{ className: "row" },
			h("a", { href: hrefOf("fleet", view.name) }, h("strong", null, view.name)),
			h("span", { className: "grow muted" }, h(Doing, { view })),
			h(Age, { view }),
		),
		h(Stopped, { view }),
		h(Work, { view }),
	);

/** @type {(title: string, some: View[]) => React.ReactNode} */
const listOf = (title, some) =>
	some.length > 0 &&
	h(
		Section,
		{ title: `${title} (${some.length})` },
		h("ul", { className: "work-rows" }, some.map(rowOf)),
	);

export function JobsTab() {
	const all = [...useStore(views).values()];
	const working = all.filter(isAtWork);
	const stopped = all.filter((view) => view.stopped && !isAtWork(view));
	return h(
		Fragment,
		null,
		listOf("At work", working) ||
			h(Empty, { title: "No vehicle is at work" }, "Start a job from a vehicle in the Fleet view."),
		listOf("Stopped", stopped),
	);
}
