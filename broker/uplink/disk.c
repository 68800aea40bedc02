/* The unit's identity and plan on the disk. */
#include "broker/uplink/service.h"

#include <stdlib.h>
#include <string.h>

struct storing {
	struct uplink *uplink;
	struct unit_change change;
	json_t *state; /* what the state file will hold, or NULL for a plan */
};

static void storing_free(struct storing *storing)
{
	json_decref(storing->change.plan);
	json_decref(storing->state);
	free(storing);
}

/* The state in memory changes only with the file. */
static void on_stored(void *context, const struct error *error)
{
	struct storing *storing = context;

	if (!error && storing->state)
		json_object_update(storing->uplink->options->config.state, storing->state);
	unit_take_stored(&storing->uplink->unit, &storing->change, error);
	storing_free(storing);
}

static json_t *state_with(const struct uplink *uplink, const struct unit_identity *identity)
{
	json_t *state = must(json_copy(uplink->options->config.state));
	/* A party id that came from a flag is not stored. */
	bool new_party = strcmp(identity->party_id, uplink->unit.next_party_id) != 0;

	json_object_update_new(state, json_pack("{ss ss ss*}", "unitID", identity->name,
						"unitDescription", identity->description,
						"party_id", new_party ? identity->party_id : NULL));
	return state;
}

bool uplink_store(void *context, const struct unit_change *change, struct error *error)
{
	struct uplink *uplink = context;
	const struct uplink_options *options = uplink->options;
	struct storing *storing = NEW(struct storing);

	*storing =
		(struct storing){ uplink, *change,
				  change->renames ? state_with(uplink, &change->identity) : NULL };
	json_incref(change->plan);

	const json_t *content = storing->state ?: change->plan;

	if (saver_put(uplink->saver,
		      change->renames ? options->config.state_path : options->plan_path,
		      content ? json_to_text(content) : NULL, on_stored, storing, error))
		return true;
	storing_free(storing);
	return false;
}

void uplink_make_identity(struct uplink_options *options)
{
	struct de_config *config = &options->config;
	char *party_id = options->identity.party_id, key[DE_TEXT_SIZE];
	struct error error;

	if (*party_id)
		return;
	unit_make_id(party_id);
	unit_make_id(key);
	json_object_update_new(config->state,
			       json_pack("{ss ss}", "party_id", party_id, "module_key",
					 de_config_text(config, "module_key", key)));
	if (!de_config_save_state(config, &error))
		log_fatal("cannot keep the unit's identity: %s; name another file with -b",
			  error.text);
	log_info("this is a new unit, whose identity is in %s", config->state_path);
}
