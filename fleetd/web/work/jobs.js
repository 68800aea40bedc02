/** Every vehicle's job or task in one list, and those that wait for a release. */
import { views } from "../core/fleet.js";
import { Fragment, h, useState } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { useStore } from "../core/store.js";
import { Age, Doing } from "../fleet/state.js";
import { Stopped } from "../fleet/stopped.js";
import { isAtWork, Work } from "../fleet/summary.js";
import { Button, Empty, Section } from "../ui/kit.js";

/** Each row is drawn again with every report. */
const LISTED_AT_ONCE = 25;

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

/** @param {{title: string, some: View[]}} props */
function List({ title, some }) {
	const [listed, setListed] = useState(LISTED_AT_ONCE);
	if (!some.length) return null;
	return h(
		Section,
		{ title: `${title} (${some.length})` },
		h("ul", { className: "work-rows" }, some.slice(0, listed).map(rowOf)),
		some.length > listed &&
			h(Button, { onClick: () => setListed(listed + LISTED_AT_ONCE) }, "Show more"),
	);
}

export function JobsTab() {
	const all = [...useStore(views).values()];
	const working = all.filter(isAtWork);
	const stopped = all.filter((view) => view.stopped && !isAtWork(view));
	return h(
		Fragment,
		null,
		h(List, { title: "At work", some: working }),
		!working.length &&
			h(Empty, { title: "No vehicle is at work" }, "Start a job from a vehicle in the Fleet view."),
		h(List, { title: "Waiting for release", some: stopped }),
	);
}
