/* Files that tests read. */
#pragma once

#include "libcommon/mission/file.h"

/* A file's text, which lives until the test ends. Tests run from the root of the sources. */
const char *fixture_text(const char *path);

/* Two missions that between them have every action that iNAV flies, and a landing approach. */
#define FIXTURE_EVERY_ACTION "test/fixtures/missions/every-action.mission"

/* A mission file's text, which must be readable. */
struct mission_file fixture_mission(const char *text);

/* Its missions' items and approaches in mwp's JSON, as text that can be compared. */
const char *fixture_mission_rows(const char *text);
