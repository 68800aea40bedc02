/** Several parts of a screen may draw. The page gets all their shapes as one list. */
import { useEffect, useId } from "../../core/react.js";
import { hear, tell } from "./line.js";

/** @type {Map<string, {shapes: Shape[], handlers: ScreenHandlers}>} */
const sheets = new Map();
let sent = "";

const clickTaker = () =>
	[...sheets.values()].findLast(({ handlers }) => handlers.onClick)?.handlers;

function send() {
	const all = [...sheets].flatMap(([sheet, { shapes }]) =>
		shapes.map((shape) => ({ ...shape, sheet })),
	);
	const json = JSON.stringify(all);
	const taker = clickTaker();
	const clickHint = taker && (taker.clickHint || "Click the map");
	if (sent !== json + clickHint) tell("draw", { json, clickHint });
	sent = json + clickHint;
}

/** @type {(sheet: string, shapes?: Shape[] | null, handlers?: ScreenHandlers | null) => void} */
export function draw(sheet, shapes, handlers) {
	if (shapes || handlers) sheets.set(sheet, { shapes: shapes ?? [], handlers: handlers ?? {} });
	else sheets.delete(sheet);
	send();
}

/**
 * Keeps these shapes on the map for as long as the component is shown.
 * @type {(shapes: Shape[], handlers?: ScreenHandlers) => void}
 */
export function useShapes(shapes, handlers) {
	const sheet = useId();
	useEffect(() => draw(sheet, shapes, handlers));
	useEffect(() => () => draw(sheet), [sheet]);
}

hear("shape", ({ shape, event }) => sheets.get(shape.sheet)?.handlers.onShape?.(shape, event));
hear("cancel", () => {
	// The page has dropped the prompt, so the same drawing must be sent again to get it back.
	sent = "";
	clickTaker()?.onCancel?.();
});
hear("click", ({ place }) => clickTaker()?.onClick?.(place));
