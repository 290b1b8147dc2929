// matmuls through cuBLASLt.
#pragma once

#include "cuda/engine.hpp"

struct cublasLtContext;

namespace mantissa::cuda {

class Cublas {
 public:
  /// On the thread's current GPU.
  Cublas();
  ~Cublas();
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  static std::string version();

  /// This object must outlive them, and their engines.
  Candidates candidates(const op::MatMul& matmul, const Demand& demand) const;

 private:
  cublasLtContext* handle_ = nullptr;
};

}  // namespace mantissa::cuda
