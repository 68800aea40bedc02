/** The map's symbols, each painted once. They point north, on a square around (0, 0). */
import { colour, theme } from "../ui/theme.js";

export const SPRITE_PX = 44;

/** @type {(x: number, y: number) => string} */
const rotor = (x, y) => `M${x - 5} ${y}a5 5 0 1 1 10 0a5 5 0 1 1-10 0z`;

/** @type {Record<string, string>} */
const OUTLINES = {
	multirotor: `${rotor(-10, -7)}${rotor(10, -7)}${rotor(-10, 11)}${rotor(10, 11)}M0-17L7 9L0 5L-7 9z`,
	plane: "M0-18L3-13V-5L18 3V7L3 3V11L7 15V17L0 15L-7 17V15L-3 11V3L-18 7V3L-3-5V-13z",
	rover: "M0-17L6-9V13H-6V-9zM8-7h4v8h-4zM8 5h4v8h-4zM-12-7h4v8h-4zM-12 5h4v8h-4z",
	unknown: "M0-15L11 13L0 7L-11 13z",
	home: "M0-8L8-1H6V7H2V2H-2V7H-6V-1H-8z",
	dot: rotor(0, 0),
};

/** @type {Map<string, HTMLCanvasElement>} */
const painted = new Map();
theme.watch(() => painted.clear());

/** @type {(kind: string, tone: string) => HTMLCanvasElement} `tone` names a colour of the page. */
export function sprite(kind, tone) {
	const key = `${kind} ${tone}`;
	const known = painted.get(key);
	if (known) return known;
	const density = Math.min(devicePixelRatio, 2);
	const canvas = document.createElement("canvas");
	canvas.width = canvas.height = SPRITE_PX * density;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	const outline = new Path2D(OUTLINES[kind] ?? OUTLINES.unknown);
	pen.setTransform(density, 0, 0, density, canvas.width / 2, canvas.width / 2);
	Object.assign(pen, { lineWidth: 4, lineJoin: "round", strokeStyle: colour("surface") });
	pen.stroke(outline);
	pen.fillStyle = colour(tone);
	pen.fill(outline);
	painted.set(key, canvas);
	return canvas;
}
