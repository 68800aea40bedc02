#include "test/system/broker/uplink_cloud.h"

#include "libcommon/de/protocol.h"
#include "libcommon/http/client.h"
#include "test/support/network.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>

static const char *station_party;

/* Each takes the path of its settings from its own folder, so that path must climb to the root. */
static struct process *start_node(const char *folder, const char *script, const char *settings)
{
	const char *dir = test_folder(), *path = test_file(dir, "settings.json", settings);

	for (const char *at = folder; (at = strchr(at, '/')); at++)
		path = test_text("../%s", path);

	struct process *node = process_spawn(dir, ARGS("node", test_text("%s/%s", folder, script),
						       test_text("--config=%s", path)));

	node->foreign = true;
	return node;
}

static void start_upstream(const struct certificate *certificate)
{
	const char *shared = test_text(
		"\"server_ip\": \"127.0.0.1\", \"ssl_key_file\": \"%s\", \"ssl_cert_file\": \"%s\"",
		certificate->key_file, certificate->file);
	struct process *authenticator = start_node(
		test_need_env("DE_AUTHENTICATOR"), "src/server.js",
		test_text(
			"{%s, \"server_id\": \"auth\", \"server_port\": 19408, \"enable_SSL\": "
			"true,"
			"\"account_storage_type\": \"single\", \"single_account_user_name\": "
			"\"" CLOUD_ACCOUNT "\","
			"\"single_account_access_code\": \"" CLOUD_CODE "\", \"ignoreEmail\": true,"
			"\"s2s_ws_listening_ip\": \"127.0.0.1\", \"s2s_ws_listening_port\": 19001,"
			"\"s2s_auth_enabled\": false, \"webadmin_enable\": false, \"enableLog\": "
			"false,"
			"\"health_utl\": \"/h\", \"skip_hardware_validation\": true}",
			shared));

	WAIT_UNTIL(process_printed(authenticator, "API Server Started"), 90);
	setenv("NODE_EXTRA_CA_CERTS", certificate->file, 1);
	start_node(test_need_env("DE_SERVER"), "server.js",
		   test_text("{%s, \"server_id\": \"server\", \"server_port\": 9966, "
			     "\"public_host\": \"127.0.0.1\","
			     "\"s2s_ws_target_ip\": \"127.0.0.1\", \"s2s_ws_target_port\": 19001,"
			     "\"ignoreLog\": true, \"ignoreLoadingTasks\": true}",
			     shared));
	WAIT_UNTIL(process_printed(authenticator, "has been added"), 90);
}

struct cloud cloud_start(bool upstream)
{
	struct cloud cloud = { .authenticator = "127.0.0.1:19408" };

	if (upstream) {
		test_need_env("DE_AUTHENTICATOR");
		test_need_env("DE_SERVER");
		network_isolate();
	}
	signal(SIGPIPE, SIG_IGN);
	cloud.certificate = certificate_make("IP:127.0.0.1");
	if (upstream)
		start_upstream(&cloud.certificate);
	else
		cloud.stand_in = stand_in_start(&cloud.certificate, &cloud.authenticator);
	return cloud;
}

void cloud_stop(struct cloud *cloud)
{
	if (cloud->stand_in)
		stand_in_stop(cloud->stand_in);
	cloud->stand_in = NULL;
}

static void on_login(const struct http_response *response, void *context)
{
	*(const char **)context = test_text("%s%s", response->body, response->problem);
}

static json_t *log_in(const struct cloud *cloud, const struct tls_trust *trust)
{
	static const char form[] =
		"acc=" CLOUD_ACCOUNT "&pwd=" CLOUD_CODE "&gr=1&app=de&ver=1&ex=de&at=g";
	const struct http_call_options options = {
		.method = HTTP_POST,
		.url = test_text("https://%s", cloud->authenticator),
		.target = "/w/wl",
		.content_type = "application/x-www-form-urlencoded",
		.body = form,
		.length = strlen(form),
		.timeout_ms = 30000,
	};
	struct event_base *base = must(event_base_new());
	struct http_client *client = http_client_new(base);
	const char *answer = NULL;
	struct error error;

	ck_assert(http_client_trust(client, trust, &error));
	http_client_call(client, &options, on_login, &answer);
	LOOP_UNTIL(base, answer, 40);
	http_client_free(client);
	event_base_free(base);

	json_t *reply = json_loads(answer, 0, NULL);

	ck_assert_msg(json_object_get(reply, "cs"), "no login: %s", answer);
	return reply;
}

static void introduce(struct socket_reader *station)
{
	station_send(station, "", DE_TYPE_UNIT_ID,
		     "{\"VT\":999,\"GS\":true,\"UD\":\"console\",\"DS\":\"\"}");
}

struct socket_reader *station_open(const struct cloud *cloud, const char *party)
{
	const struct tls_trust trust = { .ca_file = cloud->certificate.file };
	json_t *reply = log_in(cloud, &trust);
	const json_t *offer = json_object_get(reply, "cs");
	struct socket_reader *station = socket_reader_dial(&(struct websocket_options){
		.url = test_text("wss://127.0.0.1:%d", (int)json_get_integer(offer, "h")),
		.target = test_text("/?f=%s&s=%s", json_get_text(offer, "f"), party),
		.trust = trust });

	json_decref(reply);
	station_party = party;
	station_await(station, DE_TYPE_CONNECTED, "OK");
	introduce(station);
	return station;
}

void station_send(struct socket_reader *station, const char *party, uint32_t type, const char *body)
{
	const char *text = test_text("{\"ty\":%s,\"sd\":\"%s\",\"mt\":%u,\"ms\":%s}",
				     *party ? test_text("\"i\",\"tg\":\"%s\"", party) : "\"g\"",
				     station_party, type, body);

	ck_assert(websocket_send(station->socket, text, strlen(text), false));
	test_run_loop_once(station->base);
}

json_t *station_await(struct socket_reader *station, uint32_t type, const char *part)
{
	for (int64_t give_up_ms = clock_now_ms() + 60000; clock_now_ms() < give_up_ms;) {
		json_t *message = socket_reader_next(station);

		ck_assert_msg(message, "the cloud has dropped the ground station");
		if (json_get_integer(message, "mt") == DE_TYPE_REMOTE_EXECUTE)
			introduce(station);

		char *text = json_to_text(message);
		bool found = json_get_integer(message, "mt") == type && strstr(text, part);

		free(text);
		if (found)
			return message;
	}
	ck_abort_msg("no message of type %u came with %s", type, part);
}
