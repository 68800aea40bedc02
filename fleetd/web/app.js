/** The frame around every view: the top bar, the alarm line and the safety dock. */

import { isAdmin, me } from "./core/api.js";
import { tick } from "./core/clock.js";
import { followEvents } from "./core/events.js";
import { followFleet, frameAge, server, views } from "./core/fleet.js";
import { duration } from "./core/format.js";
import { onInterruption } from "./core/interruptions.js";
import { h, useEffect, useState } from "./core/react.js";
import { hrefOf, route } from "./core/route.js";
import { signInByCode, signOutEverywhere, takeLinkCode } from "./core/sign-in.js";
import { usePart, useStore } from "./core/store.js";
import { followNews } from "./fleet/news.js";
import { FleetCommands, SafetyDock } from "./fleet/safety.js";
import { FleetView } from "./fleet/view.js";
import { ActivityPage } from "./pages/activity.js";
import { ModulesPage } from "./pages/modules.js";
import { OperatorsPage } from "./pages/operators.js";
import { PluginsPage } from "./pages/plugins.js";
import { SignIn } from "./pages/sign-in.js";
import { ReportsView } from "./reports/view.js";
import { Dialog, useAsking } from "./ui/dialog.js";
import { Icon } from "./ui/icons.js";
import { Boundary, Button, Tabs } from "./ui/kit.js";
import { Notices, notify } from "./ui/notices.js";
import { theme, toggleTheme } from "./ui/theme.js";
import { WorkView } from "./work/view.js";

const seesAllSites = () => !me.value?.sites;
const administersAll = () => isAdmin() && seesAllSites();

/** @type {{id: string, text: string, View: React.FC<{path: string[]}>, offered?: () => boolean}[]} */
const VIEWS = [
	{ id: "fleet", text: "Fleet", View: FleetView },
	{ id: "work", text: "Work", View: WorkView },
	{ id: "reports", text: "Reports", View: ReportsView },
	{ id: "activity", text: "Activity", View: ActivityPage },
	{ id: "modules", text: "Modules", View: ModulesPage, offered: seesAllSites },
	{ id: "operators", text: "Operators", View: OperatorsPage, offered: administersAll },
	{ id: "plugins", text: "Plugins", View: PluginsPage, offered: administersAll },
];

const offeredViews = () => VIEWS.filter(({ offered }) => offered?.() ?? true);

/** @param {{who: Me, current: string}} props */
function TopBar({ who, current }) {
	const [open, setOpen] = useState(false);
	useEffect(() => onInterruption(undefined, () => setOpen(false)), []);
	const isDark = useStore(theme) === "dark";
	const links = offeredViews().map(({ id, text }) => ({
		href: hrefOf(id),
		text,
		current: id === current,
	}));
	return h(
		"header",
		{ className: "top-bar" },
		h(Button, {
			className: "menu-button",
			kind: "quiet",
			icon: open ? "close" : "menu",
			label: "Menu",
			pressed: open,
			onClick: () => setOpen(!open),
		}),
		h(
			"div",
			{ className: "brand" },
			h("img", { src: "/web/icon.svg", alt: "" }),
			h("span", null, "Muster"),
		),
		h(
			"div",
			{ className: "menu", "data-open": open, onClick: () => setOpen(false) },
			h(Tabs, { label: "Views", links }),
			h(
				"div",
				{ className: "account" },
				h(
					"span",
					null,
					h("strong", null, who.operator),
					who.role !== who.operator && ` · ${who.role}`,
				),
				h(Button, {
					kind: "quiet",
					icon: isDark ? "sun" : "moon",
					label: isDark ? "Light theme" : "Dark theme",
					onClick: toggleTheme,
				}),
				h(Button, { kind: "quiet", icon: "leave", label: "Sign out", onClick: signOutEverywhere }),
			),
		),
		h(FleetCommands),
	);
}

function Silence() {
	useStore(tick);
	return views.value.size ? h("b", { "aria-hidden": true }, duration(frameAge())) : null;
}

/** What cuts the page off from every vehicle at once. */
function Alarm() {
	const state = useStore(server);
	const noArbiter = usePart(
		views,
		(all) => all.size > 0 && [...all.values()].every((view) => !view.arbiter_online),
	);
	const [title, text] =
		state === "lost"
			? [
					"No contact with the server",
					"Nothing here is current, and commands may not arrive. Use the radio.",
				]
			: state === "no_bus"
				? [
						"The server hears no vehicle",
						"brokerd is away, so commands are not sent. Use the radio.",
					]
				: noArbiter
					? ["Commands are not sent", "jobd is away. Use the radio."]
					: [];
	useEffect(() => {
		document.title = title ? `${title} · Muster` : "Muster";
	}, [title]);
	if (!title) return null;
	return h(
		"div",
		{ className: "alarm", role: "alert" },
		h(Icon, { name: "alert" }),
		h("p", null, h("strong", null, `${title}. `), text),
		state === "lost" && h(Silence),
	);
}

/** A link that is opened in this tab signs it in as the link's operator. Returns what stops it. */
function followLinks() {
	const follow = () => {
		const code = takeLinkCode();
		if (code) signInByCode(code).catch(({ message }) => notify("Sign-in link", message, "bad"));
	};
	follow();
	addEventListener("hashchange", follow);
	return () => removeEventListener("hashchange", follow);
}

/** @param {{who: Me}} props */
function Shell({ who }) {
	const [name, ...path] = useStore(route);
	const { id, View } = offeredViews().find((view) => view.id === name) ?? VIEWS[0];
	useEffect(followFleet, []);
	useEffect(followEvents, []);
	useEffect(followNews, []);
	useEffect(followLinks, []);
	const inert = useAsking() ? "" : undefined;
	return h(
		"div",
		{ className: "app", "data-server": useStore(server) },
		h(TopBar, { who, current: id }),
		h(Alarm),
		h(SafetyDock),
		h("main", { inert }, h(Boundary, { key: id }, h(View, { path }))),
		h(Dialog),
		h(Notices),
	);
}

export function App() {
	const who = useStore(me);
	return who ? h(Shell, { who, key: who.operator }) : h(SignIn);
}
