/** Values that outlast a reload of the tab, and are forgotten when its operator signs out. */
import { me } from "./api.js";
import { Store } from "./store.js";

/** @type {<T>(name: string, first: T) => Store<T>} */
export function keptStore(name, first) {
	const key = `muster.${name}`;
	const store = new Store(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? first);
	const keep = () => me.value && sessionStorage.setItem(key, JSON.stringify(store.value));
	store.watch(keep);
	me.watch(keep);
	return store;
}
