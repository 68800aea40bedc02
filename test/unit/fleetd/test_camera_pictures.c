/* Pictures at and past their limit. */
#include "fleetd/camera/picture.h"
#include "test/support/process.h"

#include <png.h>
#include <pthread.h>
#include <stdlib.h>

static struct bytes sent;

static struct bytes black_png(uint32_t width, uint32_t height)
{
	png_image png = { .version = PNG_IMAGE_VERSION,
			  .width = width,
			  .height = height,
			  .flags = PNG_IMAGE_FLAG_FAST };
	uint8_t *grey = must(calloc(width, height));
	struct bytes out = { xmalloc(1 << 20), 1 << 20 };

	ck_assert(png_image_write_to_memory(&png, out.data, &out.length, 0, grey, 0, NULL));
	free(grey);
	return out;
}

static void *develop(void *out)
{
	picture_convert(sent, (struct picture_spec){ .width = 64 }, out, &(struct error){ 0 });
	return NULL;
}

START_TEST(large_pictures_at_once_need_the_memory_of_one)
{
	pthread_t threads[3];
	struct bytes jpegs[ARRAY_LEN(threads)] = { 0 };

	sent = black_png(4096, 4096); /* 48 MiB in colour */
	process_cap_memory(NULL, 110);
	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, develop, &jpegs[i]), 0);
	for (size_t i = 0; i < ARRAY_LEN(threads); i++) {
		pthread_join(threads[i], NULL);
		ck_assert_ptr_nonnull(jpegs[i].data);
		free(jpegs[i].data);
	}
	free(sent.data);
}
END_TEST

START_TEST(a_picture_past_the_limit_is_refused_unread)
{
	struct error error;

	sent = black_png(8192, 6401);
	process_cap_memory(NULL, 32);
	ck_assert(!picture_convert(sent, (struct picture_spec){ 0 }, &(struct bytes){ 0 }, &error));
	ASSERT_CONTAINS(error.text, "50 megapixels");
	free(sent.data);
}
END_TEST

TEST_MAIN(60, ONCE(large_pictures_at_once_need_the_memory_of_one),
	  ONCE(a_picture_past_the_limit_is_refused_unread))
