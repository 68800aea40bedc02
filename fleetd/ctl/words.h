/* The API's values in words. What is unknown reads "-", never 0. */
#pragma once

#include "fleetd/ctl/screen.h"
#include "libcommon/base/json.h"

/* Returned by value, so that words_number(...).text can be an argument. */
struct words {
	char text[256];
};

/* `unit` follows the digits as it is given. */
struct words words_number(double value, int decimals, const char *unit);

/* 12 s, 3 min 05 s, 2 h 10 min */
struct words words_duration(double seconds);

/* An array of snake_case words, with commas between. */
struct words words_list(const json_t *list);

/* A member that is text, or "-". */
const char *words_member(const json_t *object, const char *key);

/* The NAME or NAME@SITE of a job's vehicle. */
struct words words_address(const json_t *object);

/* Who made an entry of the log. */
const char *words_operator(const json_t *entry);

/* For the answers {drone, message} and {removed}. */
void words_print_message(const json_t *answer);
void words_print_removed(const json_t *answer);

/* Green under 2 s, amber under 5 s, and then red, as also for NAN. */
enum style words_age_style(double age_s);

/* The age, and the word "stale" once it is red, for readers who see no colour. */
struct words words_age(double age_s);

/* Of a vehicle's view: the age of a group of values, or NAN. */
double words_age_of(const json_t *view, const char *group);

/* Of a view: offline, FAILSAFE, airborne, armed or disarmed. */
const char *words_vehicle_state(const json_t *view, enum style *style);

/* Of a job: its result, or running or paused. */
const char *words_job_state(const json_t *job, enum style *style);

/* Of a job: how long it took, or has taken so far. */
struct words words_job_duration(const json_t *job);
