// Picks the fastest of a problem's engines.
#pragma once

#include "cuda/engine.hpp"
#include "cuda/engine_choices.hpp"

namespace mantissa::cuda {

struct Chosen {
  Engine engine;
  std::string name;
  std::string notes;
};

class Tuner {
 public:
  Tuner(const std::string& card_identity, cudaStream_t stream)
      : choices_(card_identity), stream_(stream) {}

  /// The engine that was chosen before, or else the one that is fastest on `operands`, whose result
  /// and workspace are overwritten. Empty if none works.
  std::optional<Chosen> choose(const std::string& problem, Candidates candidates,
                               const Operands& operands);

 private:
  double milliseconds(const Launch& work) const;
  double time_engine(const Engine& engine, const Operands& operands, double best_ms) const;

  EngineChoices choices_;
  cudaStream_t stream_;
  Event start_ = new_event(Clocked::Yes);
  Event end_ = new_event(Clocked::Yes);
};

}  // namespace mantissa::cuda
