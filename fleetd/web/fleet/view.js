/** The Fleet view: the list, the live map and the selected vehicle's panel. */
import { isAdmin } from "../core/api.js";
import { homeOf, placeOf, views } from "../core/fleet.js";
import { h, useEffect, useState } from "../core/react.js";
import { go, selected } from "../core/route.js";
import { usePart, useStore } from "../core/store.js";
import { JobOverlay } from "../job/overlay.js";
import { liveMap } from "../map/field.js";
import { FenceOverlay, RoutesOverlay, SightingsOverlay } from "../map/overlays.js";
import { toLeaflet } from "../map/shapes.js";
import { addTraffic } from "../map/traffic.js";
import { MapView } from "../map/view.js";
import { Button } from "../ui/kit.js";
import { FenceEditor, useHasFenceDraft } from "./fence.js";
import { VehicleList } from "./list.js";
import { VehiclePanel } from "./panel.js";

const map = liveMap.leaflet;
let hasFitted = false;

const vehiclePlaces = () => [...views.value.values()].flatMap((view) => placeOf(view) ?? []);
const showEverything = () => liveMap.fit([...vehiclePlaces(), ...liveMap.places()]);

/** @param {string | null} name */
function positionOf(name) {
	const view = views.value.get(name ?? "");
	const place = view && placeOf(view);
	return place ? toLeaflet(place) : null;
}

/** Keeps the vehicle in the middle of the map until that is dragged. @param {{name: string | null}} props */
function FollowButton({ name }) {
	const [follows, setFollows] = useState(false);
	useEffect(() => {
		const at = positionOf(name);
		if (at && hasFitted && !map.getBounds().contains(at)) map.panTo(at);
	}, [name]);
	useEffect(() => {
		if (!follows) return;
		const keepUp = () => {
			const at = positionOf(name);
			if (at && !map.getBounds().pad(-0.35).contains(at)) map.panTo(at);
		};
		const stop = () => setFollows(false);
		const unwatch = views.watch(keepUp);
		map.on("dragstart", stop);
		return () => {
			unwatch();
			map.off("dragstart", stop);
		};
	}, [name, follows]);
	const label = "Follow the vehicle";
	return h(Button, {
		icon: "follow",
		label,
		pressed: follows,
		onClick: () => setFollows(!follows),
	});
}

/** The map with the vehicles on it. @param {{home: LatLon | null, children?: React.ReactNode}} props */
export function LiveMap({ home, children }) {
	const anyPlaced = usePart(views, (all) => [...all.values()].some(placeOf));
	useEffect(() => addTraffic(liveMap), []);
	useEffect(() => {
		if (anyPlaced && !hasFitted) showEverything();
		hasFitted ||= anyPlaced;
	}, [anyPlaced]);
	return h(MapView, { field: liveMap, home, onFit: showEverything }, children);
}

/** @param {{path: string[]}} props */
export function FleetView({ path: [, tab = "job"] }) {
	const name = useStore(selected);
	const home = usePart(views, () => homeOf(name ?? ""));
	const editsFence = tab === "fence" && isAdmin();
	const hasFenceDraft = useHasFenceDraft();
	const toggleFence = () => go("fleet", name ?? "-", editsFence ? null : "fence");
	return h(
		"div",
		{ className: "fleet" },
		h(VehicleList, { tab: editsFence ? "job" : tab }),
		h(
			LiveMap,
			{ home },
			h(FollowButton, { name }),
			isAdmin() &&
				h(Button, {
					icon: "fence",
					label: "Edit the fence",
					className: hasFenceDraft ? "unsaved" : undefined,
					pressed: editsFence,
					onClick: toggleFence,
				}),
		),
		editsFence ? h(FenceEditor, { home, onClose: toggleFence }) : h(VehiclePanel, { name, tab }),
		!editsFence && h(FenceOverlay),
		h(RoutesOverlay),
		h(JobOverlay, { name }),
		h(SightingsOverlay),
	);
}
