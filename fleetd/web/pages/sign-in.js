import { hasToken, identify, signIn, signInProblem } from "../core/api.js";
import { sentence } from "../core/format.js";
import { h, useEffect, useState } from "../core/react.js";
import { signInByCode, takeLinkCode } from "../core/sign-in.js";
import { useStore } from "../core/store.js";
import { Button, Check, Field, Form, Input, Note } from "../ui/kit.js";
import { notify } from "../ui/notices.js";

const RETRY_MS = 2000;

/** @param {Error} error */
const complain = (error) => signInProblem.set(`${sentence(error.message)}.`);

/** Signs in by a link's code, or by the token that this tab already has. */
async function enter() {
	const code = takeLinkCode();
	if (code) {
		try {
			return await signInByCode(code);
		} catch (error) {
			complain(/** @type {Error} */ (error));
			// Whoever was signed in before comes back, and must not be taken for the link's operator.
			if (hasToken()) notify("Sign-in link", signInProblem.value, "bad");
		}
	}
	if (hasToken()) await identify();
}

export function SignIn() {
	const [token, setToken] = useState("");
	const [remember, setRemember] = useState(false);
	const [entering, setEntering] = useState(true);
	const problem = useStore(signInProblem);
	useEffect(() => {
		let retry = 0;
		const attempt = () =>
			enter()
				.catch((error) => {
					complain(error);
					retry = setTimeout(attempt, RETRY_MS);
				})
				.finally(() => setEntering(false));
		attempt();
		addEventListener("hashchange", attempt);
		return () => {
			clearTimeout(retry);
			removeEventListener("hashchange", attempt);
		};
	}, []);
	if (entering) return null;
	return h(
		"main",
		{ className: "sign-in" },
		h(
			Form,
			{ className: "card stack", onSubmit: () => signIn(token, remember).catch(complain) },
			h("div", { className: "brand" }, h("img", { src: "/web/icon.svg", alt: "" }), "Muster"),
			h("h1", null, "Command center"),
			problem && h(Note, { tone: "bad" }, problem),
			h(
				Field,
				{ label: "Token" },
				h(Input, {
					type: "password",
					autoComplete: "current-password",
					required: true,
					autoFocus: true,
					value: token,
					onChange: setToken,
				}),
			),
			h(Check, { checked: remember, onChange: setRemember }, "Stay signed in on this device"),
			h(Button, { kind: "primary", submit: true }, "Sign in"),
			h(
				"p",
				{ className: "muted" },
				"No token at hand? On the base station, ",
				h("code", null, "fleetctl web"),
				" prints a link that signs you in.",
			),
		),
	);
}
