/** Light unless the operator asks otherwise: a dark page cannot be read in the sun. */
import { Store } from "../core/store.js";

const KEY = "muster.theme";

/** @type {Map<string, string>} */
const colours = new Map();

export const theme = new Store(localStorage.getItem(KEY) === "dark" ? "dark" : "light");
document.documentElement.dataset.theme = theme.value;

export function toggleTheme() {
	const next = theme.value === "dark" ? "light" : "dark";
	document.documentElement.dataset.theme = next;
	localStorage.setItem(KEY, next);
	colours.clear();
	theme.set(next);
}

/** @param {string} name Of a colour in style/tokens.css, for a canvas. */
export function colour(name) {
	const value = colours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`);
	colours.set(name, value);
	return value;
}
