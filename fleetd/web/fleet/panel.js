import { useView } from "../core/fleet.js";
import { h } from "../core/react.js";
import { hrefOf } from "../core/route.js";
import { JobTab } from "../job/tab.js";
import { Boundary, Empty, Tabs } from "../ui/kit.js";
import { CameraTab, cameraOf } from "./camera.js";
import { LinkTab } from "./link.js";
import { ManualTab } from "./manual.js";
import { MissionTab, takesMissions } from "./mission.js";
import { PacketsTab } from "./packets.js";
import { Summary } from "./summary.js";

/** @param {View} view */
const speaksRoveComm = ({ features }) => features.includes("rovecomm");

/** @type {{id: string, text: string, Tab: React.FC<{view: View}>, fits?: (view: View) => boolean}[]} */
const TABS = [
	{ id: "job", text: "Job", Tab: JobTab },
	{ id: "manual", text: "Manual", Tab: ManualTab },
	{ id: "camera", text: "Camera", Tab: CameraTab, fits: ({ name }) => Boolean(cameraOf(name)) },
	{ id: "mission", text: "Mission", Tab: MissionTab, fits: takesMissions },
	// Also for a link that has not reached its vehicle yet, and so knows none of its features.
	{ id: "link", text: "Link", Tab: LinkTab, fits: (view) => !speaksRoveComm(view) },
	{ id: "packets", text: "Packets", Tab: PacketsTab, fits: speaksRoveComm },
];

/** @param {{name: string | null, tab: string}} props */
export function VehiclePanel({ name, tab }) {
	const view = useView(name);
	if (!view)
		return h(
			"aside",
			{ className: "panel" },
			h(
				Empty,
				{ title: "No vehicle is selected" },
				"Vehicles appear in the list as soon as their mspd or rovecommd runs.",
			),
		);
	const tabs = TABS.filter(({ fits }) => fits?.(view) ?? true);
	const open = tabs.find(({ id }) => id === tab) ?? tabs[0];
	const links = tabs.map(({ id, text }) => ({
		href: hrefOf("fleet", view.name, id),
		text,
		current: id === open.id,
	}));
	return h(
		"aside",
		{ className: "panel", "aria-label": view.name },
		h(Boundary, { key: view.name }, h(Summary, { view })),
		h(Tabs, { label: "About this vehicle", links }),
		h(
			"div",
			{ className: "panel-body stack" },
			h(Boundary, { key: `${view.name}/${open.id}` }, h(open.Tab, { view })),
		),
	);
}
