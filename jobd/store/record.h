/* A seat's record as the JSON that jobd.db holds. */
#pragma once

#include "jobd/arbiter/arbiter.h"
#include "libcommon/base/json_writer.h"

void record_write(struct json_writer *out, const char *key, const struct seat_record *record);

/* False if a member is missing or wrong. */
bool record_from_json(const json_t *json, struct seat_record *out);

bool record_equals(const struct seat_record *left, const struct seat_record *right);
