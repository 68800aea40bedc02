/** Where the page is: #/VIEW/PART/PART. */
import { views } from "./fleet.js";
import { keptStore } from "./kept.js";
import { Store } from "./store.js";

const read = () => location.hash.split("/").slice(1).filter(Boolean);

export const route = new Store(read());

/** The vehicle that the safety commands go to. It stays selected in every view. */
export const selected = keptStore("selected", /** @type {string | null} */ (null));

function follow() {
	const parts = read();
	if (`${parts}` !== `${route.value}`) route.set(parts);
	const [view, name] = route.value;
	if (view === "fleet" && name && name !== "-") selected.set(name);
}
addEventListener("hashchange", follow);
follow();

// Never changed behind the operator's back, or a command could go to another vehicle than was meant.
views.watch(() => selected.set(selected.value ?? views.value.keys().next().value ?? null));

/** @param {(string | null | undefined)[]} parts Names and ids, which need no escaping. */
export const hrefOf = (...parts) => `#/${parts.filter(Boolean).join("/")}`;

/** @param {(string | null | undefined)[]} parts */
export function go(...parts) {
	location.hash = hrefOf(...parts);
	follow();
}

/** @param {string} name */
export const showVehicle = (name) =>
	go("fleet", name, route.value[0] === "fleet" ? route.value[2] : null);
