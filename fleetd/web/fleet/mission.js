/** The mission on an aircraft, and a file on its way there. */
import { api, download, mayCommand, request, TRANSFER_MS, useApi } from "../core/api.js";
import { homeOf, views } from "../core/fleet.js";
import { duration, latLon, number, plural, sentence, words } from "../core/format.js";
import { h, memo, useState } from "../core/react.js";
import { go, selected } from "../core/route.js";
import { Store, usePart } from "../core/store.js";
import { liveMap } from "../map/field.js";
import { useShapes } from "../map/overlays.js";
import { placesOf } from "../map/shapes.js";
import { FileDrop, takeDrops } from "../ui/file-drop.js";
import { Button, Check, Note, Pill, Problem, Progress, Section, Table } from "../ui/kit.js";
import { notify, run } from "../ui/notices.js";

const AT_HOME = 72;
const FLOWN_TO = ["WAYPOINT", "POSHOLD_TIME", "POSHOLD_UNLIM", "LAND", "TAKEOFF", "CIRCLE"];

/** @typedef {LatLon & {no: number, action: string, alt: number | null, p1: number, p2: number, p3: number, flag: number, datum?: string, command?: string}} Item */
/** @typedef {{mission: Item[]}} Part */
/** @typedef {{missions: Part[], items: number, problem: string | null, omitted: string[], notes: string[], plan?: object}} Parsed */
/** @typedef {{file: File, parsed: Parsed}} Draft */

/** The files that wait to be uploaded, by vehicle. */
const drafts = new Store(/** @type {Record<string, Draft | undefined>} */ ({}));

/** @type {(name: string, draft?: Draft) => void} */
const setDraft = (name, draft) => drafts.set({ ...drafts.value, [name]: draft });

/** @param {View} view */
export const takesMissions = ({ features }) => features.includes("missions");

/** @param {Item} item */
const hasPlace = ({ action, lat }) =>
	lat !== null && (FLOWN_TO.includes(action) || action === "SET_POI");

/** @type {(parts: Part[], home: LatLon | null, kind: string) => Shape[]} */
const shapesOf = (parts, home, kind) =>
	parts.flatMap(({ mission }) => {
		const stops = mission
			.filter(hasPlace)
			.flatMap((item) => (item.flag !== AT_HOME ? item : home ? { ...item, ...home } : []));
		const path = stops.filter(({ action }) => action !== "SET_POI");
		const returns = home && mission.some(({ action }) => action === "RTH") ? [home] : [];
		const points = [...path, ...returns].map(({ lat, lon }) => [lat, lon]);
		return [
			{ type: "line", geo: true, kind, points },
			...stops.map(({ no, lat, lon, action }) => ({
				type: "marker",
				kind,
				n: no,
				lat,
				lon,
				label: action === "SET_POI" ? "Point of interest" : "",
			})),
		];
	});

/** @param {Item} item */
function describe({ action, alt, p1, p2, p3, datum = p3 & 1 ? "sea" : "home", command }) {
	if (FLOWN_TO.includes(action))
		return alt === null ? "" : `${number(alt)} m${datum === "home" ? "" : ` above ${datum}`}`;
	if (action === "COMMAND") return command;
	if (action === "SET_SPEED") return p2 > 0 ? `${p2} m/s` : "its usual";
	if (action === "JUMP") return `to ${p1}, ${p2 < 0 ? "for ever" : plural(p2, "time")}`;
	return action === "SET_HEAD" && p1 >= 0 ? `${p1}°` : "";
}

/** @type {Record<string, string | undefined>} */
const ACTIONS = {
	POSHOLD_TIME: "Hold for a time",
	POSHOLD_UNLIM: "Hold",
	RTH: "Return home",
	SET_POI: "Point of interest",
	SET_HEAD: "Set heading",
};

/** @param {{parts: Part[]}} props */
const Items = ({ parts }) =>
	h(Table, {
		label: "Mission items",
		dense: true,
		columns: ["Item", "Action", "Detail"],
		rows: parts.flatMap(({ mission }, part) =>
			mission.map((item) => ({
				key: `${part}.${item.no}`,
				cells: [
					parts.length > 1 ? `${part + 1}.${item.no}` : item.no,
					h(
						"div",
						null,
						ACTIONS[item.action] ?? sentence(words(item.action.toLowerCase())),
						hasPlace(item) &&
							h("p", { className: "muted" }, item.flag === AT_HOME ? "At home" : latLon(item)),
					),
					describe(item),
				],
			})),
		),
	});

/** @param {{name: string, file: File, parsed: Parsed, onDone: () => void}} props */
function Upload({ name, file, parsed, onDone }) {
	const { missions, items, problem, omitted, notes, plan } = parsed;
	const [save, setSave] = useState(false);
	const [partial, setPartial] = useState(false);
	const path = `/drones/${name}/mission?save=${save}&partial=${partial}`;
	const send = async () => {
		const answer = await api("PUT", path, file);
		return { ...answer, warnings: answer.notes };
	};
	const upload = async () => (await run(`Upload to ${name}`, send)) && onDone();
	const blocked = !mayCommand() || problem !== null || (omitted.length > 0 && !partial);
	return h(
		Section,
		{ title: `${plural(items, "item")} to upload` },
		h("strong", null, file.name),
		problem && h(Note, { tone: "bad" }, sentence(problem)),
		[...omitted, ...notes].map((text, key) => h(Note, { key, tone: "warn" }, sentence(text))),
		omitted.length > 0 &&
			h(Check, { checked: partial, onChange: setPartial }, "Leave out what this vehicle cannot do"),
		!plan && h(Check, { checked: save, onChange: setSave }, "Keep it over a reboot"),
		h(
			"div",
			{ className: "row" },
			h(Button, { kind: "primary", icon: "upload", disabled: blocked, onClick: upload }, "Upload"),
			h(Button, { onClick: onDone }, "Discard"),
		),
		h(Items, { parts: missions }),
	);
}

/** @param {{name: string, stored: any}} props */
function Stored({ name, stored }) {
	const path = `/drones/${name}/mission`;
	const read = () =>
		run(`Read the mission of ${name}`, async () => {
			await request("GET", path, undefined, { timeoutMs: TRANSFER_MS });
		});
	const keep = () => run(`Save the mission of ${name}`, () => api("POST", `${path}/save`));
	const format = stored.plan ? "plan" : "mission";
	const fetchFile = () =>
		run("Download", () => download(`${path}?format=${format}`, `${name}.${format}`));
	const isWhole = stored.state === "ready";
	/** @type {Record<string, string | undefined>} */
	const states = {
		ready: plural(stored.items, "item"),
		empty: "No mission",
		incomplete: "Incomplete",
	};
	return h(
		Section,
		{ title: "On the vehicle" },
		h(
			"div",
			{ className: "row" },
			h("strong", null, states[stored.state] ?? "Not read yet"),
			isWhole && stored.storage === "saved" && h(Pill, { tone: "ok" }, "Saved"),
			isWhole && stored.storage === "memory" && h(Pill, { tone: "warn" }, "Lost at a reboot"),
			stored.age_s !== null &&
				h("span", { className: "muted" }, `read ${duration(stored.age_s)} ago`),
		),
		h(
			"div",
			{ className: "row" },
			h(Button, { onClick: read }, "Read"),
			isWhole && h(Button, { icon: "download", onClick: fetchFile }, "Download"),
			isWhole && stored.storage !== "saved" && mayCommand() && h(Button, { onClick: keep }, "Save"),
		),
		stored.notes?.map((/** @type {string} */ text) =>
			h(Note, { key: text, tone: "warn" }, sentence(text)),
		),
		isWhole && h(Items, { parts: stored.missions }),
	);
}

/**
 * Shows a file as the vehicle's link would take it. One that cannot be read leaves the last draft.
 * @type {(name: string, chosen: File) => Promise<void>}
 */
async function preview(name, chosen) {
	const title = `Mission for ${name}`;
	try {
		// A copy, so that what is uploaded is what was shown, even if the file is saved again.
		const file = new File([await chosen.arrayBuffer()], chosen.name);
		const parsed = await api("POST", `/missions/parse?drone=${name}`, file);
		const shapes = shapesOf(parsed.missions, homeOf(name), "draft");
		const replaced = drafts.value[name]?.file.name;
		liveMap.fit(shapes.flatMap((shape) => placesOf(shape, null)));
		setDraft(name, { file, parsed });
		const instead = replaced ? ` in place of ${replaced}` : "";
		notify(title, `showing ${file.name}${instead}; it is not uploaded yet`, "plain");
	} catch (cause) {
		notify(title, `cannot use ${chosen.name}: ${/** @type {Error} */ (cause).message}`, "bad");
	}
}

// A file that is dropped where nothing asks for one is a mission for the selected vehicle.
takeDrops((file) => {
	const view = views.value.get(selected.value ?? "");
	if (!view || !takesMissions(view))
		return notify(file.name, "select a vehicle that takes missions, and drop it again", "bad");
	go("fleet", view.name, "mission");
	preview(view.name, file);
});

const Mission = memo((/** @type {{name: string, home: LatLon | null}} */ { name, home }) => {
	const draft = usePart(drafts, (all) => all[name]);
	const { data: stored, error } = useApi(`/drones/${name}/mission?cached=1`, draft ? 250 : 1000);
	const parts = draft?.parsed.missions ?? stored?.missions ?? [];
	useShapes("mission", shapesOf(parts, home, draft ? "draft" : "active"));
	// Another file may have been dropped while this one was on its way.
	const onDone = () => drafts.value[name] === draft && setDraft(name);
	const { doing, item, items } = stored?.progress ?? {};
	return h(
		"div",
		{ className: "stack" },
		doing &&
			h(
				"div",
				{ className: "work", role: "status" },
				`${sentence(doing)}: ${item} of ${items}`,
				h(Progress, { value: items ? item / items : null, label: "Transfer" }),
			),
		draft
			? h(Upload, { key: draft.file.lastModified, name, ...draft, onDone })
			: h(
					FileDrop,
					{ label: "Mission file", onFile: (file) => preview(name, file) },
					".mission, mwp JSON, QGC .plan or .waypoints",
				),
		h(Problem, { error }),
		stored && !draft && h(Stored, { name, stored }),
	);
});

/** @param {{view: View}} props */
export const MissionTab = ({ view: { name } }) => h(Mission, { name, home: homeOf(name) });
