/* The clients of DroneEngage/droneengage_databus. DE_CPP_CLIENT names its example receiver_adapter,
 * built; DE_PYTHON_CLIENT and DE_NODE_CLIENT name its folders python and nodejs. Each gets a long
 * message of type 80000, and answers with type 80001. */
#include "test/support/network.h"
#include "test/system/broker/de_rig.h"

static const char python_module[] =
	"import sys, time\n"
	"sys.path.insert(0, sys.argv[1])\n"
	"from de_module import CModule\n"
	"module = CModule()\n"
	"module.defineModule('gen', 'stock', 'stock-key', '1', [80000])\n"
	"module.m_OnReceive = lambda raw, size, message: message['mt'] == 80000 and \\\n"
	"    module.sendJMSG('', message['ms'], 80001, True)\n"
	"module.init('127.0.0.1', int(sys.argv[2]), '127.0.0.1', 61111, 8192)\n"
	"time.sleep(60)\n";

/* The library passes on nothing that it receives, and joins no chunks; its socket does both here.
 */
static const char node_module[] =
	"const stock = new (require(process.argv[1] + '/de_module.js'))();\n"
	"stock.defineModule('gen', 'stock', 'stock-key', '1', [80000]);\n"
	"stock.init('127.0.0.1', +process.argv[2], '127.0.0.1', 61111, 8192);\n"
	"let text = '';\n"
	"stock.cUDPClient.socket.on('message', chunk => {\n"
	"  text += chunk.slice(2);\n"
	"  if (chunk[1] != 255) return;\n"
	"  const message = JSON.parse(text);\n"
	"  text = '';\n"
	"  if (message.mt == 80000) stock.sendJMSG('', message.ms, 80001, true);\n"
	"});\n";

static struct de_peer *tester;

static const char *start_broker(void)
{
	network_isolate();
	de_rig_start(NULL);
	tester = de_rig_join(de_rig.udp, "tester", "[80001]");
	return strrchr(de_rig.udp, ':') + 1;
}

static bool answered(const char *part)
{
	while (de_peer_poll(tester, 50))
		if (strstr(tester->message, "80001") && strstr(tester->message, part))
			return true;
	return false;
}

static void exchange(struct process *client, const char *body, const char *answer)
{
	DE_UNTIL(de_rig_module("stock"));
	de_peer_send(tester,
		     test_text("{\"GU\":\"tester\",\"ty\":\"uv\",\"mt\":80000,\"ms\":%s}", body));
	WAIT_UNTIL(answered(answer), 30);
	ck_assert_int_eq(de_rig_count("malformed") + de_rig_count("gaps"), 0);
	process_kill(client);
	de_peer_close(tester);
	de_rig_finish();
}

static const char *long_text(void)
{
	return test_text("\"%060000d\"", 7);
}

START_TEST(the_cpp_client_exchanges_messages)
{
	const char *program = test_need_env("DE_CPP_CLIENT");
	const char *port = start_broker();
	struct process *client = process_spawn(de_rig.dir, ARGS(program, "stock", port, "1"));

	process_say(client, "\n");
	WAIT_UNTIL(process_printed(client, "Communicator Server Found"), 20);
	exchange(client, long_text(), "\"processed\":1");
}
END_TEST

START_TEST(the_python_client_exchanges_messages)
{
	const char *folder = test_need_env("DE_PYTHON_CLIENT");
	const char *port = start_broker();
	struct process *client =
		process_spawn(de_rig.dir, ARGS("python3", "-Buc", python_module, folder, port));

	WAIT_UNTIL(process_printed(client, "m_party_id(rover1)"), 20);
	exchange(client, long_text(), long_text());
}
END_TEST

START_TEST(the_node_client_exchanges_messages)
{
	const char *folder = test_need_env("DE_NODE_CLIENT");
	const char *port = start_broker();

	exchange(process_spawn(de_rig.dir, ARGS("node", "-e", node_module, folder, port)),
		 long_text(), long_text());
}
END_TEST

TEST_MAIN(90, ONCE(the_cpp_client_exchanges_messages), ONCE(the_python_client_exchanges_messages),
	  ONCE(the_node_client_exchanges_messages))
