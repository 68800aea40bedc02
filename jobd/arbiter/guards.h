/* The checks that requests share. Each refuse_*() returns whether it did. */
#pragma once

#include "jobd/arbiter/moves.h"

#define REFUSE(turn, kind, ...) ((turn)->refusal = (kind), TEXT_SET((turn)->message, __VA_ARGS__))

bool is_person(const struct caller *caller);
bool is_its_plugin(const struct seat *seat, const struct caller *caller);
bool held_by_another(const struct seat *seat, const struct caller *caller);
void give_control(struct seat *seat, const struct turn *turn, const char *name,
		  const struct caller *caller);

/* Gives control to the person who asked for the turn's order. If the vehicle was free, it is free
 * again should the link refuse that order. */
void claim_control(struct seat *seat, const struct turn *turn, const struct caller *caller);

bool refuse_another(const struct seat *seat, struct turn *turn, const struct caller *caller);
bool refuse_unlinked(struct turn *turn);
bool refuse_unreachable(struct turn *turn);
bool refuse_failsafe(struct turn *turn);
bool refuse_unable(struct turn *turn, enum command_kind kind);
bool refuse_breach(struct turn *turn, const struct request *request);
bool refuse_grounded(const struct seat *seat, struct turn *turn);
bool refuse_overtaken(struct turn *turn, const struct request *request);
bool refuse_stopped(const struct seat *seat, struct turn *turn);
bool refuse_disarm_in_flight(struct turn *turn, enum command_kind kind);

/* control.c: taking and releasing control. */
void control_change(struct seat *seat, struct turn *turn, const struct request *request);

/* upkeep.c: what only a person may ask, apart from any job. */
void upkeep_driver(struct seat *seat, struct turn *turn, const struct request *request);
void upkeep_grant(struct seat *seat, struct turn *turn, const struct request *request);
void upkeep_service(struct seat *seat, struct turn *turn, const struct request *request);
