/* Parses a table of measured pairs, and answers a simulated cluster's trials from it. */
#include "t/simulator/pairs.h"

#include <math.h>
#include <string.h>

#include "common/file.h"

enum { MAX_TABLE_BYTES = 64 << 20, MAX_TABLE_NODE_COUNT = 1024 };
enum column { COLUMN_NODE_A, COLUMN_NODE_B, COLUMN_BUSBW, COLUMN_COUNT };

static const char *const column_names[] = {"node_a", "node_b", "busbw", nullptr};
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* Special values of a pair's busbw. They are negative, so the better result is always higher. */
static constexpr double BUSBW_MISSING = -2;
static constexpr double BUSBW_FAILED = -1;

struct row {
    char *node_a, *node_b;
    double busbw;
};

struct table {
    int cell_indexes[COLUMN_COUNT]; /* of each column within a line */
    int header_cell_count;          /* 0 until the header is read */
    struct row *rows;
    int row_count;
};

static void table_free(struct table *table)
{
    for (int i = 0; i < table->row_count; i++) {
        free(table->rows[i].node_a);
        free(table->rows[i].node_b);
    }
    free(table->rows);
}

/* The cluster's context is a square matrix, of which only the upper triangle is used. */
static double *get_pair_busbw(const struct cluster *cluster, int a, int b)
{
    double *matrix = cluster->context;
    return &matrix[a < b ? a * cluster->host_count + b : b * cluster->host_count + a];
}

/* A group is as fast as the slowest pair on its ring. */
static enum outcome measure_step(const struct cluster *cluster, const struct simulated_step *step,
                                 double *busbw)
{
    *busbw = 0;
    for (int i = 0; step->host_count > 1 && i < step->host_count; i++) {
        double pair_busbw =
            *get_pair_busbw(cluster, step->hosts[i], step->hosts[(i + 1) % step->host_count]);
        *busbw = i == 0 ? pair_busbw : fmin(*busbw, pair_busbw);
    }
    return *busbw < 0 ? OUTCOME_ERROR : OUTCOME_OK;
}

/* The table has no NICs, so the report must name none. */
static void clear_nic_name(const struct cluster *, int, struct node *node)
{
    free(STEAL(node->gpus[0].nic_name));
}

/* Returns the cells of `line` without surrounding blanks and quotes, and without trailing empty
 * cells. Modifies `line`. */
static struct strings split_cells(char *line)
{
    struct strings cells = {};
    for (char *cell; (cell = strsep(&line, "\t")) != nullptr;) {
        cell += strspn(cell, " \"");
        size_t length = strlen(cell);
        while (length > 0 && strchr(" \"\r", cell[length - 1]))
            length--;
        strings_add(&cells, xstrndup(cell, length));
    }
    while (cells.count > 0 && !*cells.items[cells.count - 1])
        free(cells.items[--cells.count]);
    return cells;
}

static bool parse_header(struct table *table, const struct strings *cells, struct error *error)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        int index = 0;
        while (index < cells->count && find_name(column_names, cells->items[index]) != column)
            index++;
        if (index == cells->count)
            return error_set(error,
                             "the header has no column %s: give node_a, node_b and busbw, "
                             "separated by tabs",
                             column_names[column]);
        table->cell_indexes[column] = index;
    }
    table->header_cell_count = cells->count;
    return true;
}

static bool parse_busbw_cell(const char *text, double *busbw, struct error *error)
{
    char *end = nullptr;
    *busbw = strcasecmp(text, "fail") == 0 ? BUSBW_FAILED : strtod(text, &end);
    if (end && (*end || !isfinite(*busbw) || *busbw < 0))
        return error_set(error, "busbw \"%s\": give GB/s, such as 23.6, or fail", text);
    return true;
}

static bool parse_row(struct table *table, const struct strings *cells, struct error *error)
{
    const char *texts[COLUMN_COUNT];
    if (cells->count > table->header_cell_count)
        return error_set(error, "%d cells, but the header has %d", cells->count,
                         table->header_cell_count);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        int index = table->cell_indexes[column];
        texts[column] = index < cells->count ? cells->items[index] : "";
        if (!*texts[column])
            return error_set(error, "%s is missing", column_names[column]);
    }
    if (strcmp(texts[COLUMN_NODE_A], texts[COLUMN_NODE_B]) == 0)
        return error_set(error, "%s is paired with itself", texts[COLUMN_NODE_A]);
    struct row *row = PUSH(table->rows, table->row_count);
    row->node_a = xstrdup(texts[COLUMN_NODE_A]);
    row->node_b = xstrdup(texts[COLUMN_NODE_B]);
    return parse_busbw_cell(texts[COLUMN_BUSBW], &row->busbw, error);
}

static bool parse_line(struct table *table, char *line, struct error *error)
{
    CLEANUP(strings_free) struct strings cells = split_cells(line);
    if (cells.count == 0 || cells.items[0][0] == '#')
        return true;
    return table->header_cell_count > 0 ? parse_row(table, &cells, error)
                                        : parse_header(table, &cells, error);
}

static bool read_table(struct table *table, const char *path, struct error *error)
{
    AUTO_FREE char *text = nullptr;
    size_t size = 0;
    if (!read_file(path, MAX_TABLE_BYTES, &text, &size, error))
        return false;
    if (strlen(text) < size)
        return error_set(error, "%s: the file is not UTF-8 text", path);
    char *rest = text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (int line_number = 1; rest; line_number++)
        if (!parse_line(table, strsep(&rest, "\n"), error))
            return error_wrap(error, "%s:%d", path, line_number);
    return table->row_count > 0 || error_set(error, "%s: the table has no pairs", path);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static void add_name_if_missing(struct strings *names, const char *name)
{
    if (!strings_contain(names, name))
        strings_add(names, xstrdup(name));
}

static bool add_hosts(struct cluster *cluster, const struct table *table, struct error *error)
{
    CLEANUP(strings_free) struct strings names = {};
    for (int i = 0; i < table->row_count; i++) {
        add_name_if_missing(&names, table->rows[i].node_a);
        add_name_if_missing(&names, table->rows[i].node_b);
        if (names.count > MAX_TABLE_NODE_COUNT)
            return error_set(error, "the table has more than %d nodes", MAX_TABLE_NODE_COUNT);
    }
    if (names.count > 0)
        qsort(names.items, (size_t)names.count, sizeof *names.items, compare_names);
    for (int i = 0; i < names.count; i++)
        cluster_add_host(cluster, STEAL(names.items[i]), UNKNOWN_SWITCH);
    return true;
}

static bool build_matrix(struct cluster *cluster, const struct table *table, struct error *error)
{
    int host_count = cluster->host_count;
    double *matrix = xcalloc((size_t)host_count * (size_t)host_count, sizeof *matrix);
    cluster->context = matrix;
    for (int i = 0; i < host_count * host_count; i++)
        matrix[i] = BUSBW_MISSING;
    for (const struct row *row = table->rows; row < table->rows + table->row_count; row++) {
        double *busbw = get_pair_busbw(cluster, cluster_find_host(cluster, row->node_a),
                                       cluster_find_host(cluster, row->node_b));
        *busbw = fmax(*busbw, row->busbw);
    }
    for (int a = 0; a < host_count; a++)
        for (int b = a + 1; b < host_count; b++)
            if (*get_pair_busbw(cluster, a, b) == BUSBW_MISSING)
                return error_set(error, "no line pairs %s with %s; the planner may choose any pair",
                                 cluster->hosts[a].name, cluster->hosts[b].name);
    return true;
}

bool load_pair_table(struct cluster *cluster, const char *path, double threshold,
                     struct error *error)
{
    *cluster = (struct cluster){.gpus_per_node = 1,
                                .level = LEVEL_QUICK,
                                .measure = measure_step,
                                .customize_node = clear_nic_name};
    cluster_set_threshold(cluster, TEST_RAIL, threshold);
    cluster_set_threshold(cluster, TEST_ALLREDUCE, threshold);
    CLEANUP(table_free) struct table table = {};
    if (!read_table(&table, path, error))
        return false;
    if (!add_hosts(cluster, &table, error) || !build_matrix(cluster, &table, error))
        return error_wrap(error, "%s", path);
    return true;
}

void free_pair_table(struct cluster *cluster)
{
    free(cluster->context);
    cluster_free(cluster);
}
