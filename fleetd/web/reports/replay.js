/** The track that a vehicle took, played back on a map and in plots. */
import { duration, time } from "../core/format.js";
import { Fragment, h, useEffect, useMemo, useState } from "../core/react.js";
import { Button, Select } from "../ui/kit.js";
import { Plot } from "./plot.js";
import { sampleAt, stretchesOf } from "./track.js";

const FRAME_MS = 100;
const RATES = ["1", "4", "16", "64"].map((rate) => [rate, `${rate}×`]);

/** @typedef {import("./track.js").Sample} Sample */

/** @type {(samples: Sample[]) => import("./plot.js").Measure[]} Those that the vehicle reported. */
function measuresOf(samples) {
	const known = (/** @type {keyof Sample} */ name) =>
		samples.some((sample) => sample[name] !== null);
	/** @type {import("./plot.js").Measure[]} */
	const all = [
		{ title: "Height", name: "height_m", unit: "m", decimals: 1 },
		{ title: "Speed", name: "speed_m_s", unit: "m/s", decimals: 1 },
		known("battery_percent")
			? { title: "Battery", name: "battery_percent", unit: "%", decimals: 0 }
			: { title: "Battery", name: "voltage_v", unit: "V", decimals: 1 },
	];
	return all.filter(({ name }) => known(name));
}

/** @type {(map: import("../map/field.js").FieldMap, samples: Sample[], current: Sample | null) => void} */
function useTrackOnMap(map, samples, current) {
	useEffect(() => {
		const lines = stretchesOf(samples, "lat").map((stretch) =>
			stretch.map(({ lat, lon }) => [Number(lat), Number(lon)]),
		);
		map.draw(
			"track",
			lines.map((points) => ({ type: "line", geo: true, points })),
		);
		return () => map.clear("track");
	}, [map, samples]);
	useEffect(() => {
		const { lat, lon, heading_deg } = current ?? {};
		const vehicle = {
			type: "marker",
			lat: lat ?? NaN,
			lon: lon ?? NaN,
			heading: heading_deg ?? undefined,
			color: "var(--ink)",
		};
		map.draw("vehicle", [vehicle]);
	}, [map, current]);
}

/** @param {{job: Job, samples: Sample[], map: import("../map/field.js").FieldMap}} props */
export function Replay({ job, samples, map }) {
	const [first, last] = [samples[0].at, samples[samples.length - 1].at];
	// A job's times are whole seconds.
	const span = [Date.parse(job.started), job.ended ? Date.parse(job.ended) + 1000 : last];
	const [wanted, setWanted] = useState(span[0]);
	const [playing, setPlaying] = useState(false);
	const [rate, setRate] = useState("4");
	const cursor = Math.min(last, Math.max(first, wanted));
	const current = sampleAt(samples, cursor);
	const measures = useMemo(() => measuresOf(samples), [samples]);
	const moving = playing && cursor < last;
	useTrackOnMap(map, samples, current);
	useEffect(() => {
		const timer = moving
			? setInterval(() => setWanted((at) => at + FRAME_MS * Number(rate)), FRAME_MS)
			: 0;
		return () => clearInterval(timer);
	}, [moving, rate]);
	const toggle = () => {
		setWanted(cursor < last ? cursor : first);
		setPlaying(!moving);
	};
	const onSeek = (/** @type {number} */ at) => {
		setPlaying(false);
		setWanted(at);
	};
	const elapsed = `${duration((cursor - first) / 1000)} of ${duration((last - first) / 1000)}`;
	const outside = span[0] - first > 2000 || last - span[1] > 2000;
	return h(
		Fragment,
		null,
		h(
			"div",
			{ className: "plots" },
			measures.map((measure) =>
				h(Plot, { key: measure.name, measure, samples, current, cursor, span, onSeek }),
			),
			outside &&
				h("p", { className: "muted" }, "Shaded: the same flight before or after this job."),
		),
		h(
			"div",
			{ className: "replay-bar" },
			h(Button, {
				kind: "primary",
				icon: moving ? "hold" : "play",
				label: moving ? "Pause the replay" : "Play the replay",
				onClick: toggle,
			}),
			h("input", {
				type: "range",
				"aria-label": "Replay",
				"aria-valuetext": elapsed,
				max: Math.ceil((last - first) / 1000),
				value:
					cursor < last ? Math.floor((cursor - first) / 1000) : Math.ceil((last - first) / 1000),
				onChange: (event) => onSeek(first + 1000 * event.target.valueAsNumber),
			}),
			h(
				"p",
				null,
				h("strong", null, time(cursor)),
				h("span", { className: "muted" }, current ? elapsed : "Nothing was heard"),
			),
			h(Select, { label: "Replay speed", value: rate, onChange: setRate, options: RATES }),
		),
	);
}
