import { h, useEffect, useRef } from "../core/react.js";
import { Icon } from "./icons.js";
import { notify } from "./notices.js";

const MOST_BYTES = 1 << 20;

/** @typedef {(file: File) => void} Taker */

/** @type {Taker[]} The last one gets a dropped file. */
const takers = [];

/**
 * Takes the files that are dropped on the page, until a later taker does. Returns what ends that.
 * @param {Taker} taker
 */
export function takeDrops(taker) {
	takers.push(taker);
	return () => void takers.splice(takers.indexOf(taker), 1);
}

/** @type {(files: FileList | null | undefined, taker?: Taker) => void} */
function hand(files, taker) {
	const file = files?.[0];
	if (!file) return;
	if (files.length > 1) notify(`${files.length} files`, "drop one file at a time", "bad");
	else if (file.size > MOST_BYTES) notify(file.name, "a file may have at most 1 MiB", "bad");
	else taker?.(file);
}

/** A browser's own answer to a dropped file is to leave the page. @param {DragEvent} event */
function onDrag(event) {
	const { type, dataTransfer, relatedTarget } = event;
	if (!dataTransfer?.types.includes("Files")) return;
	event.preventDefault();
	const isOver = type === "dragleave" ? relatedTarget !== null : type !== "drop";
	document.body.classList.toggle("file-over", isOver);
	if (type === "drop") hand(dataTransfer.files, takers.at(-1));
}
for (const type of /** @type {const} */ (["dragenter", "dragover", "dragleave", "drop"]))
	addEventListener(type, onDrag);

/**
 * Takes a file that is chosen here, or dropped anywhere on the page.
 * @param {{label: string, onFile: Taker, children?: React.ReactNode}} props
 */
export function FileDrop({ label, onFile, children }) {
	const latest = useRef(onFile);
	latest.current = onFile;
	useEffect(() => takeDrops((file) => latest.current(file)), []);
	return h(
		"label",
		{ className: "file-drop" },
		h("input", {
			type: "file",
			"aria-label": label,
			onChange: ({ target }) => {
				hand(target.files, onFile);
				target.value = "";
			},
		}),
		h(Icon, { name: "upload" }),
		h("strong", null, `Drop a ${label.toLowerCase()}, or choose one`),
		h("span", { className: "muted" }, children),
	);
}
