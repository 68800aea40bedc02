/** A rover's boards, and the RoveComm packets that pass. */
import { api, mayCommand, useApi } from "../core/api.js";
import { now, tick, useSecondsSince } from "../core/clock.js";
import { ageTone } from "../core/fleet.js";
import { age, number } from "../core/format.js";
import { Fragment, h, memo, useEffect, useState } from "../core/react.js";
import { useStore } from "../core/store.js";
import { Button, Check, Input, Pill, Problem, Section, Table } from "../ui/kit.js";
import { run } from "../ui/notices.js";

const POLL_MS = 500;
const KEPT = 500;
const SHOWN = 60;
const SHOWN_VALUES = 12;

/**
 * @typedef {{number: number, age_ms: number, id: number, name?: string, from?: string,
 *   to?: string, suspect?: string, values: unknown[] | string, at: number}} Packet
 */

/** @type {(name: string, paused: boolean) => {packets: Packet[], error: Error | null}} Newest first. */
function usePackets(name, paused) {
	const [state, setState] = useState({
		packets: /** @type {Packet[]} */ ([]),
		error: /** @type {Error | null} */ (null),
	});
	useEffect(() => {
		let wanted = !paused;
		let after = "";
		const poll = async () => {
			try {
				const askedAt = now();
				const answer = await api("GET", `/drones/${name}/rove/packets?after=${after}`);
				/** @type {Packet[]} */
				const fresh = answer.packets.reverse();
				const goesOn = after !== "";
				for (const packet of fresh) packet.at = askedAt - packet.age_ms;
				after = `${answer.next}`;
				if (wanted)
					setState(({ packets }) => ({
						packets: [...fresh, ...(goesOn ? packets : [])].slice(0, KEPT),
						error: null,
					}));
			} catch (error) {
				after = "";
				if (wanted) setState(({ packets }) => ({ packets, error: /** @type {Error} */ (error) }));
			}
			if (wanted) setTimeout(poll, POLL_MS);
		};
		if (wanted) poll();
		return () => {
			wanted = false;
		};
	}, [name, paused]);
	return state;
}

/** @param {Packet["values"]} values */
function valuesText(values) {
	if (!Array.isArray(values)) return `${values ?? ""}`;
	const short = (/** @type {unknown} */ value) =>
		typeof value === "number" && !Number.isInteger(value) ? Number(value.toFixed(7)) : `${value}`;
	const more = values.length > SHOWN_VALUES ? ` … ${values.length} in all` : "";
	return values.slice(0, SHOWN_VALUES).map(short).join(", ") + more;
}

/** @param {{name: string}} props */
function Traffic({ name }) {
	const [filter, setFilter] = useState("");
	const [paused, setPaused] = useState(false);
	const [latestOnly, setLatestOnly] = useState(true);
	const { packets, error } = usePackets(name, paused);
	useStore(tick);
	const titleOf = (/** @type {Packet} */ packet) => packet.name || `Unknown ${packet.id}`;
	const matching = packets.filter((packet) =>
		`${titleOf(packet)} ${packet.id}`.toLowerCase().includes(filter.trim().toLowerCase()),
	);
	const latest = new Map(matching.toReversed().map((packet) => [packet.id, packet]));
	const shown = latestOnly ? [...latest.values()].sort((a, b) => a.id - b.id) : matching;
	const rows = shown
		.slice(0, SHOWN)
		.map((packet) =>
			h(
				"li",
				{ key: latestOnly ? packet.id : packet.number },
				h("strong", null, titleOf(packet)),
				h(
					"span",
					{ className: "muted figures" },
					`${packet.from ? "in" : "out"} · ${age((now() - packet.at) / 1000)}`,
				),
				h("code", null, valuesText(packet.values)),
				packet.suspect && h(Pill, { tone: "warn" }, `Unexpected ${packet.suspect}`),
			),
		);
	return h(
		Section,
		{ title: "Packets" },
		h(
			"div",
			{ className: "row nowrap" },
			h(Input, {
				type: "search",
				className: "grow",
				"aria-label": "Find a packet",
				placeholder: "Board, packet or data id",
				value: filter,
				onChange: setFilter,
			}),
			h(Button, { pressed: paused, onClick: () => setPaused(!paused) }, "Freeze"),
		),
		h(Check, { checked: latestOnly, onChange: setLatestOnly }, "Only the latest of each"),
		h(Problem, { error }),
		h("ol", { className: "packets" }, rows),
	);
}

/** @param {{name: string}} props */
function Boards({ name }) {
	const { data, at, error } = useApi(`/drones/${name}/rove`, 1000);
	const oldness = useSecondsSince(at);
	const ping = (/** @type {string} */ board) =>
		run(`Ping ${board}`, async () => {
			const answer = await api("POST", `/drones/${name}/rove/ping`, { board });
			if (!answer.answered) throw new Error(`no answer from ${answer.address}`);
			return { message: `answered in ${number(answer.round_trip_ms, 1)} ms` };
		});
	/** @type {{name: string, address: string, age_ms: Maybe}[]} */
	const boards = error ? [] : (data?.boards ?? []);
	const rows = boards.map(({ name: board, address, age_ms }) => {
		const seconds = (age_ms ?? Infinity) / 1000 + oldness;
		return {
			key: board,
			cells: [
				h("strong", null, board),
				address,
				h(Pill, { tone: age_ms === null ? "plain" : ageTone(seconds) }, age(seconds)),
				mayCommand() && h(Button, { className: "small", onClick: () => ping(board) }, "Ping"),
			],
		};
	});
	return h(
		Section,
		{ title: "Boards" },
		h(Problem, { error }),
		h(Table, { label: "Boards", dense: true, columns: ["Board", "Address", "Heard", ""], rows }),
	);
}

const Packets = memo((/** @type {{name: string}} */ { name }) =>
	h(Fragment, null, h(Traffic, { name }), h(Boards, { name })),
);

/** @param {{view: View}} props */
export const PacketsTab = ({ view: { name } }) => h(Packets, { name });
