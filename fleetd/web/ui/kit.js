/** The parts that every view is made of. Their looks are in style/kit.css. */
import { sentence } from "../core/format.js";
import { h, useRef, useState } from "../core/react.js";
import { Icon } from "./icons.js";

/** @typedef {"ok" | "warn" | "bad" | "busy" | "plain"} Tone */
/** @typedef {{children?: React.ReactNode}} Parent */

/** @param {unknown[]} names */
export const classes = (...names) => names.filter(Boolean).join(" ");

/**
 * While the promise from `onClick` is pending, the button shows that and takes no second press.
 * A double click counts once, except on a plain button whose work is done at once.
 * With an icon and no children, `label` names it.
 * @param {Parent & {onClick?: () => unknown, kind?: "primary" | "danger" | "quiet",
 *   icon?: import("./icons.js").IconName, label?: string, title?: string, disabled?: boolean,
 *   pressed?: boolean, submit?: boolean, className?: string}} props
 */
export function Button({ onClick, kind, icon, label, title, children, ...rest }) {
	const [busy, setBusy] = useState(false);
	const actsOnce = useRef(false);
	/** @param {React.MouseEvent} event */
	const press = (event) => {
		const isWeighty = rest.submit || kind === "primary" || kind === "danger";
		if (event.detail > 1 && (isWeighty || actsOnce.current)) return event.preventDefault();
		const outcome = busy ? null : onClick?.();
		if (!(outcome instanceof Promise)) return;
		actsOnce.current = true;
		setBusy(true);
		outcome.finally(() => setBusy(false));
	};
	return h(
		"button",
		{
			type: rest.submit ? "submit" : "button",
			className: classes("button", kind, !children && "square", rest.className),
			disabled: rest.disabled,
			title: title ?? label,
			"aria-label": label,
			"aria-pressed": rest.pressed,
			"aria-busy": busy,
			onClick: press,
		},
		icon && h(Icon, { name: icon }),
		children,
	);
}

/** @param {Parent & {tone?: Tone}} props */
export const Pill = ({ tone = "plain", children }) =>
	h("span", { className: `pill ${tone}` }, children);

/** @param {Parent & {tone?: Tone}} props */
export const Note = ({ tone = "plain", children }) =>
	h("div", { className: `note ${tone}`, role: tone === "bad" ? "alert" : undefined }, children);

/** @param {{error: Error | null | undefined}} props */
export const Problem = ({ error }) =>
	error ? h(Note, { tone: "bad" }, sentence(error.message)) : null;

/** @param {Parent & {title: string, actions?: React.ReactNode}} props */
export const Section = ({ title, actions, children }) =>
	h(
		"section",
		{ className: "section", "aria-label": title },
		h("header", null, h("h3", null, title), actions),
		children,
	);

/** A whole view other than the map's. @param {Parent & {title: string, actions?: React.ReactNode}} props */
export const Page = ({ title, actions, children }) =>
	h(
		"div",
		{ className: "page" },
		h("header", null, h("h1", null, title), h("div", { className: "row" }, actions)),
		children,
	);

/** @param {Parent & {title: string}} props */
export const Empty = ({ title, children }) =>
	h("div", { className: "empty" }, h("strong", null, title), children && h("p", null, children));

/** @param {Parent & {label: string}} props */
export const Field = ({ label, children }) =>
	h("label", { className: "field" }, h("span", null, label), children);

/**
 * @param {{value: string, onChange: (value: string) => void}
 *   & Omit<React.InputHTMLAttributes<HTMLInputElement>, "value" | "onChange">} props
 */
export const Input = ({ onChange, ...rest }) =>
	h("input", {
		autoComplete: "off",
		autoCapitalize: "none",
		spellCheck: false,
		...rest,
		onChange: (event) => onChange(event.target.value),
	});

/**
 * An option is a value, or a value and its words.
 * @param {{value: string, onChange: (value: string) => void, options: (string | string[])[],
 *   label?: string}} props
 */
export const Select = ({ value, onChange, options, label }) =>
	h(
		"select",
		{
			value,
			"aria-label": label,
			onChange: (/** @type {React.ChangeEvent<HTMLSelectElement>} */ event) =>
				onChange(event.target.value),
		},
		options.map((option) => {
			const [key, text = key] = [option].flat();
			return h("option", { key, value: key }, text);
		}),
	);

/** @param {Parent & {checked: boolean, onChange: (checked: boolean) => void}} props */
export const Check = ({ checked, onChange, children }) =>
	h(
		"label",
		{ className: "check" },
		h("input", { type: "checkbox", checked, onChange: (event) => onChange(event.target.checked) }),
		children,
	);

/**
 * While the promise from `onSubmit` is pending, it is not submitted again. With `noEnter`, only
 * its button submits it, as is right for whatever moves a vehicle.
 * @param {Parent & {onSubmit: () => unknown, noEnter?: boolean, className?: string}} props
 */
export function Form({ onSubmit, noEnter, className = "row", children }) {
	const busy = useRef(false);
	/** @param {React.FormEvent} event */
	const submit = async (event) => {
		event.preventDefault();
		if (busy.current) return;
		busy.current = true;
		try {
			await onSubmit();
		} finally {
			busy.current = false;
		}
	};
	/** @param {React.KeyboardEvent} event */
	const onKeyDown = (event) => {
		if (
			noEnter &&
			event.key === "Enter" &&
			/** @type {Element} */ (event.target).matches("input, select")
		)
			event.preventDefault();
	};
	return h("form", { className, onSubmit: submit, onKeyDown }, children);
}

/** @param {{value: number | null | undefined, label: string}} props From 0 to 1, if known. */
export const Progress = ({ value, label }) =>
	h("progress", { value: value ?? undefined, "aria-label": label });

/** @param {{rows: [string, React.ReactNode][]}} props A row without a value is left out. */
export const Facts = ({ rows }) =>
	h(
		"dl",
		{ className: "facts" },
		rows
			.filter(([, value]) => value || value === 0)
			.map(([name, value]) => h("div", { key: name }, h("dt", null, name), h("dd", null, value))),
	);

/**
 * On a phone each row becomes a card, unless the table is `dense`.
 * @param {{label: string, columns: string[], dense?: boolean,
 *   rows: {key: React.Key, cells: React.ReactNode[]}[]}} props
 */
export function Table({ label, columns, rows, dense }) {
	/** @type {(cell: React.ReactNode, at: number) => React.ReactNode} */
	const column = (cell, at) => h("td", { key: at, "data-label": columns[at] }, cell);
	const head = columns.map((name) => h("th", { key: name, scope: "col" }, name));
	return h(
		"table",
		{ className: classes("table", dense ? "dense" : "cards"), "aria-label": label },
		h("thead", null, h("tr", null, head)),
		h(
			"tbody",
			null,
			rows.map(({ key, cells }) => h("tr", { key }, cells.map(column))),
		),
	);
}

/** @param {{label: string, links: {href: string, text: string, current: boolean}[]}} props */
export const Tabs = ({ label, links }) =>
	h(
		"nav",
		{ className: "tabs", "aria-label": label },
		links.map(({ href, text, current }) =>
			h("a", { key: text, href, "aria-current": current ? "page" : undefined }, text),
		),
	);

/**
 * Keeps a failure to draw inside one part of the page, so that the safety commands stay.
 * @extends {React.Component<Parent, {error: Error | null}>}
 */
export class Boundary extends React.Component {
	state = { error: /** @type {Error | null} */ (null) };

	/** @param {Error} error */
	static getDerivedStateFromError = (error) => ({ error });

	render() {
		const { error } = this.state;
		if (!error) return this.props.children;
		return h(
			Note,
			{ tone: "bad" },
			h("p", null, `This part of the page failed: ${error.message}`),
			h(Button, { onClick: () => this.setState({ error: null }) }, "Try again"),
		);
	}
}
