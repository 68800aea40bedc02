import { identify, openSocket } from "./api.js";

const RETRY_MS = 1000;
const TOKEN_REFUSED = 4401;

/** A WebSocket that comes back by itself. */
export class Socket {
	/** @type {WebSocket | null} */
	#socket = null;
	#retry = 0;

	/**
	 * @param {() => string} path Asked before each attempt.
	 * @param {(message: any, isFirst: boolean) => void} onMessage
	 * @param {(code: number) => void} onLoss
	 */
	constructor(path, onMessage, onLoss) {
		this.path = path;
		this.onMessage = onMessage;
		this.onLoss = onLoss;
	}

	/** Drops any connection that there is, without waiting for the server to agree. */
	connect() {
		this.close();
		let heard = 0;
		const socket = openSocket(this.path());
		socket.onmessage = ({ data }) => this.onMessage(JSON.parse(data), heard++ === 0);
		socket.onclose = ({ code }) => {
			this.#retry = setTimeout(() => this.connect(), RETRY_MS);
			if (code === TOKEN_REFUSED) identify().catch(() => {});
			this.onLoss(code);
		};
		this.#socket = socket;
	}

	close() {
		clearTimeout(this.#retry);
		if (!this.#socket) return;
		this.#socket.onmessage = this.#socket.onclose = null;
		this.#socket.close();
		this.#socket = null;
	}
}
