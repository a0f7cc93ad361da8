/* The section of a report's page that has the nodes' GPUs, software and NICs. */
#include "cli/show/sections.h"
#include "policy/report/result_text.h"

/* A table whose last column lists the nodes that have the values in the other columns. */
struct grouped_table {
    struct table table;
    struct name_index row_by_key;
    struct strings *node_names; /* by row */
    int row_count;
};

static void grouped_table_free(struct grouped_table *grouped)
{
    for (int row = 0; row < grouped->row_count; row++)
        strings_free(&grouped->node_names[row]);
    free(grouped->node_names);
    name_index_free(&grouped->row_by_key);
    table_free(&grouped->table);
}

/* Adds `node_name` to the row that has `cells`, which is created if it is new. */
static void add_node_to_row(struct grouped_table *grouped, const char *node_name,
                            const struct strings *cells)
{
    AUTO_FREE char *key = strings_join(cells, "\n");
    int row = name_index_find(&grouped->row_by_key, key);
    if (row < 0 || row >= grouped->row_count) {
        row = grouped->row_count;
        name_index_set(&grouped->row_by_key, key, row);
        *PUSH(grouped->node_names, grouped->row_count) = (struct strings){};
        for (int i = 0; i < cells->count; i++)
            table_add_cell(&grouped->table, "%s", cells->items[i]);
        table_add_cell(&grouped->table, "%s", "");
    }
    strings_add(&grouped->node_names[row], xstrdup(node_name));
}

static void print_grouped_table(const struct render_context *context, struct grouped_table *grouped)
{
    struct table *table = &grouped->table;
    for (int row = 0; row < grouped->row_count; row++) {
        const struct strings *names = &grouped->node_names[row];
        struct table_cell *cell = &table->cells[(row + 1) * table->column_count - 1];
        free(cell->text);
        cell->text = names->count == context->report->node_count ? xformat("all %d", names->count)
                                                                 : format_name_list(names);
    }
    render_table(context->renderer, table);
}

static void print_gpu_table(const struct render_context *context)
{
    CLEANUP(grouped_table_free)
    struct grouped_table grouped = {table_create(">GPUs|Model|Driver|NCCL|Network|Nodes")};
    for (int i = 0; i < context->report->node_count; i++) {
        const struct inventory_entry *node = &context->report->nodes[i];
        CLEANUP(strings_free) struct strings cells = {};
        strings_add(&cells, xformat("%d", node->gpu_count));
        strings_add(&cells, xstrdup(or_empty(node->gpu_model)));
        strings_add(&cells, xstrdup(or_empty(node->driver_version)));
        strings_add(&cells, xstrdup(or_empty(node->nccl_version)));
        strings_add(&cells, xstrdup(or_empty(node->network)));
        add_node_to_row(&grouped, node->name, &cells);
    }
    print_grouped_table(context, &grouped);
}

static bool have_equal_links(const struct nic_entry *first, const struct nic_entry *second)
{
    return first->rate_gbps == second->rate_gbps && first->is_down == second->is_down &&
           first->pcie_width == second->pcie_width &&
           first->pcie_speed_gtps == second->pcie_speed_gtps;
}

static char *format_nic_rate(const struct nic_entry *nic)
{
    if (nic->is_down)
        return xstrdup("down");
    return nic->rate_gbps > 0 ? xformat("%g", nic->rate_gbps) : xstrdup("");
}

static char *format_pcie_link(const struct nic_entry *nic)
{
    char *text = nic->pcie_width > 0 ? xformat("x%d", nic->pcie_width) : xstrdup("");
    if (nic->pcie_speed_gtps > 0)
        xappend(&text, "%s%g GT/s", *text ? " at " : "", nic->pcie_speed_gtps);
    return text;
}

/* Adds `node` to one row for each set of its NICs that have equal links. */
static void add_nic_rows(struct grouped_table *grouped, const struct report *report,
                         const struct inventory_entry *node)
{
    int nic_count;
    const struct nic_entry *nics = report_get_nics(report, node, &nic_count);
    AUTO_FREE bool *is_listed = xcalloc((size_t)nic_count, sizeof *is_listed);
    for (int first = 0; first < nic_count; first++) {
        if (is_listed[first])
            continue;
        CLEANUP(strings_free) struct strings names = {};
        for (int i = first; i < nic_count; i++)
            if (have_equal_links(&nics[first], &nics[i])) {
                is_listed[i] = true;
                strings_add(&names, xstrdup(nics[i].name));
            }
        CLEANUP(strings_free) struct strings cells = {};
        strings_add(&cells, strings_join(&names, " "));
        strings_add(&cells, format_nic_rate(&nics[first]));
        strings_add(&cells, format_pcie_link(&nics[first]));
        add_node_to_row(grouped, node->name, &cells);
    }
}

static void print_nic_table(const struct render_context *context)
{
    CLEANUP(grouped_table_free)
    struct grouped_table grouped = {table_create("NICs|>Gb/s|PCIe|Nodes")};
    for (int i = 0; i < context->report->node_count; i++)
        add_nic_rows(&grouped, context->report, &context->report->nodes[i]);
    print_grouped_table(context, &grouped);
}

void print_inventory_section(const struct render_context *context)
{
    if (context->report->node_count == 0)
        return;
    render_heading(context->renderer, "Inventory");
    print_gpu_table(context);
    print_nic_table(context);
}
