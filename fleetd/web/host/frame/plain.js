/** The screen of a plugin that has none, and each part that a screen leaves out. */
import { h } from "../../core/react.js";
import { Field, Input } from "../../ui/kit.js";
import { useDraft } from "./data.js";
import { useShapes } from "./drawing.js";
import { JobForm, useArguments } from "./form.js";
import { PlacePicker } from "./places.js";
import { reportParts } from "./report.js";

/** @type {(text: string) => object | null} */
function objectIn(text) {
	try {
		const value = JSON.parse(text.trim() || "{}");
		return value?.constructor === Object ? value : null;
	} catch {
		return null;
	}
}

/** @param {{ctx: Ctx}} props */
function Planner({ ctx }) {
	const form = useArguments(ctx, {});
	const [typed, setTyped] = useDraft(ctx, "json", "");
	const { north, east } = form.args;
	const place = Number.isFinite(north + east) ? { north, east } : null;
	useShapes(place ? [{ type: "marker", ...place }] : []);
	if (form.error?.status === 404) {
		const args = objectIn(typed);
		return h(
			JobForm,
			{
				ctx,
				form: { ...form, spec: {} },
				action: "Start",
				args: args ?? {},
				lacks: !args && "That is not a JSON object.",
			},
			h(
				Field,
				{ label: "Arguments, as JSON" },
				h(Input, { value: typed, onChange: setTyped, placeholder: "{}" }),
			),
			h(
				"p",
				{ className: "muted" },
				'The plugin lists no arguments. Leave this empty, or type some, as in {"altitude": 20}.',
			),
		);
	}
	const picker = { ctx, title: "Place", prompt: "Click the place", place, onChange: form.enter };
	return h(
		JobForm,
		{ ctx, form, action: "Start" },
		form.spec?.north && form.spec.east && h(PlacePicker, picker),
	);
}

/** @type {PluginScreen} */
export const plainScreen = { Planner, ...reportParts() };
