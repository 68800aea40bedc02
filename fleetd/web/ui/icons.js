import { h } from "../core/react.js";

/** Strokes on a 24 by 24 square. */
const ICONS = {
	hold: "M8 5v14M16 5v14",
	play: "M7 4l13 8-13 8z",
	home: "M3 11l9-8 9 8M5 10v10h5v-6h4v6h5V10",
	land: "M12 3v13M6 10l6 6 6-6M4 21h16",
	takeoff: "M12 17V4M6 10l6-6 6 6M4 21h16",
	kill: "M12 3v9M6.3 6.3a8 8 0 1 0 11.4 0",
	plus: "M12 5v14M5 12h14",
	minus: "M5 12h14",
	close: "M6 6l12 12M18 6L6 18",
	check: "M5 13l4 4L19 7",
	back: "M15 5l-7 7 7 7",
	menu: "M4 6h16M4 12h16M4 18h16",
	alert: "M12 3L2 20h20zM12 10v4M12 17v.1",
	fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
	follow: "M12 2v4M12 18v4M2 12h4M18 12h4M12 6a6 6 0 1 0 .01 0M12 12v.1",
	pin: "M12 21s7-6.5 7-12a7 7 0 0 0-14 0c0 5.5 7 12 7 12zM12 7a2 2 0 1 0 .01 0",
	fence: "M5 8l8-4 7 6-3 10-11-2z",
	upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
	download: "M12 4v12M7 11l5 5 5-5M4 17v3h16v-3",
	sun: "M12 8a4 4 0 1 0 .01 0M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5",
	moon: "M20 14A8 8 0 0 1 10 4a8 8 0 1 0 10 10z",
	leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
	multirotor:
		"M8 8l8 8M16 8l-8 8M6 3a3 3 0 1 0 .01 0M18 3a3 3 0 1 0 .01 0M6 15a3 3 0 1 0 .01 0M18 15a3 3 0 1 0 .01 0",
	plane: "M12 2l2 7 8 5v2l-8-2-.5 5 2.5 2v1l-4-1-4 1v-1l2.5-2-.5-5-8 2v-2l8-5z",
	rover: "M3 14V9h18v5zM15 9V4h3M6 15a2.5 2.5 0 1 0 .01 0M18 15a2.5 2.5 0 1 0 .01 0",
	unknown: "M12 3l7 17-7-4-7 4z",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {{name: IconName}} props */
export const Icon = ({ name }) =>
	h(
		"svg",
		{ className: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
		h("path", { d: ICONS[name] }),
	);

/** @type {(kind: string) => IconName} */
export const iconOfKind = (kind) =>
	kind === "multirotor" || kind === "plane" || kind === "rover" ? kind : "unknown";
