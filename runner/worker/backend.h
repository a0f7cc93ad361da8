/* The interface between the worker and a GPU vendor's libraries. Only a back end knows the vendor's
 * types and functions.
 *
 * A worker has one device and one stream. An operation named enqueue_* appends work to that stream
 * and does not wait for it. Counts are in 32-bit elements, and collectives work on float32.
 *
 * Only load_libraries() returns an error. The other operations call report_fatal_error(), with
 * the outcome and the symptoms that the vendor's result code stands for. */
#pragma once

#include "common/error.h"
#include "runner/worker/data_pattern.h"
#include "runner/worker/fatal_error.h"

/* An address in device memory, on which byte arithmetic is valid. 0 is null. */
typedef uint64_t device_address;

/* Opaque handles. They are never destroyed, because the runner kills the worker. */
struct backend_event;
struct backend_communicator;

/* Each string is allocated, or null if it is unknown. */
struct device_properties {
    char *model, *uuid;
    char *driver_version;
    char *library_version; /* of the collective library */
    char *nvlink_clique;   /* as in struct node; null if the GPU is in none */
    symptom_set symptoms;
};

/* The properties that are valid only while the device is under load. */
struct device_state_under_load {
    int pcie_width;          /* lanes; 0 if unknown */
    int active_nvlink_count; /* 0 if unknown */
    symptom_set symptoms;
};

/* The arguments of a collective. `count` is that of the vendor's function: the elements of one
 * rank's chunk for all_gather and reduce_scatter, and otherwise of the whole buffer. */
struct collective_arguments {
    struct backend_communicator *communicator;
    device_address input, output;
    size_t count;
};

struct backend {
    /* Start-up, in this order */

    /* Loads the vendor's libraries, and uses no device. */
    bool (*load_libraries)(struct error *error);
    /* Initializes the driver, and selects the visible device at `device_index`. `driver_gpu_index`
     * is its index among all of the driver's, by which a missing GPU is detected. */
    void (*select_device)(int device_index, int driver_gpu_index);
    /* Returns the properties of the selected device. The caller frees their strings. */
    struct device_properties (*get_device_properties)(void);
    /* Creates a context on the device, and makes it current. */
    void (*open_context)(void);
    /* Creates the stream. */
    void (*create_stream)(void);
    /* Loads the kernel of enqueue_pattern_kernel(). */
    void (*load_pattern_kernel)(void);
    /* Makes the collective library load its kernels and its network, without any peer. */
    void (*warm_up_collectives)(void);

    /* Inventory */

    /* Returns the state of the device. Call it directly after a test. */
    struct device_state_under_load (*get_state_under_load)(void);

    /* Memory */

    /* Allocates `bytes` of device memory. */
    device_address (*allocate_memory)(size_t bytes);
    /* Frees a result of allocate_memory(). */
    void (*free_memory)(device_address address);
    /* Sets `count` elements at `address` to the bits of `value`. */
    void (*enqueue_memset)(device_address address, uint32_t value, size_t count);
    /* Copies `count` elements from `source` to `destination`. */
    void (*enqueue_copy)(device_address destination, device_address source, size_t count);
    /* Copies `bytes` from `source` to `destination` after all enqueued work, and waits for that. */
    void (*copy_to_host)(void *destination, device_address source, size_t bytes);
    /* If `mismatch_counter` is 0, writes `pattern` to the `count` elements at `buffer`. Otherwise
     * adds the number of those that differ from `pattern` to the uint64_t at that address. */
    void (*enqueue_pattern_kernel)(device_address buffer, uint64_t count,
                                   struct data_pattern pattern, device_address mismatch_counter);

    /* Timing */

    /* Creates an event, which marks a position in the stream. */
    struct backend_event *(*create_event)(void);
    /* Moves `event` to the current end of the stream. */
    void (*enqueue_event)(struct backend_event *event);
    /* Returns true if the stream has reached `event`, and does not block. If it has not, an
     * asynchronous error of `communicator`, which may be null, is fatal. */
    bool (*poll_event)(struct backend_event *event, struct backend_communicator *communicator);
    /* Returns the seconds on the device between `start` and `end`, which must both be reached. */
    double (*get_elapsed_seconds)(struct backend_event *start, struct backend_event *end);

    /* Collectives */

    /* Returns, as text, the id of a communicator in which this process will have rank 0. The caller
     * frees it. */
    char *(*create_communicator_id)(void);
    /* Joins the communicator `id` as `rank`. Blocks until all `rank_count` ranks have joined. */
    struct backend_communicator *(*create_communicator)(const char *id, int rank, int rank_count);
    /* Writes the sum of all ranks' inputs to each rank's output. */
    void (*enqueue_all_reduce)(const struct collective_arguments *arguments);
    /* Writes to each rank's output its own chunk of the sum of all inputs. */
    void (*enqueue_reduce_scatter)(const struct collective_arguments *arguments);
    /* Writes all ranks' inputs, in the order of the ranks, to each rank's output. */
    void (*enqueue_all_gather)(const struct collective_arguments *arguments);
    /* Writes the input of rank 0 to each rank's output. */
    void (*enqueue_broadcast)(const struct collective_arguments *arguments);
    /* Sends the input to `destination_rank`, and receives the output from `source_rank`. Call it
     * only between begin_group() and end_group(), whose transfers all run concurrently. */
    void (*enqueue_send_receive)(const struct collective_arguments *arguments, int destination_rank,
                                 int source_rank);
    /* Starts a group of transfers. */
    void (*begin_group)(void);
    /* Enqueues the transfers of the group. */
    void (*end_group)(void);
};

/* The back end that this program is linked with. */
extern const struct backend backend;
