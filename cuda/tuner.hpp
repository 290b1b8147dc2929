// Picks the fastest of a problem's engines.
#pragma once

#include "cuda/engine_choices.hpp"
#include "cuda/gpu.hpp"

namespace mantissa::cuda {

class Tuner {
 public:
  explicit Tuner(Gpu& gpu) : gpu_(gpu), choices_(gpu.identity()) {}

  Gpu& gpu() { return gpu_; }

  /// The engine that was chosen before, or else the one that is fastest on `operands`, whose result
  /// and workspace are overwritten. Empty if none works. Throws `std::bad_alloc` if a lack of
  /// memory kept an engine from competing.
  std::optional<Chosen> choose(const std::string& problem, const Demand& demand,
                               const Search& search, const Operands& operands);

 private:
  std::optional<Chosen> stored_or_fastest(const std::string& key, const Search& search,
                                          const Operands& operands);
  /// For when an engine has failed.
  void throw_if_memory_is_scarce() const;
  Engine build(const Candidate& candidate) const;
  /// Empty if no such engine builds.
  std::optional<Chosen> named(const std::string& name, const Search& search) const;
  std::optional<Chosen> fastest(const Search& search, const Operands& operands) const;
  double milliseconds(const Graph& graph) const;
  double time_engine(const Engine& engine, const Operands& operands, double best_ms) const;

  Gpu& gpu_;
  EngineChoices choices_;
  Event start_ = new_event(Clocked::Yes);
  Event end_ = new_event(Clocked::Yes);
};

}  // namespace mantissa::cuda
