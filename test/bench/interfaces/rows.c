/* v0 is the bystander, v1 takes commands, v2 jobs, v3 has a camera at a URL, v4 and v5 serve the
 * SDK, and the last ones have jobs and detectors. A fill stays for the features that follow. */
#include "test/bench/interfaces/rows.h"

#define ADMIN "'operator':'admin','role':'admin'"
#define PLUGIN "'operator':'bench','role':'plugin','plugin':'bench'"
#define SQL(query) "sqlite3 fleet.db \"" query "\""
#define ONCE_BEFORE .fill = "once"
#define SETTLE(call, expect)                                 \
	{                                                    \
		call, expect, .until = true, .untimed = true \
	}
#define STOP_JOB(vehicle)                                                    \
	{                                                                    \
		"DELETE /drones/" vehicle "/job", "stopped", .untimed = true \
	}
#define RELEASE(vehicle)                                                      \
	{                                                                     \
		"DELETE /drones/" vehicle "/control", "null", .untimed = true \
	}
#define FRAME "{'objects':<objects>}"
#define NO_PLANE "{'lat':47.001,'lon':8,'kind':'plane'}"
#define INCIDENTS "/plugins/dispatch/api"

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct row vehicles[] = {
	{ "POST /drones/<vi>/job", "running", "{'plugin':'bench','args':{'sleep':3600}}", .fill = "active_jobs" },
	{ "GET /health", "'ok':true" },
	{ "GET /config", "speed" },
	{ "GET /openapi.json", "/geofence" },
	{ "GET //", "<html" },
	{ "GET //web/main.js", "import" },
	{ "GET /map", "max_zoom" },
	{ "GET /map/tiles/0/0/0", "PNG" },
	{ "GET /drones", "'name':'<last>'" },
	{ "GET /drones?nearest=5&lat=47&lon=8", "'online':true" },
	{ "GET /drones/<last>?raw=1", "home_z" },
	{ "GET /sites", "[" },
	{ "GET /modules", "link.<last>" },
	{ "GET //metrics", "link.<last>" },
	{ "WS /telemetry", "'name':'<last>'" },
	{ "WS /telemetry?drone=v1", "'name':'v1'" },
	{ "fleetctl --version", "fleetctl" },
	{ "fleetctl drones", "<last>" },
	{ "fleetctl drones --json", "<last>" },
	{ "fleetctl status <last>", "battery" },
	{ "fleetctl sites", "SITE" },
	{ "fleetctl bus", "link.<last>" },
	{ "fleetctl bus watch vehicle.*.status -n <vehicles>", "scripted" },
	{ "bus brokerd modules", "link.<last>" },
	{ "bus brokerd metrics", "own" },
	{ "bus jobd metrics", "own" },
	{ "bus watch vehicle.<last>.status", "<last>" },
	{ 0 },
};

static const struct row access_rows[] = {
	{ "POST /operators", "token", "{'name':'op<i>'}", .fill = "operators" },
	{ "POST /plugins", "token", "{'id':'mode<i>','onboard_mode':'MODE<i>'}", .fill = "plugins" },
	{ "GET /operators", "'op2'" },
	{ "POST /operators", "token", "{'name':'ada'}" },
	{ "PATCH /operators/ada", "admin", "{'role':'admin'}" },
	{ "POST /operators/ada/token", "token", .keep = "ada=token" },
	{ "GET /me", "'ada'", .as = "<ada>" },
	{ "POST /me/login", "code", .keep = "code=code" },
	{ "POST /login", "token", "{'code':'<code>'}" },
	{ "DELETE /operators/ada", "ada" },
	{ "GET /plugins", "'mode1'" },
	{ "POST /plugins", "'created':true", "{'id':'extra'}", .keep = "extra=token" },
	{ "PUT /me/service", "public_key", "{'url':'http://127.0.0.1:9'}", .as = "<extra>" },
	{ "POST /me/log", "'ok':true", "{'kind':'noted','message':'noted'}", .as = "<extra>" },
	{ "GET /me/rights/admin", "'allowed':true", .as = "<extra>" },
	{ "GET /me/rights/admin/v1", "'allowed':true", .as = "<extra>" },
	{ "DELETE /plugins/extra", "extra" },
	{ "fleetctl me", "admin" },
	{ "fleetctl web", "#login=" },
	{ "fleetctl operators", "op2" },
	{ "fleetctl operators add ada", "pilot" },
	{ "fleetctl operators role ada viewer", "viewer" },
	{ "fleetctl operators token ada", "once" },
	{ "fleetctl operators remove ada", "Removed" },
	{ "fleetctl plugins", "mode1" },
	{ "fleetctl plugins install extra.json", "installed" },
	{ "fleetctl plugins remove extra", "Removed" },
	{ "fleetctl plugins new mine<round>", "Wrote" },
	{ 0 },
};

static const struct row history[] = {
	{ "GET /log", "'seq'" },
	{ "GET /log?limit=1000&drone=v7", "job_end" },
	{ "GET /log?job=job-2", "'rare'" },
	{ "GET /log?drone=v7&from=2026-03-01&to=2026-06-01", "2026-0" },
	{ "GET /jobs", "'result'" },
	{ "GET /jobs?limit=500&drone=v7&plugin=patrol", "'v7'" },
	{ "GET /jobs?result=failsafe", "'job-2'" },
	{ "GET /jobs/job-2", "'rare'" },
	{ "GET /reports/vehicle", "'vehicle':'v7','jobs':<jobs_of_v7>," },
	{ "GET /reports/plugin", "'rare'" },
	{ "GET /reports/day", "2026-12-" },
	{ "GET /reports/day?drone=v7&from=2026-03-01&to=2026-06-01", "2026-0" },
	{ "WS /events?since=<entry_before_1000>", "'command':'plugin_install'" },
	{ "WS /events?since=0&drone=rare", "job-2" },
	{ "WS /events?since=0&drone=<last>", "'bench'" },
	{ "WS /events", "'hold'", "POST /drones/v1/hold" },
	{ "fleetctl log", "ACTION" },
	{ "fleetctl log -n 1000 --drone v7", "job_end" },
	{ "fleetctl jobs -n 500", "completed" },
	{ "fleetctl report", "rare" },
	{ "fleetctl report day", "2026-12-" },
	{ "fleetctl events --since 0 -n 2000", "job_end" },
	{ "sqlite3 --version", "3." },
	{ SQL("select * from job_report where vehicle = 'v7'"), "|v7|" },
	{ SQL("select * from vehicle_report"), "v7|<jobs_of_v7>|" },
	{ SQL("select * from plugin_report"), "rare|1|" },
	{ SQL("select * from day_report where day >= date('2026-12-31', '-30 days')"), "2026-12-" },
	{ "bus jobd read", "entries", "{'after':0}" },
	{ "bus jobd acknowledge", "'ok':true", "{'reader':'bench','number':1}" },
	{ "bus jobd job_args", "null", "{'id':'<job>'}" },
	{ "bus jobd note", "'ok':true", "{'operator':'bench','role':'system','vehicle':'v1','name':'remark','ok':true,'message':'seen'}" },
	{ 0 },
};

static const struct row whole_history[] = {
	{ "fleetctl backup copy<round>", "fleet.db" },
	{ SQL("select * from job_report"), "job-2|rare" },
	{ SQL("select vehicle, result, count(*), round(sum(seconds) / 3600.0, 1) from job_report group by 1, 2"), "v7|completed|<jobs_of_v7>|" },
	{ 0 },
};

static const struct row fence[] = {
	{ "PUT /geofence", "inclusion", "<fence>", ONCE_BEFORE },
	{ "DELETE /geofence", "'fence':null" },
	{ "PUT /geofence", "'<last>':{'applies':true", "<fence>" },
	{ "GET /geofence", "'<last>':{'applies':true" },
	{ "fleetctl fence clear", "No geofence" },
	{ "fleetctl fence set fence.json", "<exclusions> exclusion" },
	{ "fleetctl fence", "<fence_corners> points" },
	{ "bus jobd fence", "conflicts", "{" ADMIN ",'fence':<fence>}" },
	{ 0 },
};

static const struct row commands[] = {
	{ "POST /drones/v1/control", "'admin'" },
	{ "POST /drones/v1/arm", "'ok':true" },
	{ "POST /drones/v1/takeoff", "'ok':true" },
	{ "POST /drones/v1/goto", "'ok':true", "{'north':40,'east':10}" },
	{ "POST /drones/v1/orbit", "'ok':true", "{'north':40,'east':10}" },
	{ "POST /drones/v1/patrol", "'ok':true", "{'route':<route>}" },
	{ "GET /drones/v1/patrol", "'loaded':true", .until = true },
	{ "POST /drones/v1/hold", "'ok':true" },
	{ "POST /drones/v1/resume", "'ok':true" },
	{ "POST /drones/v1/patrol_pause", "'ok':true" },
	{ "POST /drones/v1/patrol_resume", "'ok':true" },
	{ "POST /drones/v1/land", "'ok':true" },
	{ "POST /drones/v1/return_home", "'ok':true" },
	{ "POST /drones/v1/disarm", "'ok':true" },
	{ "POST /drones/v1/kill", "'ok':true" },
	{ "DELETE /drones/v1/control", "'controller':null" },
	{ "PUT /drones/v1/service", "'ok':true", "{'in_service':false}" },
	{ "bus jobd service", "'ok':true", "{" ADMIN ",'vehicle':'v1','in_service':true}" },
	{ "bus jobd take", "'ok':true", "{" ADMIN ",'vehicle':'v1'}" },
	{ "bus jobd command", "'ok':true", "{" ADMIN ",'vehicle':'v1','command':{'command':'arm'}}" },
	{ "bus jobd release", "'ok':true", "{" ADMIN ",'vehicle':'v1'}" },
	{ "fleetctl control v1 take", "admin" },
	{ "fleetctl arm v1", "done" },
	{ "fleetctl takeoff v1", "reached" },
	{ "fleetctl goto v1 40 10", "reached" },
	{ "fleetctl orbit v1 40 10", "under way" },
	{ "fleetctl hold v1", "holding" },
	{ "fleetctl resume v1", "under way" },
	{ "fleetctl land v1", "landed and disarmed" },
	{ "fleetctl home v1", "home and disarmed" },
	{ "fleetctl disarm v1", "done" },
	{ "fleetctl kill v1 --yes", "done" },
	{ "fleetctl control v1 release", "nobody" },
	{ 0 },
};

static const struct row jobs[] = {
	{ "POST /drones/v2/job", "running", "{'plugin':'bench','args':{'sleep':60}}", .keep = "job=id" },
	{ "GET /drones/v2/job", "<job>" },
	{ "GET /jobs/<job>", "running" },
	{ "GET /jobs/active", "'<last>'" },
	{ "PATCH /drones/v2/job", "busy", "{'text':'busy'}", .as = "<bench_token>" },
	{ "fleetctl job v2", "busy" },
	{ "fleetctl jobs --active", "<last>" },
	{ "DELETE /drones/v2/job", "stopped" },
	{ "fleetctl start v2 bench sleep=60", "Job " },
	{ "fleetctl job v2 --stop", "stopped" },
	{ "fleetctl start v2 bench sleep=0.01 --wait", "completed" },
	{ "bus jobd start", "running", "{" PLUGIN ",'vehicle':'v2','kind':{'id':'bench','operator':'bench'}}", .keep = "job=job.id" },
	{ "bus jobd update", "busy", "{" PLUGIN ",'id':'<job>','text':'busy'}" },
	{ "bus jobd renew", "'unknown':[]", "{'ids':['<job>']}" },
	{ "bus jobd end", "completed", "{" PLUGIN ",'id':'<job>'}" },
	{ "POST /drones/v2/job", "running", "{'plugin':'inspect','args':{'north':30,'east':0}}", .untimed = true },
	{ "GET /drones/v2", "'mode':'ORBIT'", .until = true },
	STOP_JOB("v2"),
	{ "fleetctl start v2 search area=<area>", "Job " },
	{ "GET /drones/v2/job", "lane ", .until = true },
	STOP_JOB("v2"),
	{ "fleetctl start v4 follow north=30 east=0", "Job " },
	{ "GET /drones/v4/job", "looking for", .until = true },
	STOP_JOB("v4"),
	{ 0 },
};

static const struct row sdk[] = {
	{ "sdk" },
	SETTLE("GET /jobs/<measuring>", "'failed'"),
	SETTLE("GET /drones/v5/job", "null"),
	{ "GET /plugins/bench/reports/<measuring>", "'what':'noted'" },
	{ "GET /plugins/bench/reports?drone=v4", "'summary':'summed up'" },
	{ "GET /plugins/bench/args", "measure" },
	{ "GET /plugins/patrol/ui/job.js", "export" },
	{ "fleetctl job v4 --report", "summed up" },
	{ 0 },
};

static const struct row patrols[] = {
	{ "PUT /plugins/patrol/routes/route<i>", "points", "{'points':<route>}", .fill = "routes" },
	{ "PUT /plugins/patrol/schedules/turn<i>", "next", "{'drone':'v2','every_minutes':600,'args':{'saved':'route0'}}", .fill = "schedules" },
	{ "GET /plugins/patrol/routes", "route2" },
	{ "PUT /plugins/patrol/routes/own", "points", "{'points':<route>}" },
	{ "GET /plugins/patrol/routes/own", "points" },
	{ "DELETE /plugins/patrol/routes/own", "removed" },
	{ "PATCH /plugins/patrol/schedules/turn0", "next", "{'every_minutes':700}" },
	{ "PUT /plugins/patrol/drafts/v2", "points", "{'points':<route>}" },
	{ "GET /plugins/patrol/drafts/v2", "points" },
	{ "GET /plugins/patrol/schedules", "turn2" },
	{ "fleetctl route", "route2" },
	{ "fleetctl route save own <points>", "10,0" },
	{ "fleetctl route show own", "10,0" },
	{ "fleetctl schedule add night v2 --route own --every 600", "night" },
	{ "fleetctl schedule off night", "off" },
	{ "fleetctl schedule", "turn2" },
	{ "fleetctl schedule remove night", "Removed" },
	{ "fleetctl route remove own", "Removed" },
	{ "fleetctl patrol v2 <points> --no-wait", "Job " },
	{ "GET /drones/v2/job", "point 1 of", .until = true },
	STOP_JOB("v2"),
	{ "fleetctl job v2 --report", "of <route_points> points" },
	{ 0 },
};

static const struct row missions[] = {
	{ "POST /missions/parse", "'problem':null", "<mission>" },
	{ "PUT /drones/craft/mission", "'items':<mission_items>", "<mission>" },
	{ "GET /drones/craft/mission", "'items':<mission_items>" },
	{ "GET /drones/craft/mission?cached=true", "'items':<mission_items>" },
	{ "POST /drones/craft/mission/save", "'saved'" },
	{ "fleetctl mission convert survey.txt survey.mission", "<mission_items> items" },
	{ "fleetctl mission upload craft survey.mission", "read back" },
	{ "fleetctl mission download craft back.json", "<mission_items> items" },
	{ "fleetctl mission show craft", "WAYPOINT" },
	{ "fleetctl mission save craft", "saved" },
	{ "bus link.craft mission", "'items':<mission_items>", "{'cached':true}" },
	{ "bus link.craft mission_check", "empty", "{'file':''}" },
	{ "bus jobd check_plan", "'ok':true", "{'vehicle':'craft','points':[[47,8]],'heights':[30]}" },
	{ "bus jobd driver", "'ok':true", "{" ADMIN ",'vehicle':'craft','name':'link_up'}" },
	{ "GET /drones/quad/parameters", "FENCE_MARGIN" },
	{ "GET /drones/quad/parameters/FENCE_MARGIN", "'float'" },
	{ "PUT /drones/quad/parameters/FENCE_MARGIN", "before", "{'value':2}" },
	{ "POST /drones/quad/parameters/compare", "'same':1", "FENCE_MARGIN,2" },
	{ "fleetctl param get quad FENCE_MARGIN", "FENCE_MARGIN" },
	RELEASE("quad"),
	{ "GET /drones/craft/doctor", "ready_for" },
	{ "fleetctl doctor craft", "is set up for" },
	{ "GET /drones/craft/link", "'state':'up'" },
	{ "fleetctl link craft", "round trip" },
	{ "POST /drones/craft/link/down", "'ok':true" },
	{ "POST /drones/craft/link/up", "'ok':true" },
	{ "GET /drones/craft/link", "'state':'up'", .until = true },
	SETTLE("GET /drones/craft/mission", "'ready'"),
	RELEASE("craft"),
	{ 0 },
};

static const struct row flights[] = {
	{ "POST /drones/craft/job", "craft", "{'plugin':'bench'}", .keep = "flown=id", ONCE_BEFORE },
	{ "GET /drones/craft/flights", "disarmed", .keep = "flight=id" },
	{ "GET /drones/craft/flights?limit=1000", "disarmed" },
	{ "GET /jobs/<flown>/flights", "[]" },
	{ "GET /drones/craft/flights/<flight>", "summary" },
	{ "GET /drones/craft/flights/<flight>?format=gpx", "</gpx>" },
	{ "fleetctl flights craft", "<flight>" },
	{ "fleetctl job <flown>", "craft" },
	{ "fleetctl export craft last.csv", "<flight>" },
	{ "fleetctl export craft last.kml --every 1", "<flight>" },
	{ "bus link.craft flights", "<flight>", "{'limit':50}" },
	{ "bus link.craft flight", "MusterFL", "{'id':'<flight>','offset':0}" },
	{ 0 },
};

static const struct row cameras[] = {
	{ "POST /drones/<vi>/detections", "'ok':true", FRAME, .fill = "detectors" },
	{ "POST /drones/<vi>/detections", "'ok':true", FRAME, .fill = "detectors" },
	{ "POST /drones/<vi>/detections", "'ok':true", FRAME, .fill = "detectors" },
	{ "POST /drones/<vi>/detections", "'ok':true", FRAME, .fill = "detectors" },
	{ "POST /drones/<last>/detections", "'ok':true", FRAME },
	{ "WS /detections?drone=<last>", "thing19", "POST /drones/<last>/detections " FRAME },
	{ "GET /drones/<last>/sightings", "thing19", .until = true },
	{ "GET /sightings", "thing19" },
	{ "GET /cameras", "'v3'" },
	{ "GET /drones/v3/snapshot", "JFIF" },
	{ "GET /drones/v3/snapshot?width=320&height=240", "JFIF" },
	{ "GET /cameras/access/bench", "path", .keep = "key=path" },
	{ "POST /drones/v3/job", "running", "{'plugin':'bench','args':{'sleep':60}}", .untimed = true },
	{ "GET /camera/<key>/snapshot?topic=/v3/camera", "JFIF" },
	STOP_JOB("v3"),
	{ "fleetctl cameras", "v3" },
	{ "fleetctl sightings", "thing19" },
	{ "fleetctl snapshot v3 still.jpg", "Wrote" },
	{ 0 },
};

static const struct row dispatch[] = {
	{ "POST " INCIDENTS "/dispatch/pause", "'paused':true", ONCE_BEFORE },
	{ "POST " INCIDENTS "/incidents", "'new'", NO_PLANE, .fill = "incidents" },
	{ "POST " INCIDENTS "/dispatch/resume", "'paused':false", ONCE_BEFORE },
	SETTLE("GET " INCIDENTS "/incidents/002", "no vehicle can go"),
	{ "POST " INCIDENTS "/incidents", "'new'", NO_PLANE, .keep = "incident=id" },
	{ "GET " INCIDENTS "/incidents/<incident>", "no vehicle can go" },
	{ "GET " INCIDENTS "/incidents", "'002'" },
	{ "GET " INCIDENTS "/dispatch/status", "waiting" },
	{ "POST " INCIDENTS "/hooks/alarm", "key", .keep = "key=key" },
	{ "POST /hooks/dispatch", "'new'", "{'lat':47.0005,'lon':8,'drone':'v5'}", .keep = "incident=id", .as = "<key>" },
	{ "GET " INCIDENTS "/incidents/<incident>", "'assigned_to':'v5'", .until = true },
	{ "PATCH " INCIDENTS "/incidents/<incident>", "resolved", "{'status':'resolved'}" },
	SETTLE("GET /drones/v5/job", "null"),
	{ "fleetctl dispatch 47.0005,8 --drone v5 --json", "'status'", .keep = "incident=id" },
	{ "fleetctl incidents show <incident>", "job ", .until = true },
	{ "fleetctl incidents cancel <incident>", "cancelled" },
	{ "fleetctl incidents", "002" },
	{ "fleetctl incidents set scene_seconds=30", "30 s" },
	SETTLE("GET /drones/v5/job", "null"),
	{ 0 },
};

static const struct row rover[] = {
	{ "GET /drones/rover/rove", "GPSLatLonAlt" },
	{ "GET /drones/rover/rove/packets?after=0", "GPSLatLonAlt" },
	{ "POST /drones/rover/rove/ping", "'answered':true", "{'board':'core'}" },
	{ "POST /drones/rover/rove/send", "'ok':true", "{'packet':'Brightness','values':[9],'rate':10}" },
	{ "POST /drones/rover/rove/repeat", "grant", .keep = "grant=grant" },
	{ "DELETE /drones/rover/rove/repeat", "{", "{'grant':<grant>}" },
	{ "POST /drones/rover/rove/drive", "grant", .keep = "grant=grant" },
	{ "POST /drones/rover/rove/frame", "'ok':true", "{'grant':<grant>,'left':0,'right':0}" },
	{ "DELETE /drones/rover/rove/drive", "{", "{'grant':<grant>}" },
	{ "POST /drones/rover/rove/logging", "'ok':true", "{'levels':[1,1,1]}" },
	{ "POST /drones/rover/rove/lighting", "'ok':true", "{'color':[1,2,3]}" },
	{ "POST /drones/rover/rove/home", "'ok':true" },
	{ "fleetctl rove list rover", "GPSLatLonAlt" },
	{ "fleetctl rove watch rover --count 1", "udp" },
	{ "fleetctl rove ping rover core --count 1", " ms" },
	{ "fleetctl rove send rover Brightness 9", "" },
	{ "fleetctl rove drive rover 0 0 --seconds 0.1", "ended" },
	{ "bus jobd grant", "'ok':true", "{" ADMIN ",'vehicle':'rover','name':'drive','lasts_ms':1}" },
	{ "bus link.rover mode", "'ok':false", "{'name':'PATROL','version':'1'}", .as = "mode" },
	RELEASE("rover"),
	{ 0 },
};

static const struct row driving[] = {
	{ "POST /drones/rover/rove/leg", "'ok':true", "{'kind':'marker','lat':47.0002,'lon':8}" },
	{ "POST /drones/rover/hold", "'ok':true" },
	{ "POST /drones/rover/mode", "'ok':true", "{'name':'SPIRAL','args':{'north':30}}" },
	{ "POST /drones/rover/land", "'ok':true" },
	RELEASE("rover"),
	{ 0 },
};

/* Last, since these end every job. */
static const struct row whole_fleet[] = {
	{ "POST /fleet/hold", "{'ok':true,", "{'drones':<scripted>}" },
	{ "POST /fleet/return_home", "{'ok':true,", "{'drones':<scripted>}" },
	{ "PUT /fleet/service", "'drone':'<last>','job':null,'ok':true", "{'in_service':false}" },
	{ "fleetctl service in --all", "<last>" },
	{ "fleetctl all hold v1 <last>", "<last>" },
	{ "POST /fleet/release", "{'ok':true,", "{'drones':<scripted>}" },
	{ 0 },
};

const struct feature features[] = {
	{ "vehicles", vehicles }, { "access", access_rows }, { "history", history },
	{ "history", whole_history, .slow = true },
	{ "fence", fence }, { "commands", commands }, { "jobs", jobs }, { "sdk", sdk },
	{ "patrols", patrols }, { "missions", missions }, { "flights", flights },
	{ "rover", rover }, { "driving", driving, .slow = true }, { "cameras", cameras }, { "dispatch", dispatch },
	{ "fleet", whole_fleet }, { 0 },
};
/* clang-format on */
