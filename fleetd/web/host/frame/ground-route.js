/** The editor of a route that is fixed to the ground, whose points each have their own height. */
import { latLon } from "../../core/format.js";
import { h, useState } from "../../core/react.js";
import { Button, Field, Select, Table } from "../../ui/kit.js";
import { RouteEditor } from "./places.js";

const ROWS_AT_ONCE = 50;
const DATUMS = [
	["home", "Above home"],
	["sea", "Above sea level"],
];

/** @typedef {"altitude" | "speed" | "hold"} Setting */
/** @type {[Setting, string, string][]} With their names and units. */
const SETTINGS = [
	["altitude", "Height", "m"],
	["speed", "Speed", "m/s"],
	["hold", "Wait", "s"],
];

/** @type {Record<string, JobArgument>} A height above home is never at or under the ground. */
const LEAST = { altitude: { min: 2 } };

/** @type {(points: LatLon[]) => number[][]} To a centimetre, so that the map takes 10,000. */
export const pairsOf = (points) =>
	points.map(({ lat, lon }) => [lat, lon].map((degrees) => Number(degrees.toFixed(7))));

/**
 * Tells only of numbers within its limits. Another stays in the field, where it stops the form.
 * @param {{label: string, value?: number, fallback?: number, required: boolean, disabled: boolean,
 *   limits?: JobArgument, onChange: (value?: number) => void}} props
 */
function NumberCell({ label, value, fallback, limits, onChange, ...rest }) {
	const [typed, setTyped] = useState({ text: "", over: /** @type {unknown} */ (null) });
	return h("input", {
		type: "number",
		step: "any",
		min: limits?.min ?? undefined,
		max: limits?.max ?? undefined,
		"aria-label": label,
		placeholder: `${fallback ?? ""}`,
		value: typed.over === value ? typed.text : (value ?? ""),
		...rest,
		onChange: ({ target }) => {
			const entered = target.value === "" ? undefined : target.valueAsNumber;
			setTyped({ text: target.value, over: target.validity.valid ? entered : value });
			if (target.validity.valid) onChange(entered);
		},
	});
}

/** @typedef {{ctx: Ctx, route: Route, onChange: (route: Route) => void,
 *   form: {args: Record<string, any>, spec?: Record<string, JobArgument>}}} Props */

/** @param {Props} props */
function EachPoint({ ctx, route: { fixed = [], datum = "home" }, onChange, form }) {
	const [most, setMost] = useState(ROWS_AT_ONCE);
	const flies = ctx.d?.kind !== "rover";
	const settings = SETTINGS.filter(([name]) => flies || name !== "altitude");
	const ground = ctx.d?.home?.alt_msl ?? null;
	/** Each point stays at its height in the air. @param {string} next */
	const changeDatum = (next) => {
		if (ground === null) return;
		const shifted = fixed.map(({ datum: own = datum, ...point }) => {
			const shift = own === next ? 0 : next === "sea" ? ground : -ground;
			const height = (point.altitude ?? form.args.altitude) + shift;
			return { ...point, altitude: Math.round(height * 10) / 10 };
		});
		onChange({ fixed: shifted, datum: next });
	};
	const rows = fixed.slice(0, most).map((point, at) => ({
		key: at,
		cells: [
			h(
				"strong",
				{ title: latLon(point) },
				at + 1,
				(point.datum ?? datum) !== datum && h("small", null, ` above ${point.datum}`),
			),
			...settings.map(([name, text]) => {
				const isAboveSea = name === "altitude" && (point.datum ?? datum) === "sea";
				return h(NumberCell, {
					label: `${text} at point ${at + 1}`,
					value: point[name],
					fallback: isAboveSea ? undefined : form.args[name],
					limits: isAboveSea ? undefined : { ...form.spec?.[name], ...LEAST[name] },
					required: isAboveSea,
					disabled: !ctx.mayCommand,
					onChange: (value) =>
						onChange({ datum, fixed: fixed.with(at, { ...point, [name]: value }) }),
				});
			}),
		],
	}));
	const columns = ["Point", ...settings.map(([, text, unit]) => `${text} (${unit})`)];
	const mayShift = ground !== null && ctx.mayCommand && (datum === "sea" || form.args.altitude);
	/** A field that is refused must be in sight. @param {React.FormEvent<HTMLDetailsElement>} event */
	const onInvalidCapture = (event) => Object.assign(event.currentTarget, { open: true });
	const options = DATUMS.filter(([name]) => mayShift || name === datum);
	return h(
		"details",
		{ className: "each-point", onInvalidCapture },
		h(
			"summary",
			null,
			flies ? "Height, speed and wait at each point" : "Speed and wait at each point",
		),
		h(
			"div",
			{ className: "stack tight" },
			h(Table, { label: "Each point", dense: true, columns, rows }),
			fixed.length > most &&
				h(Button, { onClick: () => setMost(most + ROWS_AT_ONCE) }, "More points"),
			flies &&
				h(
					Field,
					{ label: "Heights are" },
					h(Select, { value: datum, options, onChange: changeDatum }),
				),
		),
	);
}

/** @param {Props & {title: string, closed?: boolean, onUndo: (() => void) | null}} props */
export function GroundRouteEditor({ form, route, onChange, ...editor }) {
	const { fixed = [], datum } = route;
	const last = fixed.at(-1);
	// Above sea there is no default height, so a new point takes that of the last.
	const fresh = datum === "sea" ? { altitude: last?.altitude, datum: last?.datum } : {};
	/** @param {number[][]} moved Each with its former index, unless it is new. */
	const place = (moved) =>
		onChange({
			fixed: moved.map(([lat, lon, at]) => ({ ...(fixed[at] ?? fresh), lat, lon })),
			datum: moved.length ? datum : undefined,
		});
	const points = pairsOf(fixed).map((pair, at) => [...pair, at]);
	return h(
		RouteEditor,
		{ ...editor, geo: true, points, most: form.spec?.points?.max, onChange: place },
		fixed.length > 0 && h(EachPoint, { ctx: editor.ctx, route, onChange, form }),
	);
}
