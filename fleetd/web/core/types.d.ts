/** What the fleet API sends, as far as the page reads it. See muster-api(7). */

type Maybe = number | null;

interface LatLon {
	lat: number;
	lon: number;
}

interface Offset {
	north: number;
	east: number;
}

interface Task {
	command: string;
	phase: "preparing" | "waiting" | "running" | "paused" | "ended";
	outcome: string;
	item: number;
	items: number;
	interrupted?: boolean;
	text: string;
}

type AgeGroup = "status" | "position" | "altitude" | "velocity" | "attitude" | "gps" | "battery" | "signal";

interface View {
	name: string;
	kind: string;
	model: string | null;
	authority: string | null;
	site: string | null;
	name_clash?: boolean;
	online: boolean;
	arbiter_online: boolean;
	armed: boolean | null;
	mode_kind: "unknown" | "manual" | "takeoff" | "hold" | "orbit" | "mission" | "return" | "land";
	mode_name: string | null;
	landed_state: string;
	failsafe: boolean | null;
	failsafe_reasons: string[];
	controller: string | null;
	job: string | null;
	features: string[];
	landing: { verdict: "landed_at_home" | "landed" | "fell" | "unknown"; text: string } | null;
	home: (LatLon & { alt_msl: Maybe }) | null;
	position: { north: Maybe; east: Maybe; altitude: Maybe; heading: Maybe; valid: boolean };
	gps: { lat: Maybe; lon: Maybe; alt_msl: Maybe; valid: boolean; fix: string; satellites: Maybe };
	velocity: { north: Maybe; east: Maybe; down: Maybe };
	attitude: { roll: Maybe; pitch: Maybe };
	battery: { percent: Maybe; voltage: Maybe; warning: string };
	health: { can_arm: boolean | null; warnings: string[] };
	signal: Maybe;
	target: LatLon | null;
	capabilities: { modes: { name: string; registered: boolean; heartbeat_fresh: boolean }[] } | null;
	detections: any;
	out_of_service: string | null;
	stopped: { by: string; time: string; command: string } | null;
	ended_early: { command: string; job: string | null; outcome: string; reason: string; time: string } | null;
	task: Task | null;
	commands: Record<string, true | string>;
	ages: Record<AgeGroup, Maybe>;
}

interface Job {
	id: string;
	drone: string;
	plugin: string;
	operator: string;
	args: Record<string, any>;
	started: string;
	ended: string | null;
	status: "running" | "ended";
	result: "completed" | "stopped" | "failsafe" | "failed" | null;
	reason: string;
	text: string;
	links: Record<string, string>;
	paused: boolean;
	progress: Maybe;
	stale?: boolean;
	seq?: number;
}

interface Entry {
	seq?: number;
	time: string;
	operator: string;
	drone: string | null;
	command: string;
	ok: boolean;
	args?: Record<string, any> | null;
	message?: string | null;
	job_id?: string | null;
}

/** Not `Plugin`, which browsers have. */
interface PluginInfo {
	id: string;
	name: string;
	version: string | null;
	description: string | null;
	onboard_mode: string | null;
	ui: string | null;
	operator: string;
	needs: string[] | null;
	source: "bundled" | "installed";
	available: boolean;
}

interface Fence {
	inclusion: number[][];
	exclusions: number[][][];
	max_altitude_m: number;
	by?: string;
	updated?: string;
	revision?: number;
}

interface Me {
	operator: string;
	role: "viewer" | "pilot" | "admin" | "plugin";
	/** Only if it is limited to them. */
	sites?: string[];
}

/** A shape on a map. See muster-screens(7). */
interface Shape {
	type: string;
	id?: string | number;
	color?: string;
	label?: string;
	north?: number;
	east?: number;
	lat?: number;
	lon?: number;
	radius?: number;
	clickable?: boolean;
	/** Makes a marker an arrow. */
	heading?: number;
	n?: number;
	points?: number[][];
	/** The points are latitudes and longitudes, not metres from home. */
	geo?: boolean;
	closed?: boolean;
	dashed?: boolean;
	filled?: boolean;
	editable?: boolean;
	kind?: string;
}

type ShapeEvent = { kind: "click" } | { kind: "edit"; points: number[][] };

/** Without a home, `north` and `east` are NaN. */
type Place = LatLon & Offset;

interface Drawing {
	home?: LatLon | null;
	onShape?: (shape: Shape, event: ShapeEvent) => void;
	onClick?: (place: Place) => void;
	/** A safety command asks the owner to take no more clicks. */
	onCancel?: () => void;
	clickHint?: string;
}

interface Sighting extends LatLon {
	id: string;
	label: string;
	score: number;
	first_seen: number;
	last_seen: number;
}

interface Camera {
	drone: string;
	/** Null if it only reports detections. */
	source: string | null;
	detecting: boolean;
}
