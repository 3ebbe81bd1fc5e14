#include "unit.h"

#include "tools/explain/log_search.h"
#include "verdict/catalogue.h"

static void every_row_is_well_formed(void **state)
{
    (void)state;

    for (const struct log_message *row = log_messages; row < log_messages + log_message_count; row++) {
        assert_string_equal(row->phrase, text_lower(row->phrase));
        assert_true(*row->phrase);
        assert_true(row->source && *row->source);

        string_vec ids = text_words(row->causes, " ");
        assert_int_equal(ids.count > 1, row->how_to_tell != NULL);
        vec_each (id, &ids)
            if (!catalogue_find(*id) == !log_cause_find(*id))
                fail_msg("%s must be a finding or a cause of logs, and not both", *id);
    }
}

static void no_row_hides_a_later_one(void **state)
{
    (void)state;

    for (const struct log_message *row = log_messages; row < log_messages + log_message_count; row++) {
        if (row->pattern)
            continue;

        struct log_search *search = log_search_new();
        log_search_line(search, row->phrase, 1);
        lead_vec leads = log_search_end(search);

        assert_int_equal(leads.count, 1);
        assert_string_equal(leads.items[0].message->phrase, row->phrase);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_row_is_well_formed),
    cmocka_unit_test(no_row_hides_a_later_one),
};

REGISTER_TESTS(tests)
