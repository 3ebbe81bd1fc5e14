#include "io/json_fields.h"

#include "base/escape.h"

#include <float.h>
#include <stdlib.h>

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    return json_string(escape_utf8(text));
}

json_t *json_of_texts(string_vec texts)
{
    json_t *array = json_array();
    vec_each (text, &texts)
        json_push(array, json_of_text(*text));
    return array;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    (void)json_object_set_new(object, key, value ? value : json_null());
}

void json_push(json_t *array, json_t *value)
{
    (void)json_array_append_new(array, value ? value : json_null());
}

json_t *json_push_object(json_t *array)
{
    json_t *object = json_object();
    json_push(array, object);
    return object;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_of_text(text));
}

void json_put_integer(json_t *object, const char *key, json_int_t number)
{
    json_put(object, key, json_integer(number));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *json_copy_text(const json_t *object, const char *key)
{
    const char *text = text_trim(text_or(json_get_text(object, key), ""));
    return *text ? text : NULL;
}

string_vec json_get_texts(const json_t *object, const char *key)
{
    string_vec texts = {0};

    json_each (item, json_object_get(object, key))
        if (json_is_string(item))
            vec_push(&texts, text_format("%s", json_string_value(item)));
    return texts;
}

int json_get_int(const json_t *object, const char *key)
{
    return (int)json_integer_value(json_object_get(object, key));
}

const char *json_render(const json_t *value, size_t layout)
{
    /* DBL_DIG digits lose nothing that was measured, and do not turn 0.1 into 0.10000000000000001. */
    char *dumped = json_dumps(value, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DBL_DIG));
    if (!dumped)
        abort(); /* out of memory, as in the arena */

    /* DEL is the one control character that Jansson leaves raw. */
    const char *text = text_format("%s\n", text_replace(dumped, "\x7f", "\\u007F"));
    free(dumped);
    return text;
}
