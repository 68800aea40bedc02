/* The checks that requests share. Each refuse_*() returns true if it has refused the request. */
#pragma once

#include "jobd/arbiter/actions.h"

#define REFUSE(decision, kind, ...) \
	((decision)->refusal = (kind), TEXT_SET((decision)->message, __VA_ARGS__))

bool is_person(const struct caller *caller);
bool is_its_plugin(const struct vehicle_control *control, const struct caller *caller);
bool held_by_another(const struct vehicle_control *control, const struct caller *caller);
void give_control(struct vehicle_control *control, const struct decision *decision,
		  const char *name, const struct caller *caller);

/* Gives control to the person who asked for the decision's order. If the vehicle was free, it is
 * free again should the link refuse that order. */
void claim_control(struct vehicle_control *control, const struct decision *decision,
		   const struct caller *caller);

bool refuse_another(const struct vehicle_control *control, struct decision *decision,
		    const struct caller *caller);
bool refuse_unlinked(struct decision *decision);
bool refuse_unreachable(struct decision *decision);
bool refuse_failsafe(struct decision *decision);
bool refuse_unable(struct decision *decision, enum command_kind kind);
bool refuse_breach(struct decision *decision, const struct request *request);
bool refuse_grounded(const struct vehicle_control *control, struct decision *decision);
bool refuse_overtaken(struct decision *decision, const struct request *request);
bool refuse_stopped(const struct vehicle_control *control, struct decision *decision);
bool refuse_disarm_in_flight(struct decision *decision, enum command_kind kind);

/* control.c: taking and releasing control. */
void request_control(struct vehicle_control *control, struct decision *decision,
		     const struct request *request);

/* person_requests.c: what only a person may ask, apart from any job. */
void request_driver(struct vehicle_control *control, struct decision *decision,
		    const struct request *request);
void request_grant(struct vehicle_control *control, struct decision *decision,
		   const struct request *request);
void request_service(struct vehicle_control *control, struct decision *decision,
		     const struct request *request);
