// Marks a function that both the processor and a GPU's kernels call.
#pragma once

#ifdef __CUDACC__
#define MANTISSA_SHARED __host__ __device__
#else
#define MANTISSA_SHARED
#endif
