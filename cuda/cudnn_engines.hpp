// Convolutions through cuDNN's graph API.
#pragma once

#include "cuda/engine.hpp"

struct cudnnContext;

namespace mantissa::cuda {

class Cudnn {
 public:
  /// On the thread's current card.
  Cudnn();
  ~Cudnn();
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;

  static std::string version();

  /// This object must outlive them, and their engines.
  Candidates candidates(const Convolution& convolution, const Demand& demand) const;

 private:
  cudnnContext* handle_ = nullptr;
};

}  // namespace mantissa::cuda
