#include "cuda/libraries.hpp"

#include <cudnn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "core/base/process.hpp"
#include "cuda/runtime.hpp"

namespace mantissa::cuda {
namespace {

constexpr int cuda_major = CUDART_VERSION / 1000;

[[noreturn]] void refuse(const std::string& cause) {
  throw std::runtime_error(fmt::format(
      "{0}. Install NVIDIA's package cudnn9-cuda-{1}, or pip's nvidia-cudnn-cu{1}, and take any "
      "other cuDNN off LD_LIBRARY_PATH.",
      cause, cuda_major));
}

/// cuDNN loads its parts on their first use, and aborts or finds no engine if it cannot.
void load_part(const char* file) {
  const SharedLibrary part(file);
  if (!part.is_loaded()) refuse("A part of cuDNN did not load: " + part.fault());
}

}  // namespace

void check_cudnn_installation() {
  load_part("libcudnn_graph.so.9");
  // The builds for CUDA 12 and 13 have the same file names, and each wants its own cuBLASLt.
  if (const auto built_for = static_cast<int>(cudnnGetCudartVersion() / 1000);
      built_for != cuda_major) {
    refuse(fmt::format("cuDNN {} is built for CUDA {}, but Mantissa for CUDA {}",
                       version_text(cudnnGetVersion()), built_for, cuda_major));
  }
  load_part("libcudnn_engines_precompiled.so.9");
  load_part("libcudnn_heuristic.so.9");
}

// Earlier versions lack a deterministic gradient on some GPUs, or need masks that work around bugs.
bool has_cudnn_attention() {
  return cudnnGetVersion() >= 91900 &&
         SharedLibrary("libcudnn_engines_runtime_compiled.so.9").is_loaded();
}

std::string why_cudnn_lacks(int architecture) {
  if (architecture < 75 && cudnnGetVersion() >= 91100) {
    return fmt::format(
        "cuDNN {} starts at sm_75. An older GPU needs CUDA 12 and cuDNN 9.10 or older.",
        version_text(cudnnGetVersion()));
  }
  if (architecture >= 100 && cudnnGetVersion() < 90700) {
    return fmt::format("cuDNN {} ends at sm_90. Install cuDNN 9.7 or later.",
                       version_text(cudnnGetVersion()));
  }
  return {};
}

}  // namespace mantissa::cuda
