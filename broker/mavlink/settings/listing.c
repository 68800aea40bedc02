#include "broker/mavlink/settings/listing.h"

#include "broker/mavlink/settings/encoding.h"
#include "libcommon/base/clock.h"

#include <sys/param.h>

enum {
	STREAM_PAUSE_MS = 1500,
	LEAST_WAIT_MS = 150,
	STALL_MS = 10000,
	BATCH = 10,
	MAX_RECOUNTS = 5
};

void mav_listing_clear(struct mav_listing *listing)
{
	parameter_list_clear(&listing->list);
	*listing = (struct mav_listing){ 0 };
}

void mav_listing_begin(struct mav_listing *listing, const struct mav_out *out, int autopilot,
		       int64_t now_ms)
{
	mav_listing_clear(listing);
	*listing = (struct mav_listing){
		.state = MAV_QUERY_BUSY, .out = out, .autopilot = autopilot, .progress_ms = now_ms
	};
}

static int64_t wait_ms(const struct mav_listing *listing)
{
	return 2 * listing->out->round_trip_ms +
	       (listing->fills_gaps ? LEAST_WAIT_MS : STREAM_PAUSE_MS);
}

/* A firmware brings more parameters into use as it runs, which moves the indexes of the others. */
static void recount(struct mav_listing *listing, size_t count)
{
	if (listing->recounts++ > MAX_RECOUNTS) {
		listing->state = MAV_QUERY_FAILED;
		error_set(&listing->error, "the number of its parameters keeps changing");
	}
	parameter_list_clear(&listing->list);
	listing->list = (struct parameter_list){ xcalloc(count, sizeof(struct parameter)), count };
	listing->received = listing->next_index = 0;
}

void mav_listing_receive(struct mav_listing *listing, const struct mav_message *message,
			 int64_t now_ms)
{
	const struct mav_param_value *value = &message->param_value;

	/* An answer to a question by name may have no index. */
	if (listing->state != MAV_QUERY_BUSY || message->id != MAV_PARAM_VALUE ||
	    value->param_index >= value->param_count || !*value->param_id)
		return;
	if (value->param_count != listing->list.count)
		recount(listing, value->param_count);

	struct parameter *slot = &listing->list.items[value->param_index];

	if (!*slot->name) {
		listing->received++;
		listing->progress_ms = now_ms;
	}
	*slot = mav_parameter_decode(listing->autopilot, value);
	listing->fills_gaps |= value->param_index + 1 == value->param_count;
	listing->awaited -= listing->awaited > 0;
	listing->due_ms =
		listing->fills_gaps && !listing->awaited ? now_ms : now_ms + wait_ms(listing);
	if (listing->received == listing->list.count) {
		parameter_list_sort(&listing->list);
		listing->state = MAV_QUERY_DONE;
	}
}

static void ask_for_gaps(struct mav_listing *listing)
{
	listing->fills_gaps = true;
	listing->awaited = 0;
	for (size_t seen = 0; seen < listing->list.count && listing->awaited < BATCH; seen++) {
		size_t index = listing->next_index++ % listing->list.count;

		if (*listing->list.items[index].name)
			continue;
		listing->awaited++;
		mav_send(listing->out,
			 &(struct mav_message){ .id = MAV_PARAM_REQUEST_READ,
						.param_request_read.param_index = (int16_t)index },
			 MAV_PRIORITY_TRANSFER);
	}
}

int64_t mav_listing_step(struct mav_listing *listing, int64_t now_ms)
{
	if (listing->state != MAV_QUERY_BUSY)
		return NEVER;
	if (now_ms >= listing->progress_ms + STALL_MS) {
		listing->state = MAV_QUERY_FAILED;
		error_set(&listing->error, "the vehicle stopped answering after %zu parameters",
			  listing->received);
		return NEVER;
	}
	if (now_ms >= listing->due_ms) {
		if (listing->received)
			ask_for_gaps(listing);
		else
			mav_send(listing->out,
				 &(struct mav_message){ .id = MAV_PARAM_REQUEST_LIST },
				 MAV_PRIORITY_TRANSFER);
		listing->due_ms = now_ms + wait_ms(listing);
	}
	return MIN(listing->due_ms, listing->progress_ms + STALL_MS);
}
