// Built before CUDA is enabled, since CMake stops altogether if nvcc turns out not to work.
#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cudnn.h>

#include <functional>
#include <variant>

__global__ void probe() {}

int main() {
  probe<<<1, 1>>>();
}
