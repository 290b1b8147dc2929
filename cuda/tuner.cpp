#include "cuda/tuner.hpp"

#include <algorithm>
#include <limits>

namespace mantissa::cuda {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Each trial loads a kernel onto the card, which takes time and memory.
constexpr int most_trials = 24;

/// A large problem tries only the likeliest engines, so that its run starts within seconds.
constexpr int least_trials = 5;
constexpr double patience_ms = 50;

/// One run that is this long is exact enough.
constexpr double long_ms = 1;

}  // namespace

std::optional<Chosen> Tuner::choose(const std::string& problem,
                                    const std::function<Candidates()>& find,
                                    const Operands& operands) {
  if (const auto known = built_.find(problem); known != built_.end()) return known->second;
  std::optional<Chosen> chosen = build(problem, find(), operands);
  if (chosen) built_[problem] = *chosen;
  return chosen;
}

std::optional<Chosen> Tuner::build(const std::string& problem, Candidates candidates,
                                   const Operands& operands) {
  const std::string earlier = choices_.find(problem);
  for (const Candidate& candidate : candidates) {
    if (candidate.name != earlier) continue;
    if (Engine engine = candidate.build())
      return Chosen{std::move(engine), earlier, candidate.notes};
  }
  std::optional<Chosen> best;
  double best_ms = never;
  int trials = 0;
  double spent_ms = 0;
  std::stable_partition(candidates.begin(), candidates.end(),
                        [](const Candidate& candidate) { return !candidate.last_resort; });
  for (const Candidate& candidate : candidates) {
    if (candidate.last_resort && best) break;
    Engine engine = candidate.build();
    if (!engine) continue;
    const double ms = time_engine(engine, operands, best_ms);
    if (ms < best_ms) {
      best = {std::move(engine), candidate.name, candidate.notes};
      best_ms = ms;
    }
    if (ms != never) spent_ms += ms;
    if (++trials >= (spent_ms > patience_ms ? least_trials : most_trials) && best) break;
  }
  if (best) choices_.keep(problem, best->name);
  return best;
}

double Tuner::milliseconds(const Launch& work) const {
  record(start_, stream_);
  work(stream_);
  record(end_, stream_);
  wait_for(end_);
  return milliseconds_between(start_, end_);
}

// Timed inside a graph, as a step will run it: launching from the host takes longer than a small
// engine does.
double Tuner::time_engine(const Engine& engine, const Operands& operands, double best_ms) const {
  const auto graph_of = [&](int repeats) {
    return capture(stream_, [&](cudaStream_t stream) {
      for (int i = 0; i < repeats; ++i) engine(operands, stream);
    });
  };
  const auto replay_ms = [&](const Graph& graph) {
    return milliseconds([&](cudaStream_t stream) { replay(graph, stream); });
  };
  try {
    engine(operands, stream_);  // Loads its kernels, which must not happen in a capture.
    const double rough_ms = replay_ms(graph_of(1));
    if (rough_ms > std::min(long_ms, 2 * best_ms + 0.05)) return rough_ms;
    const int repeats = static_cast<int>(std::clamp(0.5 / rough_ms, 1.0, 8.0));
    const Graph graph = graph_of(repeats);
    return std::min({replay_ms(graph), replay_ms(graph), replay_ms(graph)}) / repeats;
  } catch (const std::runtime_error&) {
    wait_for(stream_);  // Throws if the card is lost. Otherwise only this engine is at fault.
    return never;
  }
}

}  // namespace mantissa::cuda
