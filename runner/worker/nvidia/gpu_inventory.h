/* The properties of the worker's GPU that NVML reports. One that cannot be read stays unknown. */
#pragma once

#include "runner/worker/backend.h"

/* Initializes NVML. Returns the number of GPUs that the driver has, or 0 if that is unknown. */
int init_nvml(void);

/* Returns true if the node has booted recently, and the fabric manager is still initializing the
 * GPU at `driver_gpu_index`. It needs no CUDA, which fails in that state. */
bool is_fabric_starting(int driver_gpu_index);

/* Selects the GPU at `pci_bus_id`. Sets the driver version, the UUID and the NVLink clique of
 * `properties`, and adds to its symptoms. */
void collect_gpu_inventory(const char *pci_bus_id, struct device_properties *properties);

/* Implements get_state_under_load() of struct backend, for the selected GPU. */
struct device_state_under_load get_gpu_load_state(void);
