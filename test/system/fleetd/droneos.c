#include "test/system/fleetd/droneos.h"

#include "test/support/network.h"

#include <stdlib.h>

const char *droneos_start(struct stack *stack, const char *const *fleetd_flags)
{
	const char *sdk = test_need_env("DRONEOS_SDK");

	network_isolate();
	*stack = stack_start(fleetd_flags);
	setenv("PYTHONPATH", sdk, 1);
	setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
	setenv("HOME", test_folder(), 1);
	setenv("no_proxy", "127.0.0.1", 1);
	setenv("DRONEOS_API", stack->admin.url, 1);
	setenv("DRONEOS_TOKEN", stack->admin.token, 1);
	return sdk;
}

void droneos_start_inspect(const struct stack *stack, const char *sdk, const char *other_id)
{
	const char *folder = test_text("%s/plugins/inspect", sdk);
	const char *manifest = test_text("%s/droneos-plugin.json", folder);
	const char *said = process_expect(
		process_run(stack->dir, other_id ? ARGS("fleetctl", "plugins", "install", manifest,
							"--as", other_id)
						 : DRONEOS_CLI("plugins", "install", manifest)),
		0, "dpl_");
	const char *id = other_id ?: "inspect";
	const char *config = test_text("{\"api\": \"%s\", \"token\": \"%.47s\"}", stack->admin.url,
				       strstr(said, "dpl_"));
	const char *camera =
		process_run(stack->dir, ARGS("fleetctl", "cameras", "--url-for", id)).output;

	ASSERT_CONTAINS(camera, "CAMERA_URL=");
	setenv("CAMERA_URL",
	       test_text("%.*s", (int)strcspn(strchr(camera, '=') + 1, "\n"),
			 strchr(camera, '=') + 1),
	       1);
	setenv("INSPECT_CONFIG", test_file(test_folder(), "inspect.json", config), 1);
	process_spawn(stack->dir, ARGS(DRONEOS_PYTHON, "-m", "uvicorn", "--app-dir", folder,
				       "service:app", "--host", "127.0.0.1", "--port", "8092"))
		->foreign = true;
	WAIT_UNTIL(
		api_call(&stack->admin, "GET", test_text("/plugins/%s/health", id), NULL).status ==
			200,
		60);
}
