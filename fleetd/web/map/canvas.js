/** A canvas that covers a map's window and is painted afresh when the map moves. */
export class MapCanvas {
	#canvas = document.createElement("canvas");
	#frame = 0;

	/**
	 * @param {L.Map} map
	 * @param {string} name Its class, which sets its place among the layers.
	 * @param {(pen: CanvasRenderingContext2D, size: L.Point) => void} paint
	 */
	constructor(map, name, paint) {
		this.map = map;
		this.paint = paint;
		this.#canvas.className = `map-canvas ${name}`;
		map.getPane("mapPane")?.append(this.#canvas);
		map.on("move zoom resize", this.repaint);
		this.repaint();
	}

	repaint = () => {
		this.#frame ||= requestAnimationFrame(() => {
			this.#frame = 0;
			if (this.#canvas.isConnected) this.#paintNow();
		});
	};

	remove() {
		cancelAnimationFrame(this.#frame);
		this.map.off("move zoom resize", this.repaint);
		this.#canvas.remove();
	}

	#paintNow() {
		const canvas = this.#canvas;
		const size = this.map.getSize();
		const density = Math.min(devicePixelRatio, 2);
		const { x: width, y: height } = size.multiplyBy(density).round();
		if (canvas.width !== width || canvas.height !== height) {
			Object.assign(canvas, { width, height });
			Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
		}
		L.DomUtil.setPosition(canvas, this.map.containerPointToLayerPoint([0, 0]));
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		pen.setTransform(density, 0, 0, density, 0, 0);
		pen.clearRect(0, 0, size.x, size.y);
		this.paint(pen, size);
	}
}
