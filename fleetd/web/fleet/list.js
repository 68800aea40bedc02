import { views } from "../core/fleet.js";
import { number } from "../core/format.js";
import { h, memo, useEffect, useRef, useState } from "../core/react.js";
import { hrefOf, selected } from "../core/route.js";
import { usePart, useStore } from "../core/store.js";
import { Icon, iconOfKind } from "../ui/icons.js";
import { classes, Input } from "../ui/kit.js";
import { Age, Doing, doing, isBatteryLow, Reported, stopMark } from "./state.js";
import { ReleaseAll } from "./stopped.js";

const FEW = 8;

/** @param {{name: string}} props */
function Details({ name }) {
	const view = usePart(views, (all) => all.get(name));
	if (!view) return null;
	const { percent, voltage } = view.battery;
	const charge = percent !== null ? `${number(percent)}%` : voltage && `${number(voltage, 1)} V`;
	const who = view.out_of_service ? "out of service" : (view.job ?? view.controller);
	return h(
		"span",
		{
			className: classes("vehicle-details", (view.failsafe || isBatteryLow(view)) && "needs-care"),
		},
		h(Age, { view }),
		h(
			"span",
			{ className: "doing" },
			h(Doing, { view }),
			stopMark(view) && h("b", { className: "stop-mark" }, ` · ${stopMark(view)}`),
			who && !doing(view).endsWith(who) && h("span", { className: "who" }, ` · ${who}`),
		),
		h("span", { className: "charge" }, h(Reported, { view, group: "battery" }, charge)),
	);
}

/** Only rows that can be seen follow their vehicle, so a long list costs no more than a short one. */
const Row = memo((/** @type {{name: string, tab: string, current: boolean}} */ props) => {
	const { name, tab, current } = props;
	const ref = useRef(/** @type {HTMLElement | null} */ (null));
	const [inSight, setInSight] = useState(false);
	const kind = usePart(views, (all) => all.get(name)?.kind ?? "");
	const site = usePart(views, (all) => all.get(name)?.site);
	useEffect(() => {
		const observer = new IntersectionObserver((seen) => setInSight(!!seen.at(-1)?.isIntersecting));
		if (ref.current) observer.observe(ref.current);
		return () => observer.disconnect();
	}, []);
	useEffect(() => {
		if (current) ref.current?.scrollIntoView({ block: "nearest", inline: "nearest" });
	}, [current]);
	return h(
		"a",
		{ ref, className: "vehicle", href: hrefOf("fleet", name, tab), "aria-current": current },
		h(Icon, { name: iconOfKind(kind) }),
		h("strong", null, name, site && h("small", null, ` ${site}`)),
		inSight && h(Details, { name }),
	);
});

/** @param {{tab: string}} props */
export function VehicleList({ tab }) {
	const [filter, setFilter] = useState("");
	const current = useStore(selected);
	const count = usePart(views, (all) => all.size);
	const online = usePart(views, (all) => [...all.values()].filter((view) => view.online).length);
	const names = usePart(views, (all) =>
		[...all.values()]
			.filter(({ name, site, kind, job }) =>
				[name, site, kind, job].some((word) => word?.includes(filter.trim().toLowerCase())),
			)
			.map(({ name }) => name)
			.join(" "),
	);
	return h(
		"nav",
		{ className: "vehicles", "aria-label": "Vehicles" },
		h(
			"header",
			null,
			h("h3", null, "Vehicles"),
			h("span", { className: "online" }, `${online} of ${count} online`),
		),
		h(ReleaseAll),
		(count > FEW || filter) &&
			h(Input, {
				type: "search",
				"aria-label": "Find a vehicle",
				placeholder: "Name, site or job",
				value: filter,
				onChange: setFilter,
			}),
		h(
			"div",
			{ className: "vehicle-rows" },
			names
				.match(/\S+/g)
				?.map((name) => h(Row, { key: name, name, tab, current: name === current })),
		),
	);
}
