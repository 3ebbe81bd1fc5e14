#include "exact.h"

union stored {
    float singles[EXACT_MAX_VALUES];
    uint16_t halves[EXACT_MAX_VALUES];
};

static size_t size_of(const struct exact_array *array)
{
    return array->count * (array->precision == FP16 ? sizeof(uint16_t) : sizeof(float));
}

static uint16_t half_of(int value)
{
    static const uint16_t from_minus_two[] = {0xc000, 0xbc00, 0x0000, 0x3c00, 0x4000};
    return from_minus_two[value + 2];
}

/* Infinity and NaN come out as large numbers, which are just as wrong. */
static float value_of_half(uint16_t half)
{
    unsigned exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    float magnitude = (float)(exponent ? (uint64_t)(fraction | 0x400) << (exponent - 1) : fraction) / 0x1p24F;
    return half & 0x8000 ? -magnitude : magnitude;
}

bool exact_create(struct exact_array *array, enum precision precision, size_t count, uint32_t seed)
{
    union stored stored;
    array->precision = precision;
    array->count = count;
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        array->values[i] = (int)(seed >> 16) % 5 - 2;
        if (precision == FP16)
            stored.halves[i] = half_of(array->values[i]);
        else
            stored.singles[i] = (float)array->values[i];
    }
    return device_allocate(size_of(array), &array->memory) &&
           device_upload(array->memory, &stored, size_of(array));
}

bool exact_allocate_result(const struct exact_array *array, void **memory)
{
    return device_allocate(size_of(array), memory) && device_spoil(*memory, size_of(array));
}

bool exact_compare(const char *work, const struct exact_array *expected, void *memory)
{
    union stored stored;
    if (!device_download(work, &stored, memory, size_of(expected)))
        return false;
    size_t wrong = 0, first = 0;
    float first_value = 0;
    for (size_t i = 0; i < expected->count; i++) {
        float value = expected->precision == FP16 ? value_of_half(stored.halves[i]) : stored.singles[i];
        if (value != (float)expected->values[i] && !wrong++) {
            first = i;
            first_value = value;
        }
    }
    if (wrong)
        return command_fails(WIRE_WRONG_RESULT, 0, "%s: %zu of %zu values are wrong; value %zu is %g, not %d",
                             expected->precision == FP16 ? "FP16" : "FP32", wrong, expected->count, first,
                             (double)first_value, expected->values[first]);
    return device_free(memory);
}
