/* Decodes JPEG and PNG, scales pictures down and encodes JPEG. */
#include "fleetd/camera/picture.h"

#include <math.h>
#include <png.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

enum { MAX_SCANS = 100, SMALL_PIXELS = 2 << 20 };

/* A few kilobytes can unpack to 150 MiB, so large pictures are worked on one at a time. */
static pthread_mutex_t large_turn = PTHREAD_MUTEX_INITIALIZER;

struct decoder {
	struct jpeg_decompress_struct jpeg;
	struct jpeg_error_mgr errors;
	struct jpeg_progress_mgr progress;
	jmp_buf escape;
};

struct picture picture_new(int width, int height)
{
	return (struct picture){ width, height, xcalloc((size_t)width * height, 3) };
}

static uint8_t *pixel(const struct picture *picture, int x, int y)
{
	return picture->rgb + 3 * ((size_t)y * picture->width + x);
}

void picture_fit(struct picture_spec spec, int *width, int *height)
{
	double scale = fmin(spec.width ? (double)spec.width / *width : 1,
			    spec.height ? (double)spec.height / *height : 1);

	if (scale < 1) {
		*width = (int)fmax(1, round(*width * scale));
		*height = (int)fmax(1, round(*height * scale));
	}
}

/* Each pixel is the mean of those that it covers. */
static struct picture shrunk(const struct picture *from, int width, int height)
{
	struct picture to = picture_new(width, height);

	for (int64_t y = 0; y < height; y++) {
		int top = y * from->height / height, bottom = (y + 1) * from->height / height;

		for (int64_t x = 0; x < width; x++) {
			int left = x * from->width / width, right = (x + 1) * from->width / width;
			uint64_t sums[3] = { 0 }, count = (uint64_t)(right - left) * (bottom - top);

			for (int row = top; row < bottom; row++)
				for (int i = 0; i < 3 * (right - left); i++)
					sums[i % 3] += pixel(from, left, row)[i];
			for (int i = 0; count && i < 3; i++)
				pixel(&to, x, y)[i] = sums[i] / count;
		}
	}
	return to;
}

struct bytes picture_to_jpeg(const struct picture *picture, int quality)
{
	struct jpeg_compress_struct jpeg;
	struct jpeg_error_mgr errors;
	unsigned char *data = NULL;
	unsigned long length = 0;

	jpeg.err = jpeg_std_error(&errors);
	jpeg_create_compress(&jpeg);
	jpeg_mem_dest(&jpeg, &data, &length);
	jpeg.image_width = picture->width;
	jpeg.image_height = picture->height;
	jpeg.input_components = 3;
	jpeg.in_color_space = JCS_RGB;
	jpeg_set_defaults(&jpeg);
	jpeg_set_quality(&jpeg, quality ?: PICTURE_QUALITY, TRUE);
	jpeg_start_compress(&jpeg, TRUE);
	for (int y = 0; y < picture->height; y++)
		jpeg_write_scanlines(&jpeg, &(JSAMPROW){ pixel(picture, 0, y) }, 1);
	jpeg_finish_compress(&jpeg);
	jpeg_destroy_compress(&jpeg);
	return (struct bytes){ data, length };
}

static void on_jpeg_error(j_common_ptr jpeg)
{
	longjmp(((struct decoder *)jpeg)->escape, 1); /* NOLINT(cert-err52-cpp) */
}

/* libjpeg would fill the rest with grey. Other warnings are quirks of working cameras. */
static void on_jpeg_message(j_common_ptr jpeg, int level UNUSED)
{
	if (jpeg->err->msg_code == JWRN_JPEG_EOF || jpeg->err->msg_code == JWRN_HIT_MARKER)
		on_jpeg_error(jpeg);
}

static void on_jpeg_progress(j_common_ptr jpeg)
{
	if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS)
		ERREXIT1(jpeg, JERR_BAD_SCAN_SCRIPT, MAX_SCANS);
}

/* What was read, which may be shrunk a part of the way, and the size that it came in. */
struct reading {
	struct picture picture;
	int width, height;
	bool has_turn;
};

static bool admit(struct reading *reading, uint32_t width, uint32_t height, struct error *error)
{
	uint64_t pixels = (uint64_t)width * height;

	if (pixels > PICTURE_MAX_PIXELS || width > JPEG_MAX_DIMENSION ||
	    height > JPEG_MAX_DIMENSION)
		return FAIL(error, "the camera's picture has more than 50 megapixels");
	reading->width = (int)width;
	reading->height = (int)height;
	reading->has_turn = pixels > SMALL_PIXELS && pthread_mutex_lock(&large_turn) == 0;
	return true;
}

static bool read_jpeg_rows(struct jpeg_decompress_struct *jpeg, struct picture_spec spec,
			   struct reading *out, struct error *error)
{
	jpeg_read_header(jpeg, TRUE);
	if (!admit(out, jpeg->image_width, jpeg->image_height, error))
		return false;

	int width = out->width, height = out->height;

	picture_fit(spec, &width, &height);
	while (jpeg->scale_denom < 8 && out->width >= 2 * width * (int)jpeg->scale_denom &&
	       out->height >= 2 * height * (int)jpeg->scale_denom)
		jpeg->scale_denom *= 2;
	jpeg->out_color_space = JCS_RGB;
	jpeg_start_decompress(jpeg);
	out->picture = picture_new((int)jpeg->output_width, (int)jpeg->output_height);
	for (int y = 0; y < out->picture.height; y++)
		jpeg_read_scanlines(jpeg, &(JSAMPROW){ pixel(&out->picture, 0, y) }, 1);
	return true;
}

static bool decode_jpeg(struct decoder *decoder, struct bytes sent, struct picture_spec spec,
			struct reading *out, struct error *error)
{
	char why[JMSG_LENGTH_MAX];

	if (setjmp(decoder->escape)) { /* NOLINT(cert-err52-cpp) */
		decoder->errors.format_message((j_common_ptr)&decoder->jpeg, why);
		return FAIL(error, "the camera's JPEG is damaged: %s", why);
	}
	jpeg_create_decompress(&decoder->jpeg);
	decoder->jpeg.progress = &decoder->progress;
	jpeg_mem_src(&decoder->jpeg, sent.data, sent.length);
	return read_jpeg_rows(&decoder->jpeg, spec, out, error);
}

static bool read_jpeg(struct bytes sent, struct picture_spec spec, struct reading *out,
		      struct error *error)
{
	struct decoder decoder = { .progress.progress_monitor = on_jpeg_progress };

	decoder.jpeg.err = jpeg_std_error(&decoder.errors);
	decoder.errors.error_exit = on_jpeg_error;
	decoder.errors.emit_message = on_jpeg_message;

	bool ok = decode_jpeg(&decoder, sent, spec, out, error);

	jpeg_destroy_decompress(&decoder.jpeg);
	return ok;
}

static bool read_png(struct bytes sent, struct reading *out, struct error *error)
{
	png_image png = { .version = PNG_IMAGE_VERSION };

	if (png_image_begin_read_from_memory(&png, sent.data, sent.length)) {
		if (!admit(out, png.width, png.height, error)) {
			png_image_free(&png);
			return false;
		}
		png.format = PNG_FORMAT_RGB;
		out->picture = picture_new(out->width, out->height);
		if (png_image_finish_read(&png, NULL, out->picture.rgb, 0, NULL))
			return true;
	}
	return FAIL(error, "the camera's PNG is damaged: %s", png.message);
}

static bool starts_with(struct bytes sent, const char *magic)
{
	return sent.length >= strlen(magic) && memcmp(sent.data, magic, strlen(magic)) == 0;
}

static struct bytes shrink_to_jpeg(const struct reading *reading, struct picture_spec spec)
{
	int width = reading->width, height = reading->height;

	picture_fit(spec, &width, &height);
	if (width == reading->picture.width && height == reading->picture.height)
		return picture_to_jpeg(&reading->picture, spec.quality);

	struct picture small = shrunk(&reading->picture, width, height);
	struct bytes jpeg = picture_to_jpeg(&small, spec.quality);

	free(small.rgb);
	return jpeg;
}

static bool fits(const struct reading *reading, struct picture_spec spec)
{
	return reading->width <= (spec.width ?: reading->width) &&
	       reading->height <= (spec.height ?: reading->height);
}

bool picture_convert(struct bytes sent, struct picture_spec spec, struct bytes *out,
		     struct error *error)
{
	struct reading reading = { 0 };
	bool is_jpeg = starts_with(sent, "\xff\xd8");
	bool ok = is_jpeg			 ? read_jpeg(sent, spec, &reading, error)
		  : starts_with(sent, "\x89PNG") ? read_png(sent, &reading, error)
						 : FAIL(error, "the camera sent no JPEG or PNG");

	if (ok && is_jpeg && !spec.quality && fits(&reading, spec))
		*out = (struct bytes){ xmemdup(sent.data, sent.length), sent.length };
	else if (ok)
		*out = shrink_to_jpeg(&reading, spec);
	free(reading.picture.rgb);
	if (reading.has_turn)
		pthread_mutex_unlock(&large_turn);
	return ok;
}

/* A segment is skipped by its length, since one may hold a whole thumbnail. */
size_t picture_jpeg_length(const uint8_t *data, size_t length)
{
	enum { FIRST_BARE = 0xd0, END = 0xd9, FILL = 0xff };

	for (size_t at = 0; at + 1 < length;) {
		const uint8_t *marker = memchr(data + at, FILL, length - 1 - at);

		if (!marker)
			break;
		at = marker + 1 - data;
		if (marker[1] == END)
			return at + 1;
		if (marker[1] < 0xc0 || marker[1] == FILL ||
		    (marker[1] >= FIRST_BARE && marker[1] < END))
			continue;
		if (at + 2 >= length)
			break;
		at += 1 + (marker[2] << 8 | marker[3]);
	}
	return 0;
}
