/**
 * What ends a question or a prompt before it is answered. An answer that came afterwards could
 * undo a safety command, or be meant for another vehicle.
 */
import { safetyCommandsSent } from "./api.js";
import { onEvent } from "./events.js";
import { selected } from "./route.js";

const STOPS = /^(hold|patrol_pause|return_home|land|kill)$/;

/**
 * Calls `end` at a safety command from this page. With a vehicle, also at anyone's safety command
 * to it, and when another is selected. Returns what stops that.
 * @type {(vehicle: string | undefined, end: () => void) => () => void}
 */
export function onInterruption(vehicle, end) {
	const stops = [safetyCommandsSent.watch(end)];
	if (vehicle)
		stops.push(
			selected.watch(end),
			onEvent(({ command, drone }) => {
				if (STOPS.test(command) && drone?.split("@")[0] === vehicle.split("@")[0]) end();
			}),
		);
	return () => {
		for (const stop of stops) stop();
	};
}
