import { homeOf, placeOf, views } from "../core/fleet.js";
import { h, useEffect } from "../core/react.js";
import { selected } from "../core/route.js";
import { usePart, useStore } from "../core/store.js";
import { liveMap } from "../map/field.js";
import { MapView } from "../map/view.js";
import { VehicleList } from "./list.js";
import { VehiclePanel } from "./panel.js";

/** @param {{path: string[]}} props */
export function FleetView({ path: [, tab] }) {
	const name = useStore(selected);
	const home = usePart(views, () => homeOf(name ?? ""));
	const first = usePart(views, (all) => all.keys().next().value);
	useEffect(() => {
		if (!name && first) selected.set(first);
		liveMap.fit([...views.value.values()].flatMap((view) => placeOf(view) ?? []));
	}, [name, first]);
	return h(
		"div",
		{ className: "fleet" },
		h(VehicleList, { tab }),
		h(MapView, { field: liveMap, home }),
		h(VehiclePanel, { name, tab }),
	);
}
