/** Who is on the bus or has left it, the plugins' services, and each vehicle's DroneEngage modules and their cameras. */
import { useApi } from "../core/api.js";
import { useSecondsSince } from "../core/clock.js";
import { cameras } from "../core/events.js";
import { age, duration, plural, sentence, words } from "../core/format.js";
import { h } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { useStore } from "../core/store.js";
import { Picture } from "../fleet/camera.js";
import { Empty, Note, Page, Pill, Problem, Section, Table } from "../ui/kit.js";

const MOST_PICTURES = 8;
const REREAD_MS = 2000;
/** An answer takes up to 7 s while a port and a plugin both hang. */
const OUTDATED_S = 10;

/** @param {number} count */
const dropped = (count) => count > 0 && h(Pill, { tone: "warn" }, `${count} dropped`);

/** @param {any} module */
const presence = ({ alive, age_s }) =>
	h(Pill, { tone: alive ? "ok" : "bad" }, alive ? "Alive" : `Silent for ${age(age_s)}`);

/** @param {any} camera In DroneEngage's words. */
const cameraName = (camera) => `${camera?.ln ?? camera?.id ?? "camera"}`;

/** @param {any} module */
const moduleRow = (module) => ({
	key: `${module.vehicle} ${module.key} ${module.id}`,
	cells: [
		h("strong", null, module.id),
		module.vehicle,
		presence(module),
		`${module.class} ${module.version}`,
		module.cameras?.length > 0 &&
			h("span", { className: "free-text" }, module.cameras.map(cameraName).join(", ")),
		h(
			"span",
			{ className: "row muted" },
			`licence ${words(module.licence)}`,
			module.restarts > 0 && h(Pill, { tone: "warn" }, plural(module.restarts, "restart")),
			dropped(module.dropped),
		),
	],
});

/** @param {any} port */
const portRow = (port) => ({
	key: port.vehicle,
	cells: [
		h("strong", null, port.vehicle),
		port.listen ?? port.socket,
		port.error ? h(Pill, { tone: "bad" }, port.error) : `${port.received} received`,
		dropped(port.malformed + port.gaps + port.over_limit + port.bus_dropped),
	],
});

/** @param {any} client */
const clientRow = (client) => ({
	key: client.name,
	cells: [
		h("strong", null, client.title ?? client.name),
		presence(client),
		`${client.class} ${client.version}`,
		`up ${duration(client.connected_s)}`,
		h(
			"span",
			{ className: "row muted" },
			`${client.received} in, ${client.sent} out`,
			dropped(client.dropped),
		),
	],
});

/** @param {any} client */
const goneRow = ({ title, class: kind, version, failure, age_s }) => ({
	key: `gone ${title}`,
	cells: [
		h("strong", null, title),
		h(Pill, { tone: "bad" }, failure ? "Not answering" : "Stopped"),
		`${kind} ${version}`,
		`gone for ${duration(age_s)}`,
		failure && h("span", { className: "free-text" }, sentence(failure)),
	],
});

/** @param {any} service */
const pluginRow = ({ id, name, version, alive, expected, problem }) => ({
	key: id,
	cells: [
		h("strong", null, name),
		expected
			? h(Pill, { tone: alive ? "ok" : "bad" }, alive ? "Alive" : "Not answering")
			: h(Pill, null, "Not started"),
		version,
		expected && problem && h("span", { className: "free-text" }, sentence(problem)),
	],
});

/** @type {(title: string, columns: string[], rows: ReturnType<typeof clientRow>[]) => React.ReactNode} */
const listing = (title, columns, rows) =>
	rows.length > 0 && h(Section, { title }, h(Table, { label: title, columns, rows }));

function Cameras() {
	const all = useStore(cameras);
	const cards = all.map(({ drone, source, detecting }, at) =>
		h(
			"div",
			{ key: drone, className: "card stack tight" },
			h(
				"div",
				{ className: "row spread" },
				h("a", { href: hrefOf("fleet", drone, "camera") }, h("strong", null, drone)),
				h(
					"span",
					{ className: "muted" },
					[source, detecting && "detecting"].filter(Boolean).join(" · "),
				),
			),
			source && at < MOST_PICTURES && h(Picture, { name: drone, everyMs: 1000 }),
		),
	);
	return (
		all.length > 0 && h(Section, { title: "Cameras" }, h("div", { className: "pictures" }, cards))
	);
}

export function ModulesPage() {
	const { data, error, at } = useApi("/modules", REREAD_MS);
	const seconds = useSecondsSince(at);
	const isOutdated = Boolean(data) && seconds > OUTDATED_S;
	/** @type {Record<string, any[] | undefined>} */
	const {
		modules = [],
		gone = [],
		ports = [],
		plugins = [],
	} = (!error && !isOutdated && data) || {};
	const down = [
		...gone.map(({ title }) => title),
		...[...modules, ...plugins.filter(({ expected }) => expected)]
			.filter(({ alive }) => !alive)
			.map(({ name }) => name),
	];
	const foreign = modules.filter(({ kind }) => kind !== "native");
	const native = modules.filter(({ kind }) => kind === "native");
	return h(
		Page,
		{ title: "Modules and cameras" },
		h(Problem, { error }),
		isOutdated &&
			!error &&
			h(Note, { tone: "bad" }, `The server has not answered for ${duration(seconds)}.`),
		down.length > 0 &&
			h(Note, { tone: "bad" }, `Not running or not answering: ${down.join(", ")}.`),
		h(Cameras),
		listing(
			"DroneEngage modules",
			["Module", "Vehicle", "State", "Class", "Cameras", "Notes"],
			foreign.map(moduleRow),
		),
		listing("Module ports", ["Vehicle", "Address", "Messages", "Lost"], ports.map(portRow)),
		listing(
			"Muster's daemons",
			["Name", "State", "Class", "Connected", "Messages"],
			[...gone.map(goneRow), ...native.map(clientRow)],
		),
		listing("Plugins' services", ["Plugin", "State", "Version", "Problem"], plugins.map(pluginRow)),
		native.length > 0 &&
			foreign.length === 0 &&
			h(
				Empty,
				{ title: "No DroneEngage modules" },
				"They register on brokerd's module port, if it has one.",
			),
	);
}
