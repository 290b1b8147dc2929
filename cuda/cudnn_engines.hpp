// Convolutions and attention through cuDNN's graph API.
#pragma once

#include "core/backend/attention_problem.hpp"
#include "cuda/engine.hpp"

struct cudnnContext;

namespace mantissa::cuda {

class Cudnn {
 public:
  /// On the thread's current GPU.
  explicit Cudnn(Index multiprocessors);
  ~Cudnn();
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;

  static std::string version();

  /// This object must outlive the search, and its engines.
  Search search(const ConvolutionProblem& problem, const Demand& demand) const;
  Search search(const AttentionProblem& problem, const Demand& demand) const;

 private:
  cudnnContext* handle_ = nullptr;
  Index multiprocessors_;
};

}  // namespace mantissa::cuda
