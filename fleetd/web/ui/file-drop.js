import { h, useEffect, useRef, useState } from "../core/react.js";
import { Icon } from "./icons.js";
import { classes } from "./kit.js";
import { notify } from "./notices.js";

const MOST_BYTES = 1 << 20;

// A browser's own answer to a dropped file is to leave the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

/**
 * Takes a file that is chosen here, or dropped anywhere on the page.
 * @param {{label: string, onFile: (file: File) => void, children?: React.ReactNode}} props
 */
export function FileDrop({ label, onFile, children }) {
	const [isOver, setOver] = useState(false);
	const take = useRef((/** @type {FileList | null | undefined} */ _) => {});
	take.current = (files) => {
		const file = files?.[0];
		if (file && file.size > MOST_BYTES) notify(file.name, "a file may have at most 1 MiB", "bad");
		else if (file) onFile(file);
	};
	useEffect(() => {
		const ended = new AbortController();
		/** @param {DragEvent} event */
		const onDrag = ({ type, dataTransfer }) => {
			setOver(type === "dragover");
			if (type === "drop") take.current(dataTransfer?.files);
		};
		for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
			addEventListener(type, onDrag, { signal: ended.signal });
		return () => ended.abort();
	}, []);
	return h(
		"label",
		{ className: classes("file-drop", isOver && "over") },
		h("input", {
			type: "file",
			"aria-label": label,
			onChange: ({ target }) => {
				take.current(target.files);
				target.value = "";
			},
		}),
		h(Icon, { name: "upload" }),
		h("strong", null, `Drop a ${label.toLowerCase()}, or choose one`),
		h("span", { className: "muted" }, children),
	);
}
