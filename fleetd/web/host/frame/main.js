/** Runs one plugin's module inside its frame, under DroneOS's contract. */
import "./line.js";

import { api, command } from "../../core/api.js";
import { h } from "../../core/react.js";
import { blobUrl } from "./data.js";
import { draw } from "./drawing.js";
import * as kit from "./kit.js";
import { ask, hear, opened, tell } from "./line.js";
import { plainScreen } from "./plain.js";

const holder = /** @type {HTMLElement} */ (document.getElementById("root"));
const root = /** @type {any} */ (ReactDOM).createRoot(holder);

/** @type {PluginScreen | undefined} */
let screen;
/** @type {ScreenState} */
let state;
let running = 0;
let lastRun = 0;

/** @param {any} error A screen may throw anything. */
const wordsOf = (error) => `${error?.message ?? error}`;

/** @param {unknown} error */
const fail = (error) => tell("failed", { why: wordsOf(error) });

/** @extends {React.Component<{children?: React.ReactNode}, {failed: boolean}>} */
class Guard extends React.Component {
	state = { failed: false };
	static getDerivedStateFromError = () => ({ failed: true });
	componentDidCatch = fail;

	render() {
		return this.state.failed ? null : this.props.children;
	}
}

/** @type {Ctx["run"]} */
async function run(label, action) {
	const id = ++lastRun;
	tell("run", { run: id, label });
	running++;
	show();
	try {
		const outcome = /** @type {any} */ (await action());
		tell("ran", {
			run: id,
			ok: true,
			text: outcome?.message || "done",
			warnings: outcome?.warnings,
		});
		return true;
	} catch (error) {
		tell("ran", { run: id, ok: false, text: wordsOf(error) });
		return false;
	} finally {
		running--;
		show();
	}
}

/** @type {Pick<Ctx, "api" | "run" | "returnHome" | "confirm" | "map">} */
const actions = {
	api,
	run,
	returnHome: () => run("return home", () => command(state.drone, "return_home")),
	confirm: (question) => ask("confirm", { question }),
	map: {
		pick: (prompt) => ask("pick", { prompt }),
		draw: (shapes, handlers) => draw("screen", shapes, handlers),
	},
};

function show() {
	if (!screen) return;
	const ctx = { ...state, ...actions, busy: running > 0 };
	const { part, job } = state;
	document.documentElement.dataset.theme = state.theme;
	try {
		if (part === "overlay") {
			draw("overlay", screen.overlay?.(ctx));
			tell("status", { text: screen.status?.(ctx) });
		} else if (part === "Work") {
			const Tab = screen.Work?.[state.tab];
			root.render(h(Guard, { key: state.tab }, Tab && h(Tab, { ctx })));
		} else {
			const Part = /** @type {React.FC<any>} */ (screen[part] ?? plainScreen[part]);
			// A report has `job` to itself: to a screen, `ctx.job` is one that runs.
			const props = part === "Report" ? { ctx: { ...ctx, job: null }, job } : { ctx };
			root.render(h(Guard, { key: `${part} ${job?.id}` }, h(Part, props)));
		}
	} catch (error) {
		fail(error);
	}
}

/** @type {(source: string) => Promise<PluginScreen>} */
async function load(source) {
	if (!source) return plainScreen;
	const module = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
	return module.default ?? {};
}

const measure = () => tell("height", { pixels: Math.ceil(holder.getBoundingClientRect().height) });

/** @param {{state: ScreenState}} message */
function update(message) {
	const { part, tab, job } = message.state;
	if (part !== state?.part || tab !== state.tab || job?.id !== state.job?.id) draw("screen");
	state = message.state;
	show();
}

Object.assign(window, { DroneOS: { React, h, api, command, blobUrl, version: 1 }, Muster: kit });
hear("state", update);
// A frame that is out of sight gets no resize events, so each beat is answered with the height.
hear("beat", () => {
	measure();
	if (state.part === "overlay") show();
});
new ResizeObserver(measure).observe(holder);
opened
	.then(async (opening) => {
		update(opening);
		screen = await load(opening.source);
		tell("tabs", { titles: Object.keys(screen.Work ?? {}) });
		show();
	})
	.catch(fail);
