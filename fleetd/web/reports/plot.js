/** One value over a flight's time, with the replay's cursor. */
import { number, UNKNOWN } from "../core/format.js";
import { h, useMemo } from "../core/react.js";
import { stretchesOf } from "./track.js";

const SIZE = 1000;

/** @typedef {import("./track.js").Sample} Sample */
/** @typedef {{title: string, name: keyof Sample, unit: string, decimals: number}} Measure */

/** @type {(values: number[], fromZero: boolean) => number[]} Round limits that hold them all. */
function limitsOf(values, fromZero) {
	const least = values.reduce((low, value) => Math.min(low, value), fromZero ? 0 : Infinity);
	const most = values.reduce((high, value) => Math.max(high, value), least + 1);
	const step = 10 ** Math.floor(Math.log10(most - least));
	// A barometer that reads a little under zero should not push the axis down a whole step.
	const low = fromZero && least > -step / 10 ? 0 : Math.floor(least / step) * step;
	return [low, Math.ceil(most / step) * step];
}

/** @type {(samples: Sample[], name: keyof Sample, across: (at: number) => number) => {path: string, limits: number[]}} */
function curveOf(samples, name, across) {
	const stretches = stretchesOf(samples, name);
	const values = stretches.flat().map((sample) => Number(sample[name]));
	const [low, high] =
		name === "battery_percent" ? [0, 100] : limitsOf(values, name !== "voltage_v");
	/** @param {Sample} sample */
	const point = (sample) =>
		`${across(sample.at).toFixed(1)} ${((SIZE * (high - Number(sample[name]))) / (high - low)).toFixed(1)}`;
	return {
		path: stretches.map((stretch) => `M${stretch.map(point).join("L")}h0`).join(""),
		limits: [high, low],
	};
}

/**
 * @param {{measure: Measure, samples: Sample[], current: Sample | null, cursor: number,
 *   span: number[], onSeek: (at: number) => void}} props `span` is the job's, which is left unshaded.
 */
export function Plot({
	measure: { title, name, unit, decimals },
	samples,
	current,
	cursor,
	span,
	onSeek,
}) {
	const first = samples[0].at;
	const length = Math.max(1, samples[samples.length - 1].at - first);
	const across = useMemo(
		() => (/** @type {number} */ at) => SIZE * Math.min(1, Math.max(0, (at - first) / length)),
		[first, length],
	);
	const { path, limits } = useMemo(() => curveOf(samples, name, across), [samples, name, across]);
	/** @param {React.PointerEvent} event */
	const seek = ({ buttons, clientX, currentTarget }) => {
		const { left, width } = currentTarget.getBoundingClientRect();
		if (buttons) onSeek(first + (length * (clientX - left)) / width);
	};
	const value = /** @type {Maybe | undefined} */ (current?.[name]);
	const [from, to] = span.map(across);
	return h(
		"figure",
		{ className: "plot", "aria-label": title },
		h(
			"figcaption",
			null,
			h("span", null, title),
			h("strong", null, typeof value === "number" ? `${number(value, decimals)} ${unit}` : UNKNOWN),
		),
		h(
			"div",
			{ className: "plot-axis" },
			limits.map((limit) => h("span", { key: limit }, number(limit))),
		),
		h(
			"svg",
			{
				viewBox: `0 0 ${SIZE} ${SIZE}`,
				preserveAspectRatio: "none",
				role: "img",
				"aria-label": `${title}, from ${limits[1]} to ${limits[0]} ${unit}`,
				onPointerDown: seek,
				onPointerMove: seek,
			},
			h("path", {
				className: "outside",
				d: `M0 0H${from}V${SIZE}H0ZM${to} 0H${SIZE}V${SIZE}H${to}Z`,
			}),
			h("path", { className: "rules", d: `M0 0H${SIZE}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}` }),
			h("path", { className: "curve", d: path }),
			h("path", { className: "cursor", d: `M${across(cursor)} 0V${SIZE}` }),
		),
	);
}
