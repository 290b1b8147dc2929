#include "cuda/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

namespace mantissa::cuda {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Each trial loads a kernel onto the GPU, which takes time and memory.
constexpr int max_trials = 24;

/// A large problem tries only the likeliest engines, so that its run starts within seconds.
constexpr int min_trials = 5;
constexpr double patience_ms = 50;

/// One run that is this long is exact enough.
constexpr double long_ms = 1;

/// With less free, a library may have failed to load a kernel without naming the cause.
constexpr Index scarce_bytes = 64 * mebibyte;

}  // namespace

std::optional<Chosen> Tuner::choose(const std::string& problem, const Demand& demand,
                                    const Search& search, const Operands& operands) {
  constexpr std::array kinds{"tensor cores", "plain", "naive"};
  const std::string key =
      fmt::format("{} {} in {}, {}", info(demand.format).name, problem, demand.workspace_bytes,
                  kinds.at(static_cast<std::size_t>(demand.kind)));
  auto& built = gpu_.built_engines();
  if (const auto known = built.find(key); known != built.end()) return known->second;
  std::optional<Chosen> chosen = stored_or_fastest(key, search, operands);
  if (!gpu_.is_tuning_stopped()) built[key] = chosen;
  return chosen;
}

std::optional<Chosen> Tuner::stored_or_fastest(const std::string& key, const Search& search,
                                               const Operands& operands) {
  const std::string stored = choices_.find(key);
  if (!stored.empty()) {
    if (auto chosen = named(stored, search)) return chosen;
  }
  std::optional<Chosen> best = fastest(search, operands);
  if (!best || gpu_.is_tuning_stopped()) return best;
  const std::string kept = choices_.keep(key, best->name, stored);
  return kept == best->name ? best : named(kept, search).value_or(*best);
}

void Tuner::throw_if_memory_is_scarce() const {
  if (gpu_.memory().free < scarce_bytes) throw std::bad_alloc();
}

Engine Tuner::build(const Candidate& candidate) const {
  Engine engine = candidate.build();
  if (!engine) throw_if_memory_is_scarce();
  return engine;
}

std::optional<Chosen> Tuner::named(const std::string& name, const Search& search) const {
  for (const auto& candidates : search) {
    for (const Candidate& candidate : candidates()) {
      if (candidate.name != name) continue;
      if (Engine engine = build(candidate)) return Chosen{std::move(engine), name};
    }
  }
  return std::nullopt;
}

std::optional<Chosen> Tuner::fastest(const Search& search, const Operands& operands) const {
  std::optional<Chosen> best;
  double best_ms = never;
  int trials = 0;
  double spent_ms = 0;
  std::set<std::string> seen;
  for (auto list = search.begin(); list != search.end() && trials < min_trials; ++list) {
    for (const Candidate& candidate : (*list)()) {
      Engine engine = seen.insert(candidate.name).second ? build(candidate) : Engine{};
      if (!engine) continue;
      if (gpu_.is_tuning_stopped()) return Chosen{std::move(engine), candidate.name};
      const double ms = time_engine(engine, operands, best_ms);
      if (ms == never) continue;
      if (ms < best_ms) {
        best = {std::move(engine), candidate.name};
        best_ms = ms;
      }
      spent_ms += ms;
      if (++trials >= (spent_ms > patience_ms ? min_trials : max_trials)) return best;
    }
  }
  return best;
}

double Tuner::milliseconds(const Graph& graph) const {
  record(start_, gpu_.stream());
  replay(graph, gpu_.stream());
  record(end_, gpu_.stream());
  wait_for(end_);
  return milliseconds_between(start_, end_);
}

// Timed inside a graph, as a step will run it: launching from the host takes longer than a small
// engine does.
double Tuner::time_engine(const Engine& engine, const Operands& operands, double best_ms) const {
  const auto graph_of = [&](int repeats) {
    return capture(gpu_.stream(), [&](cudaStream_t stream) {
      for (int i = 0; i < repeats; ++i) engine(operands, stream);
    });
  };
  try {
    engine(operands, gpu_.stream());  // Loads its kernels, which must not happen in a capture.
    const double rough_ms = milliseconds(graph_of(1));
    if (rough_ms > std::min(long_ms, 2 * best_ms + 0.05)) return rough_ms;
    const int repeats = static_cast<int>(std::clamp(0.5 / rough_ms, 1.0, 8.0));
    const Graph graph = graph_of(repeats);
    return std::min({milliseconds(graph), milliseconds(graph), milliseconds(graph)}) / repeats;
  } catch (const std::runtime_error&) {
    wait_for(gpu_.stream());  // Throws if the GPU is lost. Otherwise only this engine is at fault.
    throw_if_memory_is_scarce();
    return never;
  }
}

}  // namespace mantissa::cuda
