// A clock that stands still while the process is suspended, for timing steps.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace mantissa {

/// No signal announces SIGSTOP, a frozen container or a paused virtual machine. So a thread reads
/// the clock at short intervals, and a long gap between two readings is left out.
class AwakeClock {
 public:
  using Clock = std::chrono::steady_clock;

  /// The first call starts the thread.
  Clock::time_point now();

 private:
  Clock::time_point read();
  void keep_reading(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any sleep_;
  Clock::time_point last_reading_;
  Clock::duration suspended_{};
  std::jthread reader_;  // Last, so that it ends first.
};

}  // namespace mantissa
