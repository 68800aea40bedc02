/* A bus client as one of a vehicle's DroneEngage modules. It is listed and served like the stock
 * ones, lives as long as its client is on the bus, and comes back with it.
 *
 * The module port has no authentication: never let what arrives here command a vehicle. */
#pragma once

#include "libcommon/de/envelope.h"
#include "libcommon/de/protocol.h"

struct de_module;

/* The message is borrowed. The broker's ID (DE_TYPE_MODULE_ID) comes too, first of all when the
 * port has taken the module in. */
typedef void de_message_fn(void *context, const struct de_envelope *message);

struct de_module_options {
	const char *vehicle;
	const char *id;		     /* by NAME_RULE; also the module's key */
	const char *class_name;	     /* NULL is "gen" */
	const char *const *features; /* NULL-terminated, or NULL */
	const uint32_t *types;	     /* those that it wants, ended by 0; or NULL */
	de_message_fn *on_message;   /* may be NULL */
	void *context;
};

/* Copies the options. NULL if the vehicle or the id is not a name. */
struct de_module *de_module_define(struct bus *bus, const struct de_module_options *options);

/* Call it before bus_close(). Accepts NULL. */
void de_module_free(struct de_module *module);

/* Both take over `body`. A NULL `target` keeps the message on the vehicle; "" sends it to the group
 * as well, and anything else to that party. False if it was dropped; true is no promise that anyone
 * got it. */
bool de_module_send(struct de_module *module, uint32_t type, const char *target, json_t *body);
bool de_module_send_binary(struct de_module *module, uint32_t type, const char *target,
			   json_t *body, const void *tail, size_t tail_length);
