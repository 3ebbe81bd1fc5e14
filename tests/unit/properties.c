/* Seeded, so that a failure comes again. */
#include "unit.h"

#include "base/quantity.h"
#include "base/version.h"

enum { ROUNDS = 5000 };

/* Knuth's linear congruential generator from MMIX, whose high bits are the good ones. */
static uint32_t roll(uint32_t sides)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % sides;
}

static struct version any_version(size_t parts)
{
    static const uint32_t values[] = {0, 1, 2, 9, 10, 11, 100};
    struct version version = {.count = parts};
    for (size_t i = 0; i < parts; i++)
        version.part[i] = values[roll(array_count(values))];
    return version;
}

static bool admits(const char *text, struct version version)
{
    struct constraint constraint;
    struct error error;
    assert_true(constraint_parse(text, &constraint, &error));
    return constraint_admits(&constraint, version);
}

static uint64_t as_number(struct version version, size_t parts)
{
    uint64_t number = 0;
    for (size_t i = 0; i < parts; i++)
        number = number * 1000 + version.part[i];
    return number;
}

static void a_version_survives_being_written(void **state)
{
    (void)state;

    for (int round = 0; round < ROUNDS; round++) {
        struct version version = any_version(1 + roll(4));
        struct version again = version_of(version_text(version));
        assert_memory_equal(&version, &again, sizeof version);
    }
}

static void a_comparison_is_that_of_the_prefix_as_a_number(void **state)
{
    (void)state;

    for (int round = 0; round < ROUNDS; round++) {
        struct version found = any_version(4);
        struct version bound = any_version(1 + roll(4));
        uint64_t left = as_number(found, bound.count);
        uint64_t right = as_number(bound, bound.count);
        const char *text = version_text(bound);

        assert_int_equal(admits(text, found), left == right);
        assert_int_equal(admits(text_format("!= v%s.x", text), found), left != right);
        assert_int_equal(admits(text_format("<%s", text), found), left < right);
        assert_int_equal(admits(text_format("<=%s", text), found), left <= right);
        assert_int_equal(admits(text_format(">%s", text), found), left > right);
        assert_int_equal(admits(text_format(">=%s", text), found), left >= right);
    }
}

static void a_comma_means_and(void **state)
{
    (void)state;

    for (int round = 0; round < ROUNDS; round++) {
        struct version found = any_version(3);
        const char *low = text_format(">=%s", version_text(any_version(2)));
        const char *high = text_format("<%s", version_text(any_version(1)));

        assert_int_equal(admits(text_format("%s, %s", low, high), found),
                         admits(low, found) && admits(high, found));
    }
}

static void a_size_reads_back_to_within_its_rounding(void **state)
{
    (void)state;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t size = (uint64_t)roll(1 << 30) << roll(25);
        uint64_t exact;
        uint64_t rounded;
        struct error error;

        assert_true(size_parse(text_format("%ju", (uintmax_t)size), &exact, &error));
        assert_true(size_parse(size_text(size), &rounded, &error));
        assert_int_equal(exact, size);
        assert_in_range(rounded, size - size / 19, size + size / 19);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_version_survives_being_written),
    cmocka_unit_test(a_comparison_is_that_of_the_prefix_as_a_number),
    cmocka_unit_test(a_comma_means_and),
    cmocka_unit_test(a_size_reads_back_to_within_its_rounding),
};
REGISTER_TESTS(tests)
