import { h, useEffect, useRef } from "../core/react.js";
import { Button, Note } from "../ui/kit.js";

/** @typedef {{name: string, token: string}} Issued */

/** A token that the server will never show again. @param {Issued & {onDone: () => void}} props */
export function Secret({ name, token, onDone }) {
	const ref = useRef(/** @type {HTMLInputElement | null} */ (null));
	useEffect(() => {
		ref.current?.focus();
		ref.current?.select();
	}, [token]);
	return h(
		Note,
		{ tone: "ok" },
		`This is the token of ${name}. Copy it now: it is shown only once.`,
		h(
			"div",
			{ className: "row nowrap secret" },
			h("input", { ref, readOnly: true, value: token, "aria-label": "New token" }),
			h(Button, { onClick: onDone }, "Done"),
		),
	);
}
