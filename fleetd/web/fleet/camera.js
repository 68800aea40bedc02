/** A vehicle's camera, what is detected in its picture, and what it has sighted. */
import { request, useApi } from "../core/api.js";
import { now, tick } from "../core/clock.js";
import { cameras } from "../core/events.js";
import { ageTone, FRESH_S, frameAge } from "../core/fleet.js";
import { age, latLon, number, sentence, time } from "../core/format.js";
import { Fragment, h, useEffect, useRef, useState } from "../core/react.js";
import { useStore } from "../core/store.js";
import { liveMap } from "../map/field.js";
import { toLeaflet } from "../map/shapes.js";
import { Button, Pill, Problem, Section, Table } from "../ui/kit.js";

const RETRY_MS = 3000;
const LISTED_SIGHTINGS = 20;

/** @param {{label: string, score: number, box: number[]}} object */
function Detection({ label, score, box }) {
	const [left, top, right, bottom] = box.map((share) => share * 100);
	const style = { inset: `${top}% ${100 - right}% ${100 - bottom}% ${left}%` };
	return h(
		"div",
		{ className: "detection", style },
		h("span", null, `${label} ${number(score * 100)}%`),
	);
}

/** @param {{name: string, everyMs: number, children?: React.ReactNode}} props */
export function Picture({ name, everyMs, children }) {
	const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
	const [askedAt, setAskedAt] = useState(-Infinity);
	const [error, setError] = useState(/** @type {Error | null} */ (null));
	useStore(tick);
	useEffect(() => {
		let wanted = true;
		const take = async () => {
			const started = now();
			const reply = await request("GET", `/drones/${name}/snapshot?width=800&height=600`);
			const picture = await createImageBitmap(await reply.blob());
			Object.assign(canvas.current ?? {}, { width: picture.width, height: picture.height });
			canvas.current?.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
			setAskedAt(started);
		};
		const poll = async () => {
			if (!wanted) return;
			const failure = document.hidden ? null : await take().catch((cause) => cause);
			setError(failure);
			setTimeout(poll, failure ? RETRY_MS : everyMs);
		};
		poll();
		return () => {
			wanted = false;
		};
	}, [name, everyMs]);
	const seconds = (now() - askedAt) / 1000;
	const tone = ageTone(seconds);
	return h(
		"div",
		{ className: "stack tight" },
		h(
			"figure",
			{ className: "picture", "data-tone": tone },
			h("canvas", {
				ref: canvas,
				width: 400,
				height: 300,
				role: "img",
				"aria-label": `Camera of ${name}`,
			}),
			tone === "ok" && children,
			Number.isFinite(seconds) ? h(Pill, { tone }, age(seconds)) : h(Pill, null, "No picture yet"),
		),
		h(Problem, { error }),
	);
}

/** @param {{name: string}} props */
function Sightings({ name }) {
	const { data, error } = useApi(`/drones/${name}/sightings`, 2000);
	const rows = /** @type {Sighting[]} */ (data ?? [])
		.slice(-LISTED_SIGHTINGS)
		.reverse()
		.map((sighting) => ({
			key: sighting.id,
			cells: [
				h(
					"div",
					null,
					h("strong", null, sentence(sighting.label)),
					h("p", { className: "muted" }, latLon(sighting)),
				),
				time(sighting.last_seen * 1000),
				h(Button, {
					icon: "pin",
					label: `Show ${sighting.id} on the map`,
					onClick: () => liveMap.leaflet.panTo(toLeaflet(sighting)),
				}),
			],
		}));
	return h(
		Section,
		{ title: "Sightings" },
		h(Problem, { error }),
		rows.length > 0
			? h(Table, { label: "Sightings", dense: true, columns: ["What", "Last seen", ""], rows })
			: data && h("p", { className: "muted" }, "None in the last ten minutes."),
	);
}

/** @param {string} name */
export const cameraOf = (name) => cameras.value.find(({ drone }) => drone === name);

/** @param {{view: View}} props */
export function CameraTab({ view: { name, detections } }) {
	/** @type {Parameters<typeof Detection>[0][]} */
	const objects = detections && frameAge() < FRESH_S ? detections.objects : [];
	const boxes = objects.map((object, key) => h(Detection, { key, ...object }));
	return h(
		Fragment,
		null,
		cameraOf(name)?.source && h(Picture, { name, everyMs: 300 }, boxes),
		h(Sightings, { name }),
	);
}
