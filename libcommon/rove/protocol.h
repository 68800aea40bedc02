/* The words that rovecommd and fleetd share; see rovecommd(8). */
#pragma once

/* Requests that jobd passes on, and so the names under which they are logged. */
#define ROVE_SEND "rove_send"
#define ROVE_LEG "rove_leg"
#define ROVE_LOGGING "rove_logging"
#define ROVE_LIGHTING "rove_lighting"
#define ROVE_HOME "rove_home"

/* The streams that jobd grants. */
#define ROVE_STREAM_DRIVE "rove_drive"
#define ROVE_STREAM_SEND "rove_repeat"

/* Verbs that anyone may ask of the link. A frame does nothing without a grant. */
#define ROVE_VERB_DESCRIBE "rove.describe"
#define ROVE_VERB_PACKETS "rove.packets"
#define ROVE_VERB_PING "rove.ping"
#define ROVE_VERB_FRAME "rove.frame"

enum { ROVE_MAX_HZ = 100, ROVE_MAX_SEARCH_M = 40 };
