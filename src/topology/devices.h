/* Classifying on OpenCL devices, which share each slab while the CPU traces the one before. */
#pragma once

#include "scalar/kernels/recipe.h"
#include "topology/classify.h"

enum { MOST_CLASSIFYING_DEVICES = 64 };

typedef struct {
    struct Device *items[MOST_CLASSIFYING_DEVICES];
    uint32_t count;
    const KernelSupply *kernels;
} Devices;

/* For slabs of this link. Close it even after a failure. */
diderot_status device_classifier_open(const Devices *devices, const Link *link, uint32_t key_bytes,
                                      Classifier *classifier);
/* Waits for any slab that is under way. */
void device_classifier_close(Classifier classifier);
