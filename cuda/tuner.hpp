// Picks the fastest of a problem's engines.
#pragma once

#include "cuda/card.hpp"
#include "cuda/engine_choices.hpp"

namespace mantissa::cuda {

class Tuner {
 public:
  explicit Tuner(Card& card)
      : choices_(card.identity()), built_(card.built_engines()), stream_(card.stream()) {}

  /// The engine that was chosen before, or else the one that is fastest on `operands`, whose result
  /// and workspace are overwritten. Empty if none works.
  std::optional<Chosen> choose(const std::string& problem, const std::function<Candidates()>& find,
                               const Operands& operands);

 private:
  std::optional<Chosen> build(const std::string& problem, Candidates candidates,
                              const Operands& operands);
  double milliseconds(const Launch& work) const;
  double time_engine(const Engine& engine, const Operands& operands, double best_ms) const;

  EngineChoices choices_;
  std::map<std::string, Chosen>& built_;
  cudaStream_t stream_;
  Event start_ = new_event(Clocked::Yes);
  Event end_ = new_event(Clocked::Yes);
};

}  // namespace mantissa::cuda
