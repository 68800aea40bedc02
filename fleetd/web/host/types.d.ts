/** The contract between the page and a plugin's screen. See muster-screens(7). */

/** `overlay` is a hidden frame, which gives a running job's shapes and status. */
type ScreenPart = "Planner" | "Live" | "Report" | "Work" | "overlay";

interface PatrolStatus {
	running: boolean;
	paused: boolean;
	item: number;
	items: number;
	progress: number;
}

/** What the page tells a frame whenever it changes. */
interface ScreenState {
	part: ScreenPart;
	plugin: string;
	/** Empty in the Work view while no vehicle is selected. */
	drone: string;
	/** In the Work view: the open tab's title, and the whole fleet. */
	tab: string;
	vehicles: { name: string; kind: string; site: string | null; home: LatLon | null }[];
	d: View | null;
	home: LatLon | null;
	operator: string;
	job: Job | null;
	mission: PatrolStatus | null;
	geofenceRadius: number | null;
	mayCommand: boolean;
	/** Why the job cannot start now; empty if it can. */
	obstacle: string;
	theme: string;
}

interface ScreenHandlers {
	onShape?: (shape: Shape, event: ShapeEvent) => void;
	onClick?: (place: Place) => void;
	onCancel?: () => void;
	clickHint?: string;
}

interface Ctx extends ScreenState {
	busy: boolean;
	api: (method: string, path: string, body?: unknown) => Promise<any>;
	returnHome: () => Promise<boolean>;
	run: (label: string, action: () => unknown) => Promise<boolean>;
	confirm: (question: { title: string; text?: string; action: string; danger?: boolean }) => Promise<boolean>;
	map: {
		pick: (prompt: string) => Promise<Place | null>;
		draw: (shapes: Shape[], handlers?: ScreenHandlers) => void;
	};
}

interface PluginScreen {
	Planner?: React.FC<{ ctx: Ctx }>;
	Live?: React.FC<{ ctx: Ctx }>;
	Report?: React.FC<{ ctx: Ctx; job: Job }>;
	/** The tabs that it adds to the Work view, by title. */
	Work?: Record<string, React.FC<{ ctx: Ctx }>>;
	overlay?: (ctx: Ctx) => Shape[];
	status?: (ctx: Ctx) => string;
}

interface JobArgument {
	type?: string;
	required?: boolean;
	default?: unknown;
	min?: number | null;
	max?: number | null;
	help?: string | null;
}

interface RoutePoint extends LatLon {
	altitude?: number;
	datum?: string;
	speed?: number;
	hold?: number;
}

/** As patrol keeps one. Without `fixed` it is relative: `points` are metres from any home. */
interface Route {
	fixed?: RoutePoint[];
	datum?: string;
	points?: number[][];
}

interface ReportPhoto {
	n: number;
	time: string;
	north: Maybe;
	east: Maybe;
	altitude: Maybe;
}

/** A plugin adds members of its own. */
interface PluginReport {
	[member: string]: any;
	id: string;
	photos?: ReportPhoto[];
	events?: { time: string; what: string }[];
	no_photos?: string;
}

/** Only in a plugin's frame. */
declare const Muster: typeof import("./frame/kit.js");
