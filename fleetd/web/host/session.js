/** The page's end of the line to one frame. Nothing that comes down it is trusted. */
import { ApiError } from "../core/api.js";
import { confirm, isAsking } from "../ui/dialog.js";
import { run } from "../ui/notices.js";
import { readFor, writeFor } from "./calls.js";
import { handOver } from "./handover.js";
import { permit } from "./policy.js";

const BEAT_MS = 1000;
const MOST_SILENT_BEATS = 8;
const MOST_MESSAGES_PER_BEAT = 2000;
const MOST_TEXT = 300;
const MOST_SHAPE_BYTES = 500_000;
const MOST_STORED_BYTES = 64_000;
const MOST_HEIGHT = 20_000;
const MOST_WARNINGS = 5;
const MOST_TABS = 4;
const MOST_TITLE = 24;

/**
 * @typedef {object} Stage Where a screen shows itself.
 * @property {import("../map/field.js").FieldMap} map
 * @property {(pixels: number) => void} onHeight
 * @property {(why: string) => void} onFailure
 * @property {(text: string) => void} [onStatus]
 * @property {() => void} [onDrawn]
 * @property {(titles: string[]) => void} [onTabs]
 */

/** @type {Map<string, string>} What each plugin's screens have put in localStorage. */
const stored = new Map();
let lastOwner = 0;

/** @param {unknown} value */
const text = (value) => (typeof value === "string" ? value.slice(0, MOST_TEXT) : "");

/** @param {unknown} value */
const isTitle = (value) => typeof value === "string" && value !== "" && value.length <= MOST_TITLE;

export class Session {
	#owner = `screen ${++lastOwner}`;
	#channel = new MessageChannel();
	#closing = new AbortController();
	#beat = setInterval(() => this.#check(), BEAT_MS);
	#silentBeats = 0;
	#messages = 0;
	#picks = 0;
	#mayAsk = true;
	/** @type {{shapes: Shape[], clickHint?: string}} */
	#drawing = { shapes: [] };
	/** @type {Map<unknown, (outcome: Promise<unknown>) => void>} */
	#runs = new Map();
	/** @type {{path: string, answer: Promise<unknown>} | null} Since the last action began. */
	#lastWrite = null;

	/**
	 * @param {HTMLIFrameElement} frame
	 * @param {{plugin: PluginInfo, source: string, state: ScreenState}} screen
	 * @param {Stage} stage
	 */
	constructor(frame, { plugin, source, state }, stage) {
		this.frame = frame;
		this.plugin = plugin;
		this.state = state;
		this.stage = stage;
		this.#channel.port1.onmessage = ({ data }) => this.#hear(data);
		frame.contentWindow?.postMessage({ source, state, stored: stored.get(plugin.id) }, "*", [
			this.#channel.port2,
		]);
	}

	/** @param {ScreenState} state */
	update(state) {
		const moved = state.home !== this.state.home;
		this.state = state;
		this.#tell({ kind: "state", state });
		if (moved) this.#draw();
	}

	close() {
		clearInterval(this.#beat);
		this.#closing.abort();
		this.#channel.port1.onmessage = null;
		this.#channel.port1.close();
		this.stage.map.clear(this.#owner);
		if (this.#picks) this.stage.map.cancelPick();
		for (const settle of this.#runs.values()) settle(this.#unfinished());
		this.#runs.clear();
	}

	/**
	 * How an action went, once the frame can no longer say. Only the vehicle's answer is a
	 * success: after any other step, there may have been more to do.
	 */
	async #unfinished() {
		const { path, answer } = this.#lastWrite ?? {};
		await answer;
		if (!path?.startsWith("/drones/"))
			throw new Error("its screen was closed before it had finished");
	}

	/** @param {object} message */
	#tell(message) {
		this.#channel.port1.postMessage(message);
	}

	/** @param {string} why */
	#fail(why) {
		this.close();
		this.stage.onFailure(why);
	}

	/** Beats are counted, not timed, so that a device that slept blames no screen. */
	#check() {
		this.#messages = 0;
		if (++this.#silentBeats > MOST_SILENT_BEATS) this.#fail("it stopped answering");
		else this.#tell({ kind: "beat" });
	}

	/** @param {any} message */
	async #hear(message) {
		this.#silentBeats = 0;
		if (++this.#messages > MOST_MESSAGES_PER_BEAT)
			return this.#fail("it sent over 2,000 messages in a second");
		const id = message?.id;
		try {
			const value = await this.#serve(message);
			if (id) this.#tell({ kind: "answer", id, value });
		} catch (error) {
			const { message: why, status = 400 } = /** @type {ApiError} */ (error);
			if (id) this.#tell({ kind: "answer", id, error: { why, status } });
		}
	}

	/** @param {any} message */
	#serve(message) {
		switch (message.kind) {
			case "call":
				return this.#call(message);
			case "pick":
				return this.#pick(text(message.prompt));
			case "confirm":
				return this.#confirm(message.question);
			case "tabs":
				return this.stage.onTabs?.(message.titles.filter(isTitle).slice(0, MOST_TABS));
			case "draw":
				return this.#takeDrawing(message);
			case "run":
				return this.#beginRun(message.run, text(message.label));
			case "ran":
				return this.#endRun(message);
			case "height":
				return this.stage.onHeight(Math.min(Number(message.pixels) || 0, MOST_HEIGHT));
			case "status":
				return this.stage.onStatus?.(text(message.text));
			case "store":
				if (typeof message.text === "string" && message.text.length <= MOST_STORED_BYTES)
					stored.set(this.plugin.id, message.text);
				return;
			case "failed":
				return this.#fail(text(message.why));
		}
	}

	/** @param {{method: string, path: string, json?: string}} asked */
	async #call({ method, path, json }) {
		const asked = {
			method: `${method}`,
			path: `${path}`,
			body: json ? JSON.parse(json) : undefined,
		};
		const call = permit({ ...this.state, source: this.plugin.source }, asked);
		if (!call) {
			const limit = `it is kept to its own plugin and ${this.state.drone}`;
			throw new ApiError(`this screen may not ${text(`${method} ${path}`)}: ${limit}`, 403);
		}
		if (call.consent && !(await this.#consents(call.consent)))
			throw new ApiError("the operator did not agree", 403);
		if (call.method === "GET") return (await readFor(call.path, this.#closing.signal)).blob();
		const sent = call.handsOver ? handOver(this.state, call) : writeFor(this.plugin.id, call);
		const answer = sent.then((reply) => reply.blob());
		this.#lastWrite = { path: call.path, answer };
		return answer;
	}

	/**
	 * A question covers the view, so an installed screen that was refused asks no more.
	 * Nor does one take the place of another, which the operator may be about to answer.
	 * @type {(question: import("../ui/dialog.js").Question) => Promise<boolean>}
	 */
	async #ask(question) {
		if (!this.#mayAsk || isAsking() || this.frame.hidden) return false;
		this.#mayAsk = false;
		const agreed = await confirm(question);
		this.#mayAsk = agreed || this.plugin.source === "bundled";
		return agreed && !this.#closing.signal.aborted;
	}

	/** @type {(consent: import("./policy.js").Consent) => Promise<boolean>} */
	async #consents({ question, detail }) {
		if (detail.length > 10 * MOST_TEXT) return false;
		const said = `The screen of ${this.plugin.name} asks for this in your name. ${detail}`;
		return this.#ask({ title: question, text: said, action: "Send", vehicle: this.state.drone });
	}

	/** The title begins with the plugin's name, so that no screen asks as the page. @param {any} asked */
	#confirm(asked) {
		return this.#ask({
			title: `${this.plugin.name}: ${text(asked.title)}`,
			text: text(asked.text),
			action: text(asked.action).slice(0, 2 * MOST_TITLE) || "Go on",
			danger: asked.danger === true,
		});
	}

	/** @param {string} prompt */
	async #pick(prompt) {
		const { part, home, drone } = this.state;
		if (this.frame.hidden) return null;
		this.#picks++;
		// A place in the Work view is for no vehicle in particular, and needs no home.
		const isForFleet = part === "Work";
		const place = await this.stage.map.pick(prompt, home, isForFleet ? undefined : drone);
		this.#picks--;
		// On a phone the map has scrolled the screen away, and typed coordinates took the keyboard.
		if (place) this.#comeBack();
		return place && (isForFleet || Number.isFinite(place.north)) ? place : null;
	}

	#comeBack() {
		this.frame.scrollIntoView({ block: "nearest" });
		this.frame.focus({ preventScroll: true });
	}

	/** @param {{json: string, clickHint?: string}} drawing */
	#takeDrawing({ json, clickHint }) {
		if (typeof json !== "string" || json.length > MOST_SHAPE_BYTES)
			return this.#fail("it drew more than the 500 kB that the map takes");
		const takesClicks = clickHint !== undefined && !this.frame.hidden;
		if (takesClicks && !this.#drawing.clickHint)
			this.stage.map.element.scrollIntoView({ block: "nearest" });
		this.#drawing = {
			shapes: [...JSON.parse(json)],
			clickHint: takesClicks ? text(clickHint) : "",
		};
		this.#draw();
		if (this.#drawing.shapes.length) this.stage.onDrawn?.();
	}

	/** A screen that does not hear this loses the map's clicks all the same, until it draws anew. */
	#stopClicks() {
		this.#drawing.clickHint = "";
		this.#draw();
		this.#tell({ kind: "cancel" });
	}

	#draw() {
		const { shapes, clickHint } = this.#drawing;
		const { home } = this.state;
		this.stage.map.draw(this.#owner, shapes, {
			home,
			clickHint,
			onShape: (shape, event) => this.#tell({ kind: "shape", shape, event }),
			onCancel: () => this.#stopClicks(),
			onClick: clickHint && home ? (place) => this.#tell({ kind: "click", place }) : undefined,
		});
	}

	/**
	 * The title begins with the plugin's name, so that no screen speaks as the page.
	 * @type {(id: unknown, label: string) => void}
	 */
	#beginRun(id, label) {
		const { name } = this.plugin;
		const title = label === name ? name : `${name}: ${label}`;
		if (this.frame.hidden || this.#runs.has(id)) return;
		this.#lastWrite = null;
		run(title, () => new Promise((settle) => this.#runs.set(id, settle)));
	}

	/** @param {{run: unknown, ok: unknown, text: unknown, warnings: unknown}} ran */
	#endRun({ run: id, ok, text: said, warnings }) {
		const outcome = {
			message: text(said),
			warnings: [warnings].flat().slice(0, MOST_WARNINGS).map(text),
		};
		this.#runs.get(id)?.(
			ok ? Promise.resolve(outcome) : Promise.reject(new Error(outcome.message)),
		);
		this.#runs.delete(id);
	}
}
