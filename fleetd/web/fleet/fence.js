/** The geofence's editor, which takes the vehicle panel's place. */

import { api, useApi } from "../core/api.js";
import { fencePath, useEvents } from "../core/events.js";
import { views } from "../core/fleet.js";
import { latLon, plural, time } from "../core/format.js";
import { distance } from "../core/geo.js";
import { keptStore } from "../core/kept.js";
import { h, useEffect, useState } from "../core/react.js";
import { usePart } from "../core/store.js";
import { fenceShape, useShapes } from "../map/overlays.js";
import { Button, Field, Input, Note, Problem, Section } from "../ui/kit.js";
import { confirm, notify, run } from "../ui/notices.js";

const TITLE = "Geofence";
const REREAD_MS = 3000;
const CEILING = { min: 5, max: 10_000 };

/**
 * @typedef {object} Draft
 * @property {number[][][]} areas The allowed area, then the exclusion zones.
 * @property {string} ceiling
 * @property {number} replaces The revision of the fence that it was made from.
 */

/** Changes that are not saved yet, by the path of their site's fence. */
const drafts = keptStore("fence-drafts", /** @type {Record<string, Draft | undefined>} */ ({}));

/** @type {(path: string, draft?: Draft) => void} */
const setDraft = (path, draft) => drafts.set({ ...drafts.value, [path]: draft });

export const useHasFenceDraft = () => usePart(drafts, (all) => Object.values(all).some(Boolean));

/** @type {(saved: Fence | null) => Draft} */
const draftOf = (saved) => ({
	areas: saved ? [saved.inclusion, ...saved.exclusions] : [[]],
	ceiling: `${saved?.max_altitude_m ?? 60}`,
	replaces: saved?.revision ?? 0,
});

/** @type {(pair: number[]) => LatLon} */
const placeOf = ([lat, lon]) => ({ lat, lon });

/** The names that refusals use. @param {number} at */
const areaName = (at) => (at === 0 ? "Allowed area" : `Exclusion zone ${at}`);

/** @type {(points: number[][], place: LatLon) => number} Where it lengthens the outline least. */
function bestSlot(points, place) {
	const detours = points.map((point, at) => {
		const [from, to] = [point, points[(at + 1) % points.length]].map(placeOf);
		return distance(from, place) + distance(place, to) - distance(from, to);
	});
	return detours.indexOf(Math.min(...detours)) + 1;
}

/** @param {Draft} draft What keeps it from being saved, if anything. */
function lackOf({ areas, ceiling }) {
	const short = areas.findIndex((points) => points.length < 3);
	if (short >= 0) return `${areaName(short)} needs three corners or more.`;
	const { min, max } = CEILING;
	return Number(ceiling) >= min && Number(ceiling) <= max
		? ""
		: `The ceiling must be ${min} to ${max} m.`;
}

/** @type {(path: string, draft: Draft) => Promise<{message: string}>} */
async function store(path, { areas: [inclusion, ...exclusions], ceiling, replaces }) {
	const fence = { inclusion, exclusions, max_altitude_m: Number(ceiling) };
	const { conflicts } = await api("PUT", `${path}&replaces=${replaces}`, fence);
	const lines = Object.entries(conflicts ?? {}).map(([name, why]) => `${name}: ${why}`);
	if (lines.length) notify("Jobs under way break the new fence", lines.join("\n"), "bad");
	return { message: "saved" };
}

/** @param {{saved: Fence | null, onTheirs: () => void, onMine: () => void}} props */
const ChangedMeanwhile = ({ saved, onTheirs, onMine }) =>
	h(
		Note,
		{ tone: "warn" },
		h(
			"p",
			{ role: "alert" },
			saved
				? `${saved.by} saved another fence at ${time(saved.updated ?? "")}, while you were editing. It is dashed on the map.`
				: "The fence was removed while you were editing.",
		),
		h(
			"div",
			{ className: "row" },
			h(Button, { onClick: onTheirs }, "Drop mine"),
			h(Button, { onClick: onMine }, "Keep mine"),
		),
	);

/** @param {{points: number[][], onChange: (points: number[][]) => void}} props */
const Corners = ({ points, onChange }) =>
	h(
		"ol",
		{ className: "corners" },
		points.map((point, at) =>
			h(
				"li",
				{ key: at },
				h("b", null, at + 1),
				h("span", { className: "grow figures" }, latLon(placeOf(point))),
				h(Button, {
					kind: "quiet",
					icon: "close",
					label: `Remove corner ${at + 1}`,
					onClick: () => onChange(points.toSpliced(at, 1)),
				}),
			),
		),
	);

/** @typedef {{home: LatLon | null, onClose: () => void}} EditorProps */

/** @param {EditorProps & {path: string, saved: Fence | null}} props */
function Editor({ home, onClose, path, saved }) {
	const current = draftOf(saved);
	const draft = usePart(drafts, (all) => all[path]) ?? current;
	const { areas, ceiling } = draft;
	const isOutdated = draft.replaces !== current.replaces;
	const edit = (/** @type {Partial<Draft>} */ changes) => setDraft(path, { ...draft, ...changes });
	// An outline that is being drawn grows at its end, and a finished one on its nearest side.
	const [{ chosen, isNew }, setChoice] = useState({ chosen: 0, isNew: !saved });
	const open = chosen < areas.length ? chosen : 0;
	const points = areas[open];
	const change = (/** @type {number[][]} */ next) => edit({ areas: areas.with(open, next) });
	useEffect(
		() => () => {
			if (drafts.value[path])
				notify(TITLE, "your changes are not saved, and wait in the editor", "warn");
		},
		[path],
	);
	useShapes(
		"fence-in-force",
		isOutdated
			? current.areas.map((each, at) => ({ ...fenceShape(each, at > 0), dashed: true }))
			: [],
	);
	useShapes(
		"fence-draft",
		areas.map((each, at) => ({
			...fenceShape(each, at > 0),
			...(at === open && { type: "route", editable: true }),
		})),
		{
			home,
			clickHint: `Click to add a corner to ${open ? "" : "the "}${areaName(open).toLowerCase()}`,
			onClick: (place) => {
				const slot = isNew || points.length < 3 ? points.length : bestSlot(points, place);
				change(points.toSpliced(slot, 0, [place.lat, place.lon]));
			},
			onShape: (_, event) => event.kind === "edit" && change(event.points),
		},
	);
	const addArea = () => {
		edit({ areas: [...areas, []] });
		setChoice({ chosen: areas.length, isNew: true });
	};
	const dropArea = () => {
		edit({ areas: areas.toSpliced(open, 1) });
		setChoice({ chosen: 0, isNew: false });
	};
	const finish = () => {
		setDraft(path);
		onClose();
	};
	const save = async () => (await run(TITLE, () => store(path, draft))) && finish();
	const discard = () => {
		if (draft !== current) notify(TITLE, "your changes are discarded", "plain");
		finish();
	};
	const clear = async () => {
		const text = "No command will be checked against it any more.";
		if (!(await confirm({ title: "Remove the fence?", text, action: "Remove", danger: true })))
			return;
		const remove = () => api("DELETE", `${path}&replaces=${current.replaces}`);
		if (await run("Remove fence", remove)) finish();
	};
	const lack = lackOf(draft);
	const choices = areas.map((_, at) =>
		h(
			Button,
			{ key: at, pressed: at === open, onClick: () => setChoice({ chosen: at, isNew: false }) },
			areaName(at),
		),
	);
	return h(
		"aside",
		{ className: "panel panel-body stack", "aria-label": "Geofence" },
		h(
			"div",
			null,
			h("h2", null, "Geofence"),
			h(
				"p",
				{ className: "muted" },
				"For every vehicle whose home is inside it.",
				saved?.updated && ` Set by ${saved.by}, ${time(saved.updated)}.`,
			),
		),
		isOutdated &&
			h(ChangedMeanwhile, {
				saved,
				onTheirs: () => setDraft(path),
				onMine: () => edit({ replaces: current.replaces }),
			}),
		h(
			"div",
			{ className: "row" },
			choices,
			h(Button, { icon: "plus", onClick: addArea }, "Exclusion zone"),
		),
		h(
			Section,
			{
				title: `${areaName(open)}: ${plural(points.length, "corner")}`,
				actions: open > 0 && h(Button, { onClick: dropArea }, "Remove area"),
			},
			h(Corners, { points, onChange: change }),
			h("p", { className: "muted" }, "Click the map to add a corner, and drag one to move it."),
		),
		h(
			Field,
			{ label: "Ceiling (m above home)" },
			h(Input, {
				type: "number",
				...CEILING,
				value: ceiling,
				onChange: (value) => edit({ ceiling: value }),
			}),
		),
		lack && h("p", { className: "muted", role: "status" }, lack),
		h(
			"div",
			{ className: "row" },
			h(
				Button,
				{ kind: "primary", disabled: Boolean(lack) || isOutdated, onClick: save },
				"Save fence",
			),
			h(Button, { onClick: discard }, "Discard"),
			saved && h(Button, { kind: "quiet", onClick: clear }, "Remove fence"),
		),
	);
}

/** Shows the fence as it is now until something is changed, so that saving drops nothing unseen.
 * @param {EditorProps} props */
export function FenceEditor(props) {
	const path = usePart(views, fencePath);
	const { data, error, reload } = useApi(path, REREAD_MS);
	useEvents(({ command }) => command.startsWith("geofence_") && reload());
	if (data) return h(Editor, { key: path, path, saved: data.fence, ...props });
	return h("aside", { className: "panel panel-body" }, h(Problem, { error }));
}
