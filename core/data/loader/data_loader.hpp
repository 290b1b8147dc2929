// One run's training batches, in order: made when they are asked for, or ahead by worker threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/data/example_order.hpp"
#include "core/data/loader/cache.hpp"

namespace mantissa {

struct LoaderShape {
  Index batch = 0;
  Index input_bytes = 0;  ///< Of one example, as is the next.
  Index target_bytes = 0;
  Index steps = 0;  ///< No batch is made for any later one.
  /// If not, the workers make each batch only when it is asked for, and rest during the step.
  bool prefetches = true;
};

class DataLoader {
 public:
  /// With no `workers`, it is serial. `cache` may be null.
  DataLoader(const Dataset& data, ExampleOrder order, const LoaderShape& shape, Index workers,
             std::unique_ptr<ExampleCache> cache);
  ~DataLoader();
  DataLoader(const DataLoader&) = delete;
  DataLoader& operator=(const DataLoader&) = delete;

  /// Waits for a step's batch, from step zero. Empty `targets` stay empty. It sets the workers
  /// going.
  void load(Index step, std::vector<std::byte>& inputs, std::vector<std::byte>& targets);

  /// Holds the workers until the next `load`, so that they gain nothing in another run's turn. It
  /// returns when each has finished the example in its hands.
  void hold();

  std::vector<std::string> notes() const {
    return cache_ ? cache_->notes() : std::vector<std::string>{};
  }

 private:
  struct Slot {
    Index step = 0;
    std::vector<Index> examples;
    std::vector<std::byte> inputs, targets;
    Index claimed = 0;
    Index done = 0;
    std::exception_ptr error;
  };

  static constexpr Index batches_ahead = 2;

  void begin(Slot& slot, Index step);
  void prepare(Slot& slot, Index row, std::vector<std::byte>& staging) const;
  Slot* slot_with_work();
  void work();
  void dismiss_workers();

  const Dataset& data_;
  ExampleOrder order_;
  LoaderShape shape_;
  std::unique_ptr<ExampleCache> cache_;

  std::mutex mutex_;
  std::condition_variable has_work_, has_progressed_;
  std::deque<Slot> slots_;  ///< Oldest first.
  Index busy_workers_ = 0;
  bool is_held_ = true;
  bool is_closing_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace mantissa
