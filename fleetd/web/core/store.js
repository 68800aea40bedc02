/**
 * One value that components and plain code can both follow.
 * @template T
 */
export class Store {
	/** @type {Set<() => void>} */
	#watchers = new Set();

	/** @param {T} value */
	constructor(value) {
		this.value = value;
	}

	/** @param {T} value */
	set(value) {
		if (Object.is(value, this.value)) return;
		this.value = value;
		for (const watcher of this.#watchers) watcher();
	}

	/** @type {(watcher: () => void) => () => void} Returns what ends the watch. */
	watch = (watcher) => {
		this.#watchers.add(watcher);
		return () => this.#watchers.delete(watcher);
	};
}

/**
 * @template T
 * @param {Store<T>} store
 */
export function useStore(store) {
	return React.useSyncExternalStore(store.watch, () => store.value);
}

/**
 * Renders again only when the part changes.
 * @template T, Part
 * @param {Store<T>} store
 * @param {(value: T) => Part} pick Must not make a new object.
 */
export function usePart(store, pick) {
	return React.useSyncExternalStore(store.watch, () => pick(store.value));
}
