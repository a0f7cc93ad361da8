#include "common/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_NAME_LENGTH = 64 };
/* A suggestion is closer than BASE_DISTANCE_LIMIT edits, plus one for each BYTES_PER_EDIT bytes.
 */
enum { BASE_DISTANCE_LIMIT = 3, BYTES_PER_EDIT = 8 };
/* An abbreviation of at least MIN_PREFIX_LENGTH bytes counts as PREFIX_DISTANCE edits. */
enum { MIN_PREFIX_LENGTH = 5, PREFIX_DISTANCE = 2 };

/* Levenshtein distance, in any letter case. */
static size_t compute_edit_distance(const char *a, const char *b)
{
    size_t row[MAX_NAME_LENGTH + 1];
    size_t column_count = strnlen(b, MAX_NAME_LENGTH);
    for (size_t j = 0; j <= column_count; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < MAX_NAME_LENGTH; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= column_count; j++) {
            bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
            size_t substitution_distance = diagonal + differs;
            diagonal = row[j];
            row[j] = MIN(substitution_distance, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[column_count];
}

const char *find_nearest_name(const char *given_name, const struct strings *known_names)
{
    const char *nearest = nullptr;
    /* The limit grows with the length of `given_name`, but never exceeds that length. */
    size_t best_distance =
        MIN(BASE_DISTANCE_LIMIT + strlen(given_name) / BYTES_PER_EDIT, strlen(given_name));
    for (int i = 0; i < known_names->count; i++) {
        size_t distance = compute_edit_distance(given_name, known_names->items[i]);
        if (strlen(given_name) >= MIN_PREFIX_LENGTH &&
            strncasecmp(given_name, known_names->items[i], strlen(given_name)) == 0)
            distance = MIN(distance, PREFIX_DISTANCE);
        if (distance < best_distance) {
            best_distance = distance;
            nearest = known_names->items[i];
        }
    }
    return nearest;
}

char *format_unknown_name(const char *kind, const char *given_name,
                          const struct strings *known_names)
{
    char *message = xformat("%s: no such %s", given_name, kind);
    const char *nearest = find_nearest_name(given_name, known_names);
    if (nearest)
        xappend(&message, "; did you mean %s?", nearest);
    return message;
}
