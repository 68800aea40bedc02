/** The Work view: what the whole fleet does and what waits, whatever is selected. */
import { onEvent, plugins } from "../core/events.js";
import { homeOf, views } from "../core/fleet.js";
import { h } from "../core/react.js";
import { hrefOf, selected } from "../core/route.js";
import { Store, usePart, useStore } from "../core/store.js";
import { ReleaseAll } from "../fleet/stopped.js";
import { LiveMap } from "../fleet/view.js";
import { Screen } from "../host/screen.js";
import { liveMap } from "../map/field.js";
import { FenceOverlay, RoutesOverlay } from "../map/overlays.js";
import { Boundary, Tabs } from "../ui/kit.js";
import { JobsTab } from "./jobs.js";

/** @typedef {{path: string, text: string, Tab?: React.FC, plugin?: PluginInfo}} WorkTab */

/** @type {WorkTab[]} The page's own. Those of the plugins' screens follow them. */
const OWN_TABS = [{ path: "jobs", text: "Jobs", Tab: JobsTab }];

/** The titles that each screen has given since its plugin last changed. */
const titles = new Store(/** @type {Record<string, string[] | undefined>} */ ({}));
onEvent(({ command }) => command === "plugin_install" && titles.set({}));

/** @param {PluginInfo} plugin */
const keyOf = ({ id, version, ui }) => `${id} ${version} ${ui}`;

/** @type {(plugin: PluginInfo) => WorkTab[]} */
const tabsOf = (plugin) =>
	(titles.value[keyOf(plugin)] ?? []).map((text) => ({
		path: `${plugin.id}/${encodeURIComponent(text.toLowerCase().replaceAll(" ", "-"))}`,
		text,
		plugin,
	}));

/** @param {{path: string[]}} props */
export function WorkView({ path }) {
	const drone = useStore(selected) ?? "";
	const home = usePart(views, () => homeOf(drone));
	const known = useStore(titles);
	const withScreens = useStore(plugins).filter(({ ui }) => ui);
	const tabs = [...OWN_TABS, ...withScreens.flatMap(tabsOf)];
	const open = path.length ? tabs.find((tab) => tab.path === path.join("/")) : tabs[0];
	const links = tabs.map((tab) => ({
		href: hrefOf("work", tab.path),
		text: tab.text,
		current: tab === open,
	}));
	const away = withScreens.filter(({ available }) => !available).map(({ name }) => name);
	// Only a screen's own code can tell its tabs, so each is loaded once in a hidden frame.
	const screens = withScreens
		.filter((plugin) => plugin === open?.plugin || (plugin.available && !known[keyOf(plugin)]))
		.map((plugin) =>
			h(Screen, {
				key: plugin.id,
				plugin,
				part: "Work",
				tab: plugin === open?.plugin ? open.text : "",
				drone,
				map: liveMap,
				onTabs: (given) => titles.set({ ...titles.value, [keyOf(plugin)]: given }),
			}),
		);
	return h(
		"div",
		{ className: "fleet-work" },
		h(
			"section",
			{ className: "panel", "aria-label": "The fleet's work" },
			h(Tabs, { label: "Kinds of work", links }),
			h(
				"div",
				{ className: "panel-body stack" },
				h(ReleaseAll),
				open?.Tab && h(Boundary, { key: open.path }, h(open.Tab)),
				screens,
				away.length > 0 &&
					h(
						"p",
						{ className: "muted" },
						`Not running, so any work of theirs is not shown: ${away.join(", ")}.`,
					),
			),
		),
		h(LiveMap, { home }),
		h(FenceOverlay),
		h(RoutesOverlay),
	);
}
