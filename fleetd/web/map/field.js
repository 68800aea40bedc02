import { describePlace } from "../core/geo.js";
import { onInterruption } from "../core/interruptions.js";
import { Store } from "../core/store.js";
import { fromLeaflet, layersOf, placesOf, toLeaflet } from "./shapes.js";

const MOST_SHAPES = 1000;
const FIT_ZOOM = 18;

/** @typedef {{shapes: Shape[], drawing: Drawing, layers: Map<string, L.LayerGroup>}} Sheet */
/** @typedef {{text: string, home: LatLon | null, take: (place: Place) => void, cancel?: () => void, finish?: () => void,
 *   vehicle?: string}} Prompt */

/** A map that several owners draw on and ask for places. MapView shows it. */
export class FieldMap {
	/** @type {Map<string, Sheet>} */
	#sheets = new Map();
	/** @type {Prompt | null} */
	#pick = null;
	/** @type {LatLon[] | null} To fit, once the map has a size. */
	#wanted = null;

	/** Who gets the next click or typed place. */
	prompt = new Store(/** @type {Prompt | null} */ (null));
	/** @type {(place: LatLon, except?: string) => boolean} Selects the vehicle there, if any. */
	selectAt = () => false;
	element = Object.assign(document.createElement("div"), { className: "map-surface" });
	leaflet = L.map(this.element, {
		center: [0, 0],
		zoom: 17,
		minZoom: 2,
		maxZoom: 22,
		zoomSnap: 0.25,
		zoomControl: false,
		attributionControl: false,
		doubleClickZoom: false,
		zoomAnimation: false,
		fadeAnimation: false,
		trackResize: false,
		tap: false,
	});
	#resizing = new ResizeObserver(() => {
		if (!this.element.clientWidth) return;
		// The ground stays under the pointer when a notice takes some of the map's height.
		this.leaflet.invalidateSize({ pan: this.element.clientWidth !== this.leaflet.getSize().x });
		if (this.#wanted) this.fit(this.#wanted);
	});

	#unwatch = onInterruption(undefined, () => {
		for (const { drawing } of this.#sheets.values()) if (drawing.onClick) drawing.onCancel?.();
	});

	constructor() {
		// Leaflet sets a position of its own on an element that is not in the page yet.
		this.element.style.position = "";
		this.element.setAttribute("aria-label", "Map");
		this.element.setAttribute("role", "application");
		this.#resizing.observe(this.element);
		this.leaflet.on("click", (/** @type {L.LeafletMouseEvent} */ { latlng }) =>
			this.#click(fromLeaflet(latlng)),
		);
	}

	/** A click on another vehicle selects it, and sends none onto it. @param {LatLon} place */
	#click(place) {
		const prompt = this.prompt.value;
		if (!prompt) this.selectAt(place);
		else if (!prompt.vehicle || !this.selectAt(place, prompt.vehicle)) this.offer(place);
	}

	/**
	 * Replaces an owner's shapes and handlers. Shapes that have not changed are left alone, so
	 * this may be called on every render.
	 * @param {string} owner
	 * @param {Shape[]} shapes
	 * @param {Drawing} [drawing]
	 */
	draw(owner, shapes, drawing = {}) {
		const before = this.#sheets.get(owner)?.layers ?? new Map();
		const home = drawing.home ?? null;
		const focus = this.#focusIn(before);
		/** @type {Sheet} */
		const sheet = {
			shapes: shapes.slice(0, MOST_SHAPES).filter(Boolean),
			drawing,
			layers: new Map(),
		};
		for (const shape of sheet.shapes) {
			const key = JSON.stringify([shape, home]);
			if (sheet.layers.has(key)) continue;
			/** @param {ShapeEvent} event */
			const tell = (event) => this.#sheets.get(owner)?.drawing.onShape?.(shape, event);
			const make = () => L.layerGroup(layersOf(shape, { home, tell, map: this.leaflet }));
			sheet.layers.set(key, before.get(key) ?? make().addTo(this.leaflet));
		}
		for (const [key, layer] of before) if (!sheet.layers.has(key)) layer.remove();
		if (focus >= 0) this.#handlesIn(sheet.layers)[focus]?.focus({ preventScroll: true });
		if (shapes.length || drawing.onClick) this.#sheets.set(owner, sheet);
		else this.#sheets.delete(owner);
		this.#choosePrompt();
	}

	/** @param {string} owner */
	clear(owner) {
		this.draw(owner, []);
	}

	/**
	 * Asks for one place, clicked or typed. Resolves to null if that is cancelled or interrupted.
	 * @param {string} text
	 * @param {LatLon | null} home
	 * @param {string} [vehicle] The one that is to go there.
	 * @returns {Promise<Place | null>}
	 */
	pick(text, home, vehicle) {
		this.cancelPick();
		return new Promise((resolve) => {
			const take = (/** @type {Place | null} */ place) => {
				unwatch();
				this.#pick = null;
				this.#choosePrompt();
				resolve(place);
			};
			const cancel = () => take(null);
			const unwatch = onInterruption(vehicle, cancel);
			this.#pick = { text: `${text}`, home, take, cancel, vehicle };
			this.#choosePrompt();
		});
	}

	/** Changes the words of the open pick. @param {string} text */
	rewordPick(text) {
		this.#pick &&= { ...this.#pick, text };
		this.#choosePrompt();
	}

	cancelPick() {
		this.#pick?.cancel?.();
	}

	/** @param {LatLon} place */
	offer(place) {
		const prompt = this.prompt.value;
		prompt?.take(describePlace(prompt.home, place));
	}

	/** @param {LatLon[]} places */
	fit(places) {
		if (!places.length) return;
		const size = this.leaflet.getSize();
		this.#wanted = size.x && size.y ? null : places;
		if (this.#wanted) return;
		const margin = Math.min(Math.min(size.x, size.y) / 6, 64);
		this.leaflet.fitBounds(L.latLngBounds(places.map(toLeaflet)), {
			padding: [margin, margin],
			maxZoom: FIT_ZOOM,
			animate: false,
		});
	}

	/** Every place that has been drawn, or those of one owner. @param {string} [owner] */
	places(owner) {
		return [...this.#sheets]
			.filter(([name]) => !owner || name === owner)
			.flatMap(([, { shapes, drawing }]) =>
				shapes.flatMap((shape) => placesOf(shape, drawing.home ?? null)),
			);
	}

	destroy() {
		this.cancelPick();
		this.#unwatch();
		this.#resizing.disconnect();
		this.leaflet.remove();
	}

	/** @param {Map<string, L.LayerGroup>} layers */
	#handlesIn(layers) {
		return [...layers.values()]
			.flatMap((group) => group.getLayers())
			.map((layer) => (layer instanceof L.Marker ? layer.getElement() : undefined));
	}

	/** A point that is moved by keys is drawn anew. @param {Map<string, L.LayerGroup>} layers */
	#focusIn(layers) {
		const focused = /** @type {HTMLElement} */ (document.activeElement);
		return this.element.contains(focused) ? this.#handlesIn(layers).indexOf(focused) : -1;
	}

	#choosePrompt() {
		const {
			onClick,
			onCancel: finish,
			clickHint,
			home,
		} = [...this.#sheets.values()].findLast(({ drawing }) => drawing.onClick)?.drawing ?? {};
		const text = `${clickHint ?? "Click the map"}`;
		this.prompt.set(
			this.#pick ?? (onClick ? { text, home: home ?? null, take: onClick, finish } : null),
		);
		this.element.classList.toggle("picking", this.prompt.value !== null);
	}
}

/** The Fleet view's map. It keeps its place while another view is open. */
export const liveMap = new FieldMap();
