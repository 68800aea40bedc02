/* Bounds-checked reading and writing of wire bytes. Going past the end yields zeros or writes
 * nothing and sets `overrun`, so a codec handles all its fields and then checks once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

struct writer {
	uint8_t *start;
	size_t length, capacity;
	bool overrun;
};

static inline struct reader reader_of(const void *data, size_t length)
{
	return (struct reader){ .at = data, .left = length };
}

static inline struct writer writer_of(void *buffer, size_t capacity)
{
	return (struct writer){ .start = buffer, .capacity = capacity };
}

/* Borrows the next `count` bytes; NULL if there are fewer. */
static inline const uint8_t *read_bytes(struct reader *reader, size_t count)
{
	const uint8_t *bytes = reader->at;

	if (count > reader->left) {
		reader->overrun = true;
		reader->left = 0;
		return NULL;
	}
	reader->at += count;
	reader->left -= count;
	return bytes;
}

/* An unsigned integer of 1 to 8 bytes, little- or big-endian. */
static inline uint64_t read_le(struct reader *reader, size_t width)
{
	const uint8_t *bytes = read_bytes(reader, width);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, width);
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap64(value);
}

static inline uint64_t read_be(struct reader *reader, size_t width)
{
	return __builtin_bswap64(read_le(reader, width)) >> (64 - 8 * width);
}

static inline void write_bytes(struct writer *writer, const void *bytes, size_t count)
{
	if (count > writer->capacity - writer->length) {
		writer->overrun = true;
	} else if (count) {
		memcpy(writer->start + writer->length, bytes, count);
		writer->length += count;
	}
}

static inline void write_le(struct writer *writer, size_t width, uint64_t value)
{
	if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		value = __builtin_bswap64(value);
	write_bytes(writer, &value, width);
}

static inline void write_be(struct writer *writer, size_t width, uint64_t value)
{
	write_le(writer, width, __builtin_bswap64(value << (64 - 8 * width)));
}
