/* The servers that the API's benchmark compares, each with the same vehicles and the same plugin.
 */
#pragma once

#include "test/support/scripted_link.h"
#include "test/support/stack.h"

enum server_kind { SERVER_DRONEOS, SERVER_MUSTER, SERVER_KINDS };
enum { SERVER_MAX_COMMANDED = 16 };

/* The vehicles are v0 and on. */
struct server_setup {
	int moving;    /* vehicles that report at 10 Hz, and take no commands */
	int commanded; /* or vehicles that obey at once, and the plugin `survey`, which accepts all
			*/
	int log_entries;
};

struct server {
	struct api api;
	struct process *http; /* the process that answers */
	struct stack stack;   /* Muster's */
	struct scripted_link *links[SERVER_MAX_COMMANDED];
	struct process plugin;
};

/* False for DroneOS unless DRONEOS_SERVER is set; see muster-testing(7). */
bool server_start(struct server *server, enum server_kind kind, struct server_setup setup);
void server_stop(struct server *server);

/* Of all its processes, without vehicles and plugin. */
double server_cpu_s(const struct server *server);

/* Forks a process that runs `serve` on a listening socket, whose URL is the process's address. */
struct process bare_server_start(void (*serve)(int listener, const void *context),
				 const void *context);
void bare_server_stop(const struct process *process);

/* For `serve`: answers every request with the text, as JSON. */
void bare_serve_text(int listener, const void *text);
