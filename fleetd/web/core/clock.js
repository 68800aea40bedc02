import { Store, useStore } from "./store.js";

const TICK_MS = 250;
let lastGap = Date.now() - performance.now();
let slept = 0;

/** Milliseconds that never run back, and that count the time in which the device slept. */
export function now() {
	const steady = performance.now();
	const gap = Date.now() - steady;
	if (gap - lastGap > 1000) slept += gap - lastGap;
	lastGap = gap;
	return steady + slept;
}

/** For whatever must grow older while nothing arrives. */
export const tick = new Store(now());
setInterval(() => tick.set(now()), TICK_MS);

/** @param {number} at A time from `now`. Gives the seconds since, and draws again as they rise. */
export function useSecondsSince(at) {
	useStore(tick);
	return (now() - at) / 1000;
}
