/** One part of a plugin's screen, in a frame that has no origin, no storage and no network. */
import { mayCommand, me, useApi } from "../core/api.js";
import { useEvents } from "../core/events.js";
import { homeOf, useView, views } from "../core/fleet.js";
import { h, useEffect, useMemo, useRef, useState } from "../core/react.js";
import { usePart, useStore } from "../core/store.js";
import { Button, Note } from "../ui/kit.js";
import { theme } from "../ui/theme.js";
import { readFor } from "./calls.js";
import { Session } from "./session.js";

const RETRY_MS = 5000;
const MISSION_EVERY_MS = 1000;
/** The way past a screen that freezes a browser which runs frames on the page's thread. */
const ALL_PLAIN = new URLSearchParams(location.search).has("plain");

/**
 * @typedef {object} Props
 * @property {PluginInfo} plugin
 * @property {ScreenPart} part
 * @property {string} drone
 * @property {string} [tab] Which of its Work tabs it shows. With none, the frame is hidden.
 * @property {Job | null} [job]
 * @property {LatLon | null} [home] By default, the vehicle's present one.
 * @property {string} [obstacle]
 * @property {import("../map/field.js").FieldMap} map
 * @property {(text: string) => void} [onStatus]
 * @property {() => void} [onDrawn]
 * @property {(titles: string[]) => void} [onTabs]
 */

/** @type {(wanted: boolean) => ScreenState["vehicles"]} The same list until it changes. */
function useVehicles(wanted) {
	const json = usePart(views, (all) =>
		JSON.stringify(
			[...(wanted ? all.values() : [])].map(({ name, kind, site }) => ({
				name,
				kind,
				site,
				home: homeOf(name),
			})),
		),
	);
	return useMemo(() => JSON.parse(json), [json]);
}

/** @type {(props: Props) => ScreenState} */
function useScreenState({ plugin, part, drone, tab = "", job = null, home: given, obstacle = "" }) {
	const d = useView(drone) ?? null;
	const home = given ?? homeOf(drone);
	const vehicles = useVehicles(tab !== "");
	const who = useStore(me);
	const shade = useStore(theme);
	const follows = job?.status === "running" && plugin.onboard_mode;
	const patrol = useApi(follows ? `/drones/${drone}/patrol` : null, MISSION_EVERY_MS);
	const mission = (!patrol.error && patrol.data) || null;
	const geofenceRadius = useApi("/config").data?.geofence.radius_m ?? null;
	return useMemo(
		() => ({
			...{ part, plugin: plugin.id, drone, d, home, job, mission, geofenceRadius, obstacle },
			...{ operator: who?.operator ?? "", mayCommand: mayCommand(), theme: shade, tab, vehicles },
		}),
		[
			part,
			plugin.id,
			drone,
			d,
			home,
			job,
			mission,
			geofenceRadius,
			obstacle,
			who,
			shade,
			tab,
			vehicles,
		],
	);
}

/** @param {Props & {source: string, onFailure: (why: string) => void}} props */
function Frame(props) {
	const { plugin, source, part, map, onStatus, onDrawn, onTabs, onFailure } = props;
	const state = useScreenState(props);
	const session = useRef(/** @type {Session | null} */ (null));
	const [height, onHeight] = useState(0);
	useEffect(() => session.current?.update(state), [state]);
	useEffect(() => () => session.current?.close(), []);
	/** @param {React.SyntheticEvent<HTMLIFrameElement>} event */
	const onLoad = ({ currentTarget }) => {
		if (session.current) return onFailure("it left its page");
		const stage = { map, onHeight, onFailure, onStatus, onDrawn, onTabs };
		session.current = new Session(currentTarget, { plugin, source, state }, stage);
	};
	return h("iframe", {
		className: "screen",
		title: part === "overlay" ? `${plugin.name} on the map` : plugin.name,
		src: "/web/host/frame.html",
		sandbox: "allow-scripts allow-forms",
		hidden: part === "overlay" || (part === "Work" && !props.tab),
		style: { height },
		onLoad,
	});
}

/**
 * The module's text, which is empty for a plugin with no screen. It asks until it has it.
 * @type {(id: string, path: string | null) => {source?: string, error?: Error}}
 */
function useSource(id, path) {
	const [outcome, setOutcome] = useState({});
	useEffect(() => {
		if (!path) return;
		const unwanted = new AbortController();
		let retry = 0;
		const load = async () => {
			try {
				const reply = await readFor(`/plugins/${id}${path}`, unwanted.signal);
				setOutcome({ source: await reply.text() });
			} catch (error) {
				setOutcome({ error });
				if (!unwanted.signal.aborted) retry = setTimeout(load, RETRY_MS);
			}
		};
		load();
		return () => {
			unwanted.abort();
			clearTimeout(retry);
		};
	}, [id, path]);
	return path ? outcome : { source: "" };
}

/** A path that stays under the plugin's own routes. @param {PluginInfo} plugin */
const modulePathOf = ({ ui }) => (ui?.startsWith("/") && !/\.\.|%2e|[\\\s]/i.test(ui) ? ui : null);

/** @param {Props & {onRetry: () => void}} props */
function Attempt({ onRetry, ...props }) {
	const { plugin, part } = props;
	const [isPlain, setPlain] = useState(ALL_PLAIN);
	const [failure, onFailure] = useState(/** @type {string | null} */ (null));
	const path = isPlain ? null : modulePathOf(plugin);
	const { source, error } = useSource(plugin.id, path);
	const problem = failure ?? error?.message ?? null;
	const retry = useRef(onRetry).current;
	useEffect(() => {
		// Nobody sees a hidden frame fail, so nobody would press a button.
		const timer = part === "overlay" && failure !== null ? setTimeout(retry, 6 * RETRY_MS) : 0;
		return () => clearTimeout(timer);
	}, [part, failure, retry]);
	if (problem === null)
		return source === undefined ? null : h(Frame, { ...props, source, onFailure });
	if (part === "overlay") return null;
	const showPlain = () => {
		setPlain(true);
		onFailure(null);
	};
	const what = failure === null ? "did not load" : "has stopped";
	return h(
		Note,
		{ tone: "warn" },
		h("p", { role: "alert" }, `The screen of ${plugin.name} ${what}: ${problem}`),
		part === "Live" && h("p", null, "The job does not depend on its screen."),
		h(
			"div",
			{ className: "row" },
			h(Button, { onClick: onRetry }, "Try again"),
			path && part !== "Work" && h(Button, { onClick: showPlain }, "Use the plain screen"),
		),
	);
}

/** Loads afresh when the plugin is installed again or its manifest changes. @param {Props} props */
export function Screen(props) {
	const { id, version, ui, name } = props.plugin;
	const [round, setRound] = useState(0);
	const onRetry = () => setRound((last) => last + 1);
	useEvents(({ command, ok, args }) => {
		if (command === "plugin_install" && ok && args?.plugin === id) onRetry();
	});
	const key = JSON.stringify([id, version, ui, name, props.drone, round]);
	return h(Attempt, { key, ...props, onRetry });
}
