/** The form that starts a job, made from what the plugin says at /args. */
import { useApi } from "../../core/api.js";
import { sentence, words } from "../../core/format.js";
import { h } from "../../core/react.js";
import { Button, Check, classes, Field, Form, Input, Problem } from "../../ui/kit.js";
import { useDraft } from "./data.js";

const REREAD_MS = 10_000;

/** @typedef {Record<string, JobArgument>} Spec */
/** @typedef {Record<string, string | boolean | undefined>} Entered */

/** @param {JobArgument} argument */
const isNumber = ({ type }) =>
	type === "number" || type === "integer" || type === "float" || type === "int";

/** @param {JobArgument} argument */
const isSwitch = ({ type }) => type === "boolean" || type === "bool";

/** @param {JobArgument} argument These are typed as JSON. */
const isStructured = ({ type }) => type === "list" || type === "object";

/** @type {(ctx: Ctx, name: string, argument: JobArgument) => boolean} A rover has no height. */
const applies = (ctx, name, { required }) =>
	ctx.d?.kind !== "rover" || Boolean(required) || !/(^|_)(altitude|height)(_|$)/.test(name);

/** @type {(argument: JobArgument) => string | boolean} */
function defaultOf(argument) {
	const value = argument.default;
	if (isSwitch(argument)) return Boolean(value);
	if (isStructured(argument) && value) return JSON.stringify(value);
	return Array.isArray(value) ? value.join(" ") : `${value ?? ""}`;
}

/** @param {JobArgument} argument */
function limitsOf(argument) {
	const { type, min, max } = argument;
	if (isStructured(argument)) return type === "list" ? 'Such as ["a", "b"]' : 'Such as {"a": 1}';
	if (type === "points") return "North,east north,east … in metres from home";
	return isNumber(argument) && typeof min === "number" && typeof max === "number"
		? `${min} to ${max}`
		: "";
}

/**
 * @param {{label: string, argument: JobArgument, value: string | boolean, explain: boolean,
 *   onChange: (value: string | boolean) => void}} props
 */
function ArgumentField({ label, argument, value, explain, onChange }) {
	if (typeof value === "boolean") return h(Check, { checked: value, onChange }, label);
	const { type, min, max, required, help } = argument;
	const placeholder = required
		? ""
		: `${defaultOf(argument) || (isNumber(argument) ? "Auto" : "")}`;
	const step = type?.startsWith("int") ? 1 : "any";
	const limits = isNumber(argument) && {
		type: "number",
		min: min ?? undefined,
		max: max ?? undefined,
		step,
	};
	const hint = [explain && help && sentence(help), limitsOf(argument)].filter(Boolean).join(" · ");
	return h(
		"div",
		{
			className: classes("argument", !limits && "whole", explain && "explained"),
			title: help ?? undefined,
		},
		h(Field, { label }, h(Input, { ...limits, value, required, onChange, placeholder })),
		(hint || limits) && h("small", null, hint),
	);
}

/** What is no JSON stays text, which the plugin refuses in its own words.
 * @type {(argument: JobArgument, value: string | boolean) => unknown} */
function typedValue(argument, value) {
	if (isNumber(argument)) return Number(value);
	try {
		return isStructured(argument) ? JSON.parse(`${value}`) : value;
	} catch {
		return value;
	}
}

/** An empty field is left out, so that the plugin's default holds. @type {(spec: Spec, entered: Entered) => Record<string, any>} */
function argsOf(spec, entered) {
	const pairs = Object.entries(spec).flatMap(([name, argument]) => {
		const value = entered[name] ?? defaultOf(argument);
		return value === "" ? [] : [[name, typedValue(argument, value)]];
	});
	return Object.fromEntries(pairs);
}

/**
 * A refusal names arguments, and the operator knows their labels. A name that is also a plain word
 * counts only where it begins the refusal.
 * @type {(refusal: string, labels: Record<string, string>) => string}
 */
const withLabels = (refusal, labels) =>
	refusal.replace(/\b[a-z]+(_[a-z]+)+\b|^[a-z]+(?= (must|is)\b)/g, (name) =>
		Object.hasOwn(labels, name) ? `“${labels[name]}”` : name,
	);

/** @type {(ctx: Ctx, args: object, labels?: Record<string, string>) => Promise<boolean>} */
export const startJob = (ctx, args, labels = {}) =>
	ctx.run(`start on ${ctx.drone}`, () =>
		ctx.api("POST", `/drones/${ctx.drone}/job`, { plugin: ctx.plugin, args }).then(
			(job) => ({ message: job.text }),
			(error) => Promise.reject(new Error(withLabels(error.message, labels))),
		),
	);

/**
 * @typedef {object} Layout
 * @property {Record<string, string>} [fields] Arguments to show first, with their labels.
 * @property {Record<string, string>} [more] Arguments behind "More settings". With neither
 *   these nor `fields`, every argument is shown under its own name.
 * @property {Spec} [narrower] Defaults and limits that hold on this screen.
 */

/**
 * The fields for a job's arguments, and their values.
 * @type {(ctx: Ctx, layout: Layout) => {fields: React.ReactNode, args: Record<string, any>,
 *   enter: (values: object) => void, labels: Record<string, string>, spec?: Spec,
 *   error: (Error & {status: number}) | null}}
 */
export function useArguments(ctx, { fields, more, narrower }) {
	const [entered, setEntered] = useDraft(ctx, "arguments", /** @type {Entered} */ ({}));
	const { data, error } = useApi(`/plugins/${ctx.plugin}/args`, REREAD_MS);
	const spec = data && { ...data };
	for (const name in narrower) if (spec?.[name]) spec[name] = { ...spec[name], ...narrower[name] };
	const names = Object.keys(spec ?? {}).filter((name) => applies(ctx, name, spec[name]));
	const first = fields ?? Object.fromEntries(names.map((name) => [name, sentence(words(name))]));
	const shown = Object.keys({ ...first, ...more }).filter((name) => names.includes(name));
	/** @param {Record<string, string>} labels */
	const grid = (labels) =>
		h(
			"div",
			{ className: "arguments" },
			shown
				.filter((name) => name in labels)
				.map((name) =>
					h(ArgumentField, {
						key: name,
						label: labels[name],
						argument: spec[name],
						value: entered[name] ?? defaultOf(spec[name]),
						explain: !fields,
						onChange: (value) => setEntered({ ...entered, [name]: value }),
					}),
				),
		);
	/** A field that is refused must be in sight. @param {React.FormEvent<HTMLDetailsElement>} event */
	const onInvalidCapture = (event) => Object.assign(event.currentTarget, { open: true });
	return {
		fields: h(
			"div",
			{ className: "stack tight" },
			grid(first),
			more &&
				spec &&
				h("details", { onInvalidCapture }, h("summary", null, "More settings"), grid(more)),
		),
		args: argsOf(Object.fromEntries(shown.map((name) => [name, spec[name]])), entered),
		enter: (values) =>
			setEntered({
				...entered,
				...Object.fromEntries(Object.entries(values).map(([name, value]) => [name, `${value}`])),
			}),
		labels: { ...first, ...more },
		spec,
		error,
	};
}

/**
 * A planner's frame: its children, the fields, and the button that starts the job.
 * @param {{ctx: Ctx, form: ReturnType<typeof useArguments>, action: string, args?: object,
 *   lacks?: string | false | null, summary?: string, children?: React.ReactNode}} props
 *   `args` are added to the form's. `lacks` says what the operator must do first.
 */
export function JobForm({ ctx, form, action, args, lacks, summary, children }) {
	const disabled = Boolean(ctx.busy || ctx.obstacle || lacks || !form.spec);
	const remark = ctx.obstacle || lacks || summary;
	return h(
		Form,
		{
			className: "stack",
			noEnter: true,
			onSubmit: () => disabled || startJob(ctx, { ...form.args, ...args }, form.labels),
		},
		children,
		!form.spec && h(Problem, { error: form.error }),
		form.fields,
		h(
			"div",
			{ className: "start" },
			h(Button, { kind: "primary", icon: "play", submit: true, disabled }, action),
			remark && h("p", { className: "muted" }, remark),
		),
	);
}
